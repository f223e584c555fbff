"""The checks of a matcher."""

from dataclasses import replace

import numpy as np

from irisfuse.core.extension.checked import checked_preparation, checked_scores
from irisfuse.core.extension.contracts import Encoder, Matcher
from irisfuse.core.imaging.blocks import block_mean
from irisfuse.core.imaging.sheet import NEUTRAL
from irisfuse.core.matching.bank import Bank
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Recipe
from irisfuse.core.values import Code, Floats, IrisCode, Texture
from irisfuse.kit.checks.checker import Checker, require, seconds_each
from irisfuse.kit.checks.eyes import rendered_eyes

_TIMED_REFERENCES = 1000


class CellMeansEncoder(Encoder):
    """Makes the vectors that matchers are tried on: the mean brightness of each of 512 cells."""

    name = "cell-means"

    def encode(self, texture: Texture) -> Floats:
        """A (8, 64) code for the default texture."""
        return (block_mean(texture.pixels, 8) - NEUTRAL) / NEUTRAL


class MatcherChecker(Checker[Matcher]):
    """Tries a matcher on the default encoder's bits, or on vectors of 512 cells' brightness."""

    checks = (*Checker.checks, "rows", "direction")

    def pipeline(self, component: Matcher) -> Pipeline:
        """Build a pipeline with one part, which this matcher compares."""
        pipeline = Pipeline.of(Recipe())
        if component.takes == "vectors":
            pipeline = replace(pipeline, encoders={"vector": CellMeansEncoder()})
        return replace(pipeline, matchers={pipeline.parts[0]: component})

    def fit(self) -> Matcher:
        """The matcher, fitted on the training eyes if it learns."""
        if not self.component.needs_fitting:
            return self.component
        eyes = rendered_eyes(training=True)
        fitted = self.pipeline(self.component).fitted(eyes.textures, eyes.identities, eyes.units)
        return next(iter(fitted.matchers.values()))

    def inputs(self) -> list[tuple[Code, Code]]:
        """Unequal numbers of probes and references. Bits also come unmasked and wholly hidden."""
        pipeline = self.pipeline(self.component)
        (probe,) = pipeline.probe(rendered_eyes().textures[0], "left").parts.values()
        rows = probe.unpack()
        pairs = [(slice(0, 3), slice(2, 7)), (slice(1), slice(2)), (slice(2), slice(1))]
        given = [(_rows(rows, probes), _rows(rows, references)) for probes, references in pairs]
        if isinstance(rows, IrisCode):
            for code in (IrisCode(rows.bits), IrisCode(rows.bits, np.zeros_like(rows.bits))):
                given.append((_rows(code, slice(2)), _rows(code, slice(3))))
        return given

    def call(self, component: Matcher, given: tuple[Code, Code]) -> Floats:
        """The scores of the probes against the references, once both are prepared."""
        probes, references = (
            code if isinstance(code, IrisCode) else checked_preparation(component, code)
            for code in given
        )
        return checked_scores(component, probes, references)

    def check_rows(self) -> None:
        """A pair scores the same alone as among others, so that `identify` agrees with `verify`."""
        probes, references = self.inputs()[0]
        together = self.call(self.fitted, (probes, references))
        tolerance = 1e-3 * np.ptp(together) + 1e-5 * np.abs(together).max()
        for (row, column), score in np.ndenumerate(together):
            pair = _rows(probes, slice(row, row + 1)), _rows(references, slice(column, column + 1))
            alone = self.call(self.fitted, pair).item()
            require(
                abs(alone - score) <= tolerance,
                f"A pair scored {score:.4g} among others, and {alone:.4g} alone. Use nothing of "
                "the other rows, such as their mean; learn that in fit.",
            )

    def check_direction(self) -> None:
        """Images of the same eye score higher than images of different eyes."""
        auc = rendered_eyes().separation(self.pipeline(self.fitted))["auc"]
        require(
            auc > 0.7,
            f"Genuine pairs hardly score above impostors: the AUC is {auc:.2f}. Higher must be "
            "more alike, so negate a distance.",
        )

    def figures(self) -> dict[str, float]:
        """The time to compare a probe with one reference at all rotations, and the separation."""
        pipeline = self.pipeline(self.fitted)
        probes = [pipeline.probe(texture, "left") for texture in rendered_eyes().textures[:5]]
        bank = Bank.of(probes * (_TIMED_REFERENCES // len(probes)), pipeline.scorers)
        seconds = seconds_each(lambda probe: bank.compare([probe], workers=1), probes[:3])
        return {"pair_us": 1e6 * seconds / bank.size, **rendered_eyes().separation(pipeline)}


def _rows(code: Code, rows: slice) -> Code:
    if not isinstance(code, IrisCode):
        return code[rows]
    return IrisCode(code.bits[rows], None if code.mask is None else code.mask[rows])
