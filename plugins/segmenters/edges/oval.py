"""Circles and ellipses, and how they are fitted to edge points."""

from typing import NamedTuple

import cv2
import numpy as np

from irisfuse.core.errors import NoIrisError
from irisfuse.core.imaging.window import Window
from irisfuse.core.values import Array, Contour, Floats

RIGID = 1e9
"""A stiffness so high that a fit can't change the shape."""
RETAKE = "Retake it with the eye open and in view."
_MOST_STRETCH = 0.4
_STEPS = np.linspace(-1, 1, 9)
_OFFSETS = (_STEPS + 1j * _STEPS[:, None]).ravel()


class Oval(NamedTuple):
    """An ellipse in image pixels. Points are complex numbers, x + iy."""

    centre: complex
    radius: float
    """The mean of the semi-axes."""
    stretch: complex = 0j
    """The longer semi-axis is `radius * (1 + abs(stretch))`, at half of `stretch`'s angle."""

    def contour(self) -> Contour:
        """Convert the oval to a `Contour`."""
        a, b = self.radius * (1 + abs(self.stretch)), self.radius * (1 - abs(self.stretch))
        tilt = float(np.angle(self.stretch)) / 2
        return Contour.ellipse(self.centre.real, self.centre.imag, a, b, tilt)

    def window(self, radius: float, size: int) -> Window:
        """Return a square window of `size` pixels, scaled so that the oval has this `radius`."""
        return Window(self.centre.real, self.centre.imag, self.radius / radius, size)

    def beyond(self, points: Array) -> Floats:
        """Estimate each point's distance outside the oval, which is negative for those inside."""
        offsets = points - self.centre
        unstretched = (offsets - self.stretch * offsets.conj()) / (1 - abs(self.stretch) ** 2)
        return np.asarray(np.abs(unstretched) - self.radius)

    def hough(self, points: Array, votes: Floats, pixel: float) -> "Oval":
        """Find the circle with the most votes, among those centred near this oval's centre."""
        if len(points) < 8:
            raise NoIrisError(f"no iris was found. {RETAKE}")
        centres = (self.centre + 0.25 * self.radius * _OFFSETS).astype(np.complex64)
        bins = (np.abs(points - centres[:, None]) * (2 / pixel)).astype(np.intp)
        size = int(bins.max()) + 1
        bins += np.arange(len(centres))[:, None] * size
        counts = np.bincount(bins.ravel(), np.tile(votes, len(centres)), len(centres) * size)
        radii = (np.arange(size) + 0.5) * (pixel / 2)
        merit = cv2.GaussianBlur(counts.reshape(-1, size), (9, 1), 1.5) / np.sqrt(radii)
        merit *= 1 - 0.3 * np.abs(_OFFSETS[:, None]) ** 2
        centre, radius = np.unravel_index(merit.argmax(), merit.shape)
        return Oval(complex(centres[centre]), float(radii[radius]))

    def fitted(
        self,
        points: Array,
        votes: Floats,
        tolerances: Floats,
        prior: "Oval",
        stiffness: tuple[float, float],
    ) -> "Oval":
        """The oval through the points near this one, by reweighted least squares.

        Each round discounts the points that miss by more than its tolerance, a share of the
        radius. The centre's y and the stretch are drawn to `prior`'s, each by its `stiffness`.
        """
        oval = self
        ridge = np.array([0, stiffness[0], 0, stiffness[1], stiffness[1]]) + 1e-6
        for tolerance in tolerances * self.radius:
            misses = oval.beyond(points)
            weights = votes / (1 + (misses / tolerance) ** 2) ** 2
            once = np.exp(1j * np.angle(points - oval.centre))
            twice = once * once
            basis = np.stack([once.real, once.imag, np.ones(len(once)), twice.real, twice.imag])
            weighted = basis * (weights / (weights.sum() + 1e-12))
            lack = (prior.stretch - oval.stretch) * oval.radius
            pull = ridge * [0, (prior.centre - oval.centre).imag, 0, lack.real, lack.imag]
            step = np.linalg.solve(weighted @ basis.T + np.diag(ridge), weighted @ misses + pull)
            stretch = oval.stretch + complex(*step[3:]) / oval.radius
            oval = Oval(
                oval.centre + complex(*step[:2]),
                float(np.clip(oval.radius + step[2], self.radius / 2, self.radius * 2)),
                stretch / max(abs(stretch) / _MOST_STRETCH, 1),
            )
        return oval
