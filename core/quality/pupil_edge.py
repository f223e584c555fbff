"""How strong and how sharp the pupil's edge is. Neither depends on the iris's own pattern."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from irisfuse.core.values import Array, Bools, Grey, Segmentation, turn

_RAYS = 64
_ACROSS_EDGE = np.linspace(-0.15, 0.15, 31)  # in iris radii
_OUTWARD = np.stack([np.cos(turn(_RAYS)), np.sin(turn(_RAYS))])[..., None] * _ACROSS_EDGE
_EDGE_STEPS = 4
_ASIDE = np.abs(np.sin(turn(_RAYS) - np.arange(8)[:, None] * np.pi / 8))
"""(directions, rays): how far each ray points away from each of eight directions."""
_RAYS_PER_DIRECTION = 10
_SHARP_ENOUGH, _USUAL_EVENNESS, _STREAK_POWER = 0.48, 0.85, 1.5


@dataclass(frozen=True, eq=False)
class PupilEdge:
    """Grey levels along the rays on which the pupil's edge is in view."""

    rays: Array
    profiles: Array
    """(rays, steps), from inside the pupil outwards."""

    @classmethod
    def of(cls, image: Grey, segmentation: Segmentation, mask: Bools) -> Self:
        """`mask` is the texture's."""
        in_view = mask[len(mask) // 6, np.arange(_RAYS) * mask.shape[1] // _RAYS]
        rays = np.flatnonzero(in_view) if in_view.any() else np.arange(_RAYS)
        edge = segmentation.pupil.resampled(_RAYS).T[..., None]
        x, y = (edge + _OUTWARD * segmentation.limbus.radius).astype(np.float32)
        profiles = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return cls(rays, profiles[rays].astype(np.float32))

    @property
    def contrast(self) -> float:
        """The step from pupil to iris, in grey levels."""
        steps = self.profiles[:, -6:].mean(axis=1) - self.profiles[:, :6].mean(axis=1)
        return float(np.median(np.abs(steps)))

    @cached_property
    def sharpness(self) -> Array:
        """For each direction, the share of that step that is taken within 4% of the iris's radius.

        Motion blurs only the parts of the edge that it crosses. Where the lids hide those parts,
        the nearest rays in view are oblique, and they still show most of the blur.
        """
        profiles = self.profiles
        steepest = np.abs(profiles[:, _EDGE_STEPS:] - profiles[:, :-_EDGE_STEPS]).max(axis=1)
        shares = steepest / np.maximum(np.ptp(profiles, axis=1), 1)
        nearest = np.argsort(_ASIDE[:, self.rays], axis=1, kind="stable")[:, :_RAYS_PER_DIRECTION]
        ordered, count = np.sort(shares[nearest]), nearest.shape[1]
        return np.asarray((ordered[:, count // 2] + ordered[:, (count - 1) // 2]) / 2)

    @property
    def streaks(self) -> float:
        """The share of a code's independent bits that motion has drawn out into streaks.

        Streaks run the same way in everybody's iris, and yet a code of them hardly repeats itself.
        Blur that is even in all directions is left to the code's redundancy.
        """
        expected = min(_SHARP_ENOUGH, _USUAL_EVENNESS * float(self.sharpness.max()))
        kept = (float(self.sharpness.min()) + 1e-3) / (expected + 1e-3)
        return 1 - math.pow(min(kept, 1), _STREAK_POWER)
