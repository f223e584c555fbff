"""The checks of a template fuser."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from irisfuse.core.extension.checked import checked_bits
from irisfuse.core.extension.contracts import TemplateFuser
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Choice, Recipe
from irisfuse.core.values import UNITS, IrisCode
from irisfuse.kit.checks.checker import require
from irisfuse.kit.checks.codes import CodeChecker
from irisfuse.kit.checks.eyes import rendered_eyes

Codes = dict[str, IrisCode]


class TemplateFuserChecker(CodeChecker[TemplateFuser]):
    """Tries a template fuser on two masked codes of different lengths."""

    rotation_advice = "Treat each rotation, a row of the input, alike and apart from the others."
    encoders: ClassVar = ("masek", {"name": "masek", "wavelength": 32, "step": 2})

    def pipeline(self, component: TemplateFuser) -> Pipeline:
        """Build a pipeline of two encoders and this fuser."""
        recipe = self._unfused.recipe.changed(template_fuser=Choice(name=component.name))
        fusers = dict.fromkeys(UNITS, component)
        return replace(self._unfused, recipe=recipe, template_fusers=fusers)

    def fit(self) -> TemplateFuser:
        """The fuser, fitted on the left training eyes if it learns."""
        return self.trained().template_fusers["left"]

    def inputs(self) -> list[Codes]:
        """The codes of three probes and of one reference."""
        textures = rendered_eyes().textures
        templates = [self._unfused.probe(texture, "left") for texture in textures[:3]]
        templates.append(templates[0].upright())
        return [{name: part.unpack() for name, part in t.bit_parts.items()} for t in templates]

    def call(self, component: TemplateFuser, given: Codes) -> IrisCode:
        """The fused code."""
        rotations = len(given["masek"].bits)
        code = checked_bits(component, component.fuse(given))
        require(
            code.bits.shape[:-1] == (rotations,),
            f"It returned bits of shape {code.bits.shape}, not ({rotations} rotations, bits).",
        )
        return code

    def check_shapes(self) -> None:
        """All fused codes have the same length, and the fuser accepts codes without masks."""
        inputs = self.inputs()
        lengths = {self.call(self.fitted, codes).bits.shape[1] for codes in inputs}
        require(len(lengths) == 1, f"It returned codes of {sorted(lengths)} bits, not one length.")
        self.call(self.fitted, {name: IrisCode(code.bits) for name, code in inputs[0].items()})

    @cached_property
    def _unfused(self) -> Pipeline:
        return Pipeline.of(Recipe().changed(encoders=self.encoders, max_shift=24))
