"""The checks of an encoder."""

from dataclasses import replace

import numpy as np

from irisfuse.core.extension.checked import checked_code
from irisfuse.core.extension.contracts import Encoder
from irisfuse.core.imaging.sheet import NEUTRAL
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Recipe
from irisfuse.core.values import IrisCode, Texture
from irisfuse.kit.codes import CodeTrial
from irisfuse.kit.eyes import rendered_eyes


class EncoderTrial(CodeTrial[Encoder]):
    """Tries it on irises, and on a texture that is blank and wholly hidden."""

    rotation_advice = "Correct angular_step or encode_turned, or remove them."

    def pipeline(self, component: Encoder) -> Pipeline:
        """The default pipeline with this encoder."""
        return replace(Pipeline.of(Recipe()), encoders={component.name: component})

    def fit(self) -> Encoder:
        """Fitted on the training eyes."""
        return self.trained().encoders[self.component.name]

    def inputs(self) -> list[Texture]:
        """Textures."""
        textures = rendered_eyes().textures[:6]
        pixels, mask = textures[0].pixels, textures[0].mask
        return [*textures, Texture(np.full_like(pixels, NEUTRAL), np.zeros_like(mask))]

    def call(self, component: Encoder, given: Texture) -> IrisCode:
        """The code."""
        return checked_code(component, component.encode(given))

    def check_shapes(self) -> None:
        """Every code is boolean, and has one shape."""
        first, *others = self.answers(self.fitted)
        for code in others:
            checked_code(self.fitted, code, checked_code(self.fitted, first))
