"""The checks that encoders and template fusers share. Both kinds are tried inside a pipeline."""

from abc import abstractmethod
from typing import TypeVar

import numpy as np

from irisfuse.core.extension.contracts import Encoder, TemplateFuser
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.values import Code, IrisCode, Texture
from irisfuse.kit.checks.checker import Checker, NotApplicableError, require, seconds_each
from irisfuse.kit.checks.eyes import rendered_eyes

C = TypeVar("C", Encoder, TemplateFuser)

_ROUNDING = 0.002  # the share of bits whose response may round to the other side of zero
_VECTOR_ROUNDING = 0.01  # of a vector's length


class CodeChecker(Checker[C]):
    """Checks a component that makes codes."""

    checks = (*Checker.checks, "rotation", "masks", "information")
    rotation_advice: str

    @abstractmethod
    def pipeline(self, component: C) -> Pipeline:
        """Build a pipeline whose templates hold only this component's code."""

    def trained(self) -> Pipeline:
        """The pipeline, fitted on the training eyes."""
        pipeline = self.pipeline(self.component)
        if not self.component.needs_fitting:
            return pipeline
        eyes = rendered_eyes(training=True)
        return pipeline.fitted(eyes.textures, eyes.identities, eyes.units)

    def check_rotation(self) -> None:
        """Each rotation of a probe equals the code of the texture turned by that much."""
        pipeline, texture = self.pipeline(self.fitted), rendered_eyes().textures[0]
        probe = pipeline.probe(texture, "left").parts[pipeline.parts[0]].unpack()
        shifts = pipeline.recipe.shifts
        for index in (0, 1, 2, len(shifts) // 2 + 1, -1):
            code = _reference(pipeline, texture.turned(shifts[index]))
            turn = f"At a turn of {shifts[index]} columns"
            if not (isinstance(probe, IrisCode) and isinstance(code, IrisCode)):
                vectors = np.asarray(probe)[index], np.asarray(code)[0]
                error = np.linalg.norm(np.subtract(*vectors)) / np.linalg.norm(vectors[1])
                require(
                    error <= _VECTOR_ROUNDING,
                    f"{turn}, a probe's vector differs by {error:.0%} from that of the turned "
                    f"texture. {self.rotation_advice}",
                )
                continue
            wrong = probe.bits[index] != code.bits
            if code.mask is not None:
                require(probe.mask is not None, "Its probes have no mask, but its references do.")
                wrong = wrong & code.mask | (np.asarray(probe.mask)[index] != code.mask)
            require(
                wrong.mean() <= _ROUNDING,
                f"{turn}, {wrong.mean():.1%} of a probe's bits "
                f"differ from the code of the turned texture. {self.rotation_advice}",
            )

    def check_masks(self) -> None:
        """The less iris is visible, the fewer bits count."""
        pipeline, texture = self.pipeline(self.fitted), rendered_eyes().textures[0]
        around = np.indices(texture.mask.shape)[1] / texture.mask.shape[1]
        shares = []
        for visible in (1, 0.5, 0):
            code = _reference(pipeline, Texture(texture.pixels, around < visible))
            if not isinstance(code, IrisCode):
                raise NotApplicableError("A vector has no mask.")
            if code.mask is None:
                raise NotApplicableError("It gives no mask, so lids and lashes count as iris.")
            shares.append(code.mask.mean())
        require(
            shares[0] > shares[1] >= shares[2] and shares[2] < 0.05,
            "With all, half and none of the iris visible, its mask keeps {:.0%}, {:.0%} and "
            "{:.0%} of the bits. It must be True only where bits count.".format(*shares),
        )

    def check_information(self) -> None:
        """The codes tell one eye from another."""
        auc = rendered_eyes().separation(self.pipeline(self.fitted))["auc"]
        require(auc > 0.7, f"Its codes hardly tell rendered eyes apart: the AUC is {auc:.2f}.")

    def figures(self) -> dict[str, float]:
        """Measure the code's size, the time to encode, and how well it tells eyes apart."""
        pipeline, textures = self.pipeline(self.fitted), rendered_eyes().textures[:7]
        code = _reference(pipeline, textures[0])
        return {
            **({"bits": code.bits.size} if isinstance(code, IrisCode) else {"floats": code.size}),
            "reference_ms": 1e3 * seconds_each(lambda t: pipeline.reference(t, "left"), textures),
            "probe_ms": 1e3 * seconds_each(lambda t: pipeline.probe(t, "left"), textures),
            **rendered_eyes().separation(pipeline),
        }


def _reference(pipeline: Pipeline, texture: Texture) -> Code:
    return pipeline.reference(texture, "left").parts[pipeline.parts[0]].unpack()
