"""Elliptical boundaries, as in Mehrotra, Vatsa, Singh and Majhi's study of score fusion."""

from irisfuse.core.extension.contracts import Segmenter
from irisfuse.core.values import Grey, Segmentation
from irisfuse.plugins.segmenters.edges.limbus import find_limbus
from irisfuse.plugins.segmenters.edges.occlusion import visible_iris
from irisfuse.plugins.segmenters.edges.pupil import find_pupil

PUPIL_STIFFNESS, LIMBUS_STIFFNESS = 0.03, 0.05


class EllipseSegmenter(Segmenter):
    """Two ellipses fitted to Canny edges, starting from Hough circles."""

    name = "ellipse"
    version = 1

    def segment(self, image: Grey) -> Segmentation:
        pupil = find_pupil(image, PUPIL_STIFFNESS)
        limbus = find_limbus(image, pupil, LIMBUS_STIFFNESS)
        return Segmentation(pupil.contour(), limbus.contour(), visible_iris(image, pupil, limbus))
