"""Trains one network of the `neural` segmenter on rendered eyes and writes it as ONNX."""

from itertools import cycle
from pathlib import Path

import click
import loop
import networks
import samples
import torch
from torch import Tensor
from torch.nn import functional

WEIGHTS = Path(__file__).parents[1] / "plugins" / "segmenters" / "neural"
RECIPES = {
    "locator": (networks.locator, networks.locator_loss, samples.frame_sample, 36_000, 24_000),
    "outliner": (networks.outliner, networks.outliner_loss, samples.crop_sample, 50_000, 36_000),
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
@click.option("--batch", default=16, help="Images in a batch.")
@click.option("--cache", type=Path, default="build/samples", help="Folder for rendered samples.")
@click.option("--out", type=Path, default=WEIGHTS, help="Folder for the ONNX file.")
def main(name: str, steps: int | None, batch: int, cache: Path, out: Path) -> None:
    """Renders, trains and exports."""
    build, loss_of, make_sample, count, shipped_steps = RECIPES[name]
    torch.set_default_device(loop.DEVICE)
    torch.manual_seed(0)
    fields = [torch.as_tensor(field) for field in samples.rendered(make_sample, count, cache)]
    network, flips = build().to(memory_format=torch.channels_last), cycle([False, True])

    def batch_loss() -> Tensor:
        chosen, flip = torch.randint(count, (batch,)), next(flips)
        images, *labels = (mirrored(f[chosen]) if flip else f[chosen] for f in fields)
        return loss_of(loop.output_of(network, retouched(images)), *labels)

    loop.fit(network, batch_loss, steps or shipped_steps, 6e-3)
    free = {2: "height", 3: "width"} if name == "locator" else None
    loop.export(network, retouched(fields[0][:1]), out / f"{name}.onnx", free)


if __name__ == "__main__":
    main()
