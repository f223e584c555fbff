"""Canny edges and Hough circles, as in Rathgeb, Uhl and Wild's study of selective bits."""

from irisfuse.core.extension.contracts import Segmenter
from irisfuse.core.values import Grey, Segmentation
from irisfuse.plugins.segmenters.edges.limbus import find_limbus
from irisfuse.plugins.segmenters.edges.occlusion import visible_iris
from irisfuse.plugins.segmenters.edges.oval import RIGID
from irisfuse.plugins.segmenters.edges.pupil import find_pupil


class HoughSegmenter(Segmenter):
    """Two circles from Hough transforms of Canny edges, each then fitted to the edges near it."""

    name = "hough"
    version = 1

    def segment(self, image: Grey) -> Segmentation:
        pupil = find_pupil(image, RIGID)
        limbus = find_limbus(image, pupil, RIGID)
        return Segmentation(pupil.contour(), limbus.contour(), visible_iris(image, pupil, limbus))
