"""The two networks of the `neural` segmenter: small U-Nets that take grey levels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1, gap: int = 1) -> nn.Module:
    """A convolution, its normalisation and a rectifier."""
    convolution = nn.Conv2d(inputs, outputs, size, stride, gap * (size // 2), gap, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Each of `down` halves the size; each of `up` follows a doubling and a skip connection."""

    def __init__(
        self, down: Sequence[Sequence[nn.Module]], up: Sequence[Sequence[nn.Module]]
    ) -> None:
        super().__init__()
        self.down = nn.ModuleList(nn.Sequential(*layers) for layers in down)
        self.up = nn.ModuleList(nn.Sequential(*layers) for layers in up)

    def forward(self, image: Tensor) -> Tensor:
        """(batch, 1, height, width) grey levels to the last layer's channels."""
        x = image - image.mean((2, 3), keepdim=True)
        x = x / ((x * x).mean((2, 3), keepdim=True).sqrt() + 1)
        skips = []
        for stage in self.down:
            skips.append(x)
            x = stage(x)
        for stage in self.up:
            x = stage(skips.pop() + functional.interpolate(x, scale_factor=2.0, mode="nearest"))
        return x


def locator() -> UNet:
    """At a quarter of the frame's size: iris logit, offset to its centre (x, y), log radius."""
    return UNet(
        down=[
            [layer(1, 16, stride=2)],
            [layer(16, 32, stride=2)],
            [layer(32, 48, stride=2), layer(48, 48)],
            [layer(48, 64, stride=2), layer(64, 64), layer(64, 48)],
        ],
        up=[[layer(48, 32)], [layer(32, 16), nn.Conv2d(16, 4, 1)]],
    )


def outliner() -> UNet:
    """At half the crop's size: pupil logit, iris logit, and plain view for each of 2 x 2 pixels."""
    return UNet(
        down=[
            [layer(1, 16, stride=2), layer(16, 16)],
            [layer(16, 32, stride=2), layer(32, 32)],
            [layer(32, 48, stride=2), layer(48, 48)],
            [layer(48, 64, stride=2), layer(64, 64), layer(64, 64, gap=2), layer(64, 48)],
        ],
        up=[
            [layer(48, 48), layer(48, 32)],
            [layer(32, 32), layer(32, 16, size=1)],
            [layer(16, 16), nn.Conv2d(16, 6, 1)],
        ],
    )


def locator_loss(output: Tensor, irises: Tensor) -> Tensor:
    """`irises` is (batch, 3): x, y and radius in frame pixels, with radius 0 for no iris."""
    x, y, radius = irises.T[..., None, None]
    cells = torch.arange(output.shape[-1]) * 4 + 1.5
    dx, dy = torch.broadcast_tensors(x - cells, y - cells[:, None])
    near = torch.sigmoid(((0.4 * radius).clamp(min=4) - torch.hypot(dx, dy)) / 0.7) * (radius > 0)
    radius = radius.clamp(min=4)
    error = ((output[:, 1] * 4 - dx).abs() + (output[:, 2] * 4 - dy).abs()) / radius
    error = error + 1.5 * (output[:, 3] - torch.log(radius / 16)).abs()
    weight = near / (near.sum((1, 2), keepdim=True) + 1e-3)
    found = functional.binary_cross_entropy_with_logits(output[:, 0], near, weight=1 + 20 * weight)
    return 8 * found + (weight * error).sum((1, 2)).mean()


def outliner_loss(output: Tensor, discs: Tensor, clear: Tensor) -> Tensor:
    """`discs` and `clear` hold probabilities from 0 to 255. Plain view counts most on the iris."""
    discs, clear = discs / 255, functional.pixel_unshuffle(clear[:, None] / 255, 2)
    weights = torch.tensor([4.0, 3.0])[:, None, None]
    outline = functional.binary_cross_entropy_with_logits(output[:, :2], discs, weight=weights)
    on_iris = 0.15 + discs[:, 1:] - 0.7 * discs[:, :1]
    view = functional.binary_cross_entropy_with_logits(output[:, 2:], clear, weight=on_iris)
    return outline + view
