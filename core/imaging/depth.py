"""Pixels of more than 8 bits: decoding them in full, and reducing them to 8."""

import cv2
import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.values import Array, Grey

_DEPTHS = (8, 10, 12, 14, 16)
_HOT_PIXELS = 12  # a sensor's faults, which say nothing of its depth
_OVERSHOOT = 0.25  # resampling and sharpening push floats a little past both ends of their range


def deep_pixels(content: bytes, page: int = 0) -> Array:
    """Decode a file with OpenCV, which keeps 16-bit colour and 64-bit floats. Colour is RGB."""
    data = np.frombuffer(content, np.uint8)
    _, pages = cv2.imdecodemulti(data, cv2.IMREAD_UNCHANGED, range=(page, page + 1))
    if not pages:
        raise ValueError("its pixels can't be decoded")
    pixels: Array = pages[0]
    return pixels[..., 2::-1] if pixels.ndim == 3 and pixels.shape[2] > 2 else pixels


def eight_bits(pixels: Array, name: str, inverted: bool = False) -> Grey:
    """Reduce pixels to 8 bits, from the least depth that holds them: cameras put 10 or 12 in 16."""
    slack = _OVERSHOOT if pixels.dtype.kind == "f" else 0
    usual = _usual_peak(pixels)
    if not -slack * max(usual, 1) <= float(pixels.min()) <= float(pixels.max()) < 2**16:
        raise InputError(f"{name}: pixel values must lie between 0 and 65535.")
    if pixels.dtype.kind in "bf":
        scale = 255 if usual < 2 else 1
        pixels = np.rint(np.maximum(pixels, np.float32(0)) * scale)
        usual = min(usual, 1) * scale if usual < 2 else usual / (1 + slack)
    depth = _depth(usual)
    levels = np.minimum(pixels.astype(np.uint32), 2**depth - 1)
    if inverted:
        return eight_bits(2**depth - 1 - levels, name)
    return np.asarray(levels >> (depth - 8), np.uint8)


def _usual_peak(pixels: Array) -> float:
    """The highest value, but for a few hot pixels."""
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    rank = max(pixels.size - 1 - _HOT_PIXELS * channels, 0)
    return float(np.partition(pixels, rank, axis=None)[rank])


def _depth(peak: float) -> int:
    return next(depth for depth in _DEPTHS if peak < 2**depth)
