"""Trains the network of the `learned` encoder on rendered eyes, and writes it as ONNX."""

from pathlib import Path

import click
import loop
import samples
import textures
import torch
from torch import Tensor, nn
from torch.nn import functional

from irisfuse.plugins.encoders.learned import COLUMNS, ROWS

WEIGHTS = Path(__file__).parents[1] / "plugins" / "encoders" / "learned.onnx"
PLANES = 4
"""The bits of each cell."""
LEAST_KEPT = 0.8
"""Left to itself, the network would mask all but the best few cells."""
_RING_SIGMA = 8  # in columns
_MARGIN = 15  # columns on either side that the convolutions use up


def _layer(inputs: int, outputs: int, size: tuple[int, int], stride: int, gap: int) -> nn.Module:
    """Pads the rows only, since the columns wrap around."""
    down = gap * (size[0] // 2)
    convolution = nn.Conv2d(inputs, outputs, size, stride, (down, 0), gap, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Coder(nn.Module):
    """At half of the input's size: `PLANES` responses, and the logit that they can be trusted."""

    def __init__(self) -> None:
        super().__init__()
        apart = (torch.arange(COLUMNS)[:, None] - torch.arange(COLUMNS)) * (torch.pi / COLUMNS)
        around = torch.exp(-0.5 * (apart.sin() * COLUMNS / torch.pi / _RING_SIGMA) ** 2)
        self.around = around * (around > 1e-3) / around.sum(0)
        self.first = nn.Conv2d(2, 32, (5, 7), 2, (2, 0))
        self.rows = nn.Parameter(torch.zeros(1, 32, ROWS // 2, 1))
        self.deep = nn.Sequential(
            nn.ReLU(), _layer(32, 16, (3, 3), 1, 1), _layer(16, 16, (3, 3), 1, 2),
            _layer(16, 32, (1, 3), 1, 1),
        )  # fmt: skip
        self.head = nn.Conv2d(32, 16, (3, 5), 1, (1, 0))
        self.out = nn.Conv2d(16, PLANES + 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        """`image` is (batch, 2, ROWS, COLUMNS): the texture's contrast, and its mask."""
        pixels, mask = image.split(1, dim=1)
        # Rings are much the same in all eyes, and would make strangers agree.
        rings, seen = (image @ self.around).split(1, dim=1)
        pixels = pixels - mask * rings / (seen + 0.02)
        size = pixels.abs().mean((2, 3), keepdim=True) / (mask.mean((2, 3), keepdim=True) + 0.01)
        # Compressed, so that a lash does not drown the pattern beside it.
        x = torch.cat([4 * functional.softsign(pixels / (3 * size + 1e-4)), mask - 1], dim=1)
        x = self.first(torch.cat([x[..., -_MARGIN:], x, x[..., :_MARGIN]], dim=3))
        # The linear path beside the deep one starts the network off as a bank of filters.
        return self.out(self.head(x[..., 4:-4] + self.deep(x + self.rows)))


def loss_of(output: Tensor, visible: Tensor) -> Tensor:
    """Minus the log of each genuine score over the spread of its two images' impostor scores."""
    responses, trust = output[:, :PLANES], output[:, PLANES:] + 2
    # The encoder cuts each row at its median, so a row's own level can tell nothing.
    seen = visible.sum(-1, keepdim=True) + 1
    responses = responses - (responses * visible).sum(-1, keepdim=True) / seen
    responses = responses / (responses.square().mean((0, 2, 3), keepdim=True) + 1e-6).sqrt()
    soft = torch.sigmoid(trust)
    mask = visible * ((trust > 0).float() + soft - soft.detach())
    bits = torch.tanh(2.5 * responses)
    bits = (responses.sign() + bits - bits.detach()) * mask
    (a, b), (mask_a, mask_b) = bits.chunk(2), mask.chunk(2)

    def scores(turn: int) -> Tensor:
        compared = mask_a.flatten(1) @ mask_b.roll(turn, -1).flatten(1).T
        return a.flatten(1) @ b.roll(turn, -1).flatten(1).T / (compared + 20).sqrt()

    upright, others = scores(0), 1 - torch.eye(len(a))
    power = (upright.square() + scores(5).square() + scores(-11).square()) * others
    spread = ((power.mean(0) + power.mean(1) + 2 * power.mean()) / 12).sqrt()
    genuine = torch.stack([scores(-1).diag(), upright.diag(), scores(1).diag()]).amax(0)
    kept = mask.sum((1, 2, 3)) / (visible.sum((1, 2, 3)) + 1)
    thrift = functional.relu(LEAST_KEPT - kept).square().mean()
    return 20 * thrift - torch.log(functional.softplus(genuine / spread) + 2).mean()


@click.command(help=__doc__)
@click.option("--steps", default=2_500, help="Batches to train on.")
@click.option("--batch", default=16, help="Pairs in a batch.")
@click.option("--irises", default=4_000, help="Irises to render.")
@click.option("--cache", type=Path, default="build/samples", help="Folder for rendered samples.")
@click.option("--out", type=Path, default=WEIGHTS, help="The ONNX file.")
def main(steps: int, batch: int, irises: int, cache: Path, out: Path) -> None:
    """Renders, trains and exports."""
    torch.set_default_device(loop.DEVICE)
    torch.manual_seed(0)
    (shown,) = map(torch.as_tensor, samples.rendered(textures.captures, irises, cache))
    network = Coder().to(memory_format=torch.channels_last)

    def batch_loss() -> Tensor:
        which, first = torch.randperm(irises)[:batch], torch.randint(textures.CAPTURES, (batch,))
        pairs = torch.stack([shown[which, first], shown[which, first - 1]])
        images = textures.disturbed(pairs.float())
        visible = functional.avg_pool2d(images[:, 1:], 2) > 0.7
        return loss_of(loop.output_of(network, images), visible.float())

    loop.fit(network, batch_loss, steps, 4e-3)
    with torch.no_grad():
        network.out.bias[PLANES] += 2
    loop.export(network, torch.zeros(1, 2, ROWS, COLUMNS), out)


if __name__ == "__main__":
    main()
