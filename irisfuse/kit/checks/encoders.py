"""The checks of an encoder."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from irisfuse.core.extension.checked import checked_code
from irisfuse.core.extension.contracts import Encoder
from irisfuse.core.imaging.sheet import NEUTRAL
from irisfuse.core.matching.bank import Bank
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Recipe
from irisfuse.core.values import Code, IrisCode, Texture
from irisfuse.kit.checks.checker import require
from irisfuse.kit.checks.codes import CodeChecker
from irisfuse.kit.checks.eyes import rendered_eyes


class EncoderChecker(CodeChecker[Encoder]):
    """Tries an encoder on rendered irises."""

    rotation_advice = "Correct angular_step or encode_turned, or remove them."

    def pipeline(self, component: Encoder) -> Pipeline:
        """The default pipeline with this encoder."""
        return replace(Pipeline.of(Recipe()), encoders={component.name: component})

    def fit(self) -> Encoder:
        """The encoder, fitted on the training eyes if it learns."""
        return self.trained().encoders[self.component.name]

    def inputs(self) -> list[Texture]:
        """Rendered textures. Encoders of bits also get one that is blank and wholly hidden."""
        textures = list(rendered_eyes().textures[:6])
        if not isinstance(self.call(self.fitted, deepcopy(textures[0])), IrisCode):
            return textures
        pixels, mask = textures[0].pixels, textures[0].mask
        return [*textures, Texture(np.full_like(pixels, NEUTRAL), np.zeros_like(mask))]

    def call(self, component: Encoder, given: Texture) -> Code:
        """The code of a texture."""
        return checked_code(component, component.encode(given))

    def check_shapes(self) -> None:
        """Every code is well formed, and all have one shape."""
        first, *others = self.answers(self.fitted)
        for code in others:
            checked_code(self.fitted, code, checked_code(self.fitted, first))

    def check_rotation(self) -> None:
        """A probe holds the turned codes, or an invariant encoder still recognises turned eyes."""
        if not self.fitted.rotation_invariant:
            return super().check_rotation()
        pipeline, eyes = self.pipeline(self.fitted), rendered_eyes()
        upright = [pipeline.reference(texture, "left") for texture in eyes.textures]
        turned = [
            pipeline.probe(t.turned(pipeline.recipe.max_shift), "left") for t in eyes.textures
        ]
        (found,) = Bank.of(upright, pipeline.scorers).compare(turned).values()
        known = np.mean(eyes.identities[found.score.argmax(axis=1)] == eyes.identities)
        require(
            known >= 0.9,
            f"Only {known:.0%} of turned textures are most like their own eye. Remove "
            "rotation_invariant, so that rotations are searched.",
        )
