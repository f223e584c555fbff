"""Trains the network that finds foreign patterns on an iris, and writes it as ONNX."""

from pathlib import Path

import click
import loop
import motifs
import overlays
import samples
import torch
from networks import layer
from torch import Tensor, nn
from torch.nn import functional

from irisfuse.core.quality.foreign import VIEW, VIEW_RADIUS

WEIGHTS = Path(__file__).parents[1] / "core" / "quality" / "foreign.onnx"


class PatternFinder(nn.Module):
    """At a quarter of the view's size: the logit of the foreign share, then one for each source."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(layer(2, 16, stride=2), layer(16, 32, stride=2), layer(32, 16))
        self.middle = nn.Sequential(layer(16, 32, stride=2), layer(32, 32), layer(32, 32))
        self.coarse = nn.Sequential(layer(32, 48, stride=2), layer(48, 48), layer(48, 48))
        self.whole = nn.Sequential(nn.AdaptiveAvgPool2d(1), layer(48, 48, 1), layer(48, 48, 1))
        self.up = nn.ModuleList([layer(48, 32), layer(32, 16)])
        self.head = nn.Sequential(layer(16, 16, size=1), nn.Conv2d(16, 4, 1))
        # The view is centred on the iris, so a learned bias tells each cell where it lies.
        self.place = nn.Parameter(torch.zeros(1, 16, VIEW // 4, VIEW // 4))

    def forward(self, image: Tensor) -> Tensor:
        """`image` is (batch, 1, VIEW, VIEW) grey levels."""
        start = VIEW // 2 - VIEW_RADIUS
        light = image / (image[..., start:-start, start:-start].mean((2, 3), keepdim=True) + 4)
        around = functional.interpolate(
            functional.avg_pool2d(light, 4), scale_factor=4.0, mode="bilinear"
        )
        # Compressed, so that a pattern of a hundredth counts beside lashes and glints.
        detail = functional.softsign(30 * (light - around))
        fine = self.fine(torch.cat([light - 1, 2 * detail], dim=1)) + self.place
        middle = self.middle(fine)
        x = self.coarse(middle)
        x = x + self.whole(x)
        for stage, skip in zip(self.up, (middle, fine), strict=True):
            x = skip + functional.interpolate(stage(x), scale_factor=2.0)
        return self.head(x)


def loss_of(output: Tensor, share: Tensor, weight: Tensor, source: Tensor) -> Tensor:
    """Only the iris counts, and a source is asked for only where the pattern is foreign."""
    found = functional.binary_cross_entropy_with_logits(output[:, :1], share, weight)
    sources = source.clamp(max=overlays.CAMERA)[:, None, None].expand(-1, *share.shape[2:])
    named = functional.cross_entropy(output[:, 1:], sources, reduction="none")
    return (found + 0.15 * (named * (share * weight)[:, 0]).mean()) / weight.mean()


@click.command(help=__doc__)
@click.option("--steps", default=36_000, help="Batches to train on.")
@click.option("--batch", default=16, help="Images in a batch.")
@click.option("--eyes", default=14_000, help="Eyes to render, and half as many motifs.")
@click.option("--cache", type=Path, default="build/samples", help="Folder for rendered samples.")
@click.option("--out", type=Path, default=WEIGHTS, help="The ONNX file.")
def main(steps: int, batch: int, eyes: int, cache: Path, out: Path) -> None:
    """Renders, trains and exports."""
    torch.set_default_device(loop.DEVICE)
    torch.manual_seed(0)
    close_ups, textures = (
        [torch.as_tensor(field) for field in samples.rendered(make, count, cache)]
        for make, count in ((overlays.close_up, eyes), (motifs.motif, eyes // 2))
    )
    network = PatternFinder().to(memory_format=torch.channels_last)

    def batch_loss() -> Tensor:
        which, worn = torch.randint(eyes, (batch,)), torch.randint(eyes // 2, (batch,))
        flip = torch.rand(batch, 1, 1) < 0.5
        shown = (torch.where(flip, field[which].flip(-1), field[which]) for field in close_ups)
        images, *labels = overlays.overlaid(*shown, *(field[worn] for field in textures))
        return loss_of(network(images), *labels)

    loop.fit(network, batch_loss, steps, 6e-3)
    loop.export(network, torch.zeros(1, 1, VIEW, VIEW), out)


if __name__ == "__main__":
    main()
