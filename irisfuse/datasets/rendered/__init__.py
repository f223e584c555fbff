"""Rendered near-infrared eyes, with exact labels and stable identities."""

from irisfuse.datasets.rendered.eye import RenderedEye, render_eye
from irisfuse.datasets.rendered.people import render_dataset, render_sample
from irisfuse.datasets.rendered.scene import Scene

__all__ = ["RenderedEye", "Scene", "render_dataset", "render_eye", "render_sample"]
