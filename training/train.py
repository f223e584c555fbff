"""Trains one network of the `neural` segmenter on rendered eyes and writes it as ONNX."""

from pathlib import Path

import click
import networks
import samples
import torch
from torch import Tensor
from torch.nn import functional

BATCH = 16
WEIGHTS = Path(__file__).parents[1] / "plugins" / "segmenters" / "neural"
RECIPES = {
    "locator": (networks.locator, networks.locator_loss, samples.frame_sample, 30_000, 20_000),
    "outliner": (networks.outliner, networks.outliner_loss, samples.crop_sample, 45_000, 28_000),
}


def retouched(images: Tensor) -> Tensor:
    """The same scenes through other cameras: tone curve, shading, sharpening and noise."""

    def each(low: float, high: float) -> Tensor:
        return torch.empty(len(images), 1, 1, 1).uniform_(low, high)

    x = (images[:, None] / 255 + 1e-3) ** each(-0.35, 0.35).exp()
    for cells, depth in ((4, 0.15), (14, 0.05)):
        field = torch.randn(len(x), 1, cells, cells) * each(0, depth)
        x = x * (1 + functional.interpolate(field, x.shape[2:], mode="bilinear"))
    soft = functional.interpolate(functional.avg_pool2d(x, 2), x.shape[2:], mode="bilinear")
    x = x + each(-0.7, 0.6) * (x - soft) + 0.02 * each(0, 1) ** 3 * torch.randn_like(x)
    return (255 * x.clamp(0, 1)).contiguous(memory_format=torch.channels_last)


def mirrored(field: Tensor) -> Tensor:
    """A batch of pictures, or of the locator's (x, y, radius) rows, flipped left to right."""
    if field.ndim > 2:
        return field.flip(-1)
    return torch.cat([samples.FRAME - 1 - field[:, :1], field[:, 1:]], dim=1)


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(RECIPES)))
@click.option("--steps", type=int, help="Batches to train on, if not the shipped number.")
@click.option("--cache", type=Path, default="build/samples", help="Folder for rendered samples.")
@click.option("--out", type=Path, default=WEIGHTS, help="Folder for the ONNX file.")
def main(name: str, steps: int | None, cache: Path, out: Path) -> None:
    """Renders, trains and exports."""
    build, loss_of, make_sample, count, shipped_steps = RECIPES[name]
    steps = steps or shipped_steps
    fields = [torch.from_numpy(field) for field in samples.rendered(make_sample, count, cache)]
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    network = build().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, steps, pct_start=0.1)
    recent = 0.0
    for step in range(1, steps + 1):
        chosen = torch.randint(count, (BATCH,))
        images, *labels = (mirrored(f[chosen]) if step % 2 else f[chosen] for f in fields)
        inputs = retouched(images)
        loss = loss_of(network(inputs), *labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        recent += loss.item()
        if step % 500 == 0:
            click.echo(f"step {step} of {steps}: loss {recent / 500:.4f}")
            recent = 0.0
    out.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        network.eval(),
        (inputs[:1],),
        out / f"{name}.onnx",
        input_names=["image"],
        dynamic_axes={"image": {2: "height", 3: "width"}} if name == "locator" else None,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
