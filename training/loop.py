"""The training loop that all networks share, and their export."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

import click
import torch
from torch import Tensor, nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_REPORTS = 20


def output_of(network: nn.Module, images: Tensor) -> Tensor:
    """Runs the network's convolutions in 16 bits, which trains a third faster."""
    with torch.autocast(DEVICE, torch.bfloat16):
        return network(images).float()


def fit(network: nn.Module, batch_loss: Callable[[], Tensor], steps: int, rate: float) -> None:
    """Trains on `steps` batches, with one cycle of the learning rate."""
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)
    start, recent = time.monotonic(), []
    for step in range(1, steps + 1):
        loss = batch_loss()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        recent.append(loss.detach())
        if len(recent) * _REPORTS >= steps:
            mean, seconds = torch.stack(recent).mean(), time.monotonic() - start
            click.echo(f"step {step} of {steps}: loss {mean:.4f} after {seconds:.0f} s")
            recent = []


def export(
    network: nn.Module, example: Tensor, file: Path, free: Mapping[int, str] | None = None
) -> None:
    """Writes the network as ONNX. `free` names the axes of its input that may have any size."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with torch.device("cpu"):
        torch.onnx.export(
            network.eval().cpu(),
            (example.cpu(),),
            file,
            input_names=["image"],
            dynamic_axes={"image": dict(free)} if free else None,
            dynamo=False,
        )
