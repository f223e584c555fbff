"""From an image to a template. Galleries and studies share this code."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from irisfuse.core.errors import ModelError, UnusableImageError
from irisfuse.core.extension.checked import blaming, broken, checked_code, checked_segmentation
from irisfuse.core.extension.contracts import Encoder, Segmenter, TemplateFuser
from irisfuse.core.imaging.images import ImageSource, image_name, read_image
from irisfuse.core.imaging.sheet import NEUTRAL, ring_mean
from irisfuse.core.matching.redundancy import redundancy
from irisfuse.core.quality.screening import Quality, screen
from irisfuse.core.recipe import Recipe
from irisfuse.core.runtime.blas import one_blas_thread
from irisfuse.core.template import Part, Template
from irisfuse.core.values import UNITS, Array, Bools, Grey, IrisCode, Segmentation, Texture, Unit

Encoded = dict[Hashable, tuple[IrisCode, float]]
"""What pipelines have made of one texture, so that those with an encoder in common run it once."""

_UPRIGHT = np.zeros(1, int)


@dataclass(frozen=True, eq=False)
class Capture:
    """A usable image with its iris found and unwrapped."""

    source: str
    image: Grey
    segmentation: Segmentation
    texture: Texture
    quality: Quality


@dataclass(frozen=True, eq=False)
class Pipeline:
    """A recipe's image stages, built. Encoders are keyed by the names of their parts."""

    recipe: Recipe
    segmenter: Segmenter
    encoders: Mapping[str, Encoder]
    template_fusers: Mapping[Unit, TemplateFuser]

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        """Builds the stages, unfitted. A second encoder named x makes the part x-2."""
        encoders = {}
        for index, choice in enumerate(recipe.encoders):
            nth = sum(other.name == choice.name for other in recipe.encoders[: index + 1])
            encoders[choice.name if nth == 1 else f"{choice.name}-{nth}"] = choice.build(Encoder)
        fuser = recipe.template_fuser
        fusers = dict.fromkeys(UNITS, fuser.build(TemplateFuser)) if fuser else {}
        return cls(recipe, recipe.segmenter.build(Segmenter), encoders, fusers)

    @property
    def parts(self) -> list[str]:
        """The names of a template's parts."""
        fuser = self.recipe.template_fuser
        return [fuser.name] if fuser else list(self.encoders)

    @property
    def needs_fitting(self) -> bool:
        """Whether any stage learns from data."""
        stages = [*self.encoders.values(), *self.template_fusers.values()]
        return any(stage.needs_fitting for stage in stages)

    @one_blas_thread
    def capture(self, source: ImageSource, role: str = "image") -> Capture:
        """Reads, segments and unwraps. Raises `InputError` or `UnusableImageError`."""
        image, name = read_image(source, role), image_name(source, role)
        path = None if isinstance(source, np.ndarray) else Path(source)
        sheet = self.recipe.sheet
        try:
            segmentation = checked_segmentation(self.segmenter, image, path)
            texture, quality = screen(image, segmentation, sheet.unwrap(image, segmentation))
        except UnusableImageError as error:
            error.source = name
            raise
        return Capture(name, image, segmentation, sheet.corrected(texture), quality)

    def reference(self, texture: Texture, unit: Unit, encoded: Encoded | None = None) -> Template:
        """The template to store."""
        return self._template(texture, _UPRIGHT, self._template_fuser(unit), encoded)

    def probe(self, texture: Texture, unit: Unit, encoded: Encoded | None = None) -> Template:
        """The template at every rotation of the recipe."""
        return self._template(texture, self.recipe.shifts, self._template_fuser(unit), encoded)

    def degrees(self, shift: int) -> float:
        """A `Comparison.shift` as the probe's clockwise turn from the reference."""
        return -shift * self.recipe.shift_step * 360 / self.recipe.sheet.columns

    def encode(self, part: str, texture: Texture) -> IrisCode:
        """One encoder's code, checked."""
        encoder = self.encoders[part]
        with blaming(encoder):
            code = checked_code(encoder, encoder.encode(texture), self._canary_codes[part])
        return code if self.recipe.masks else IrisCode(code.bits)

    def fitted(self, textures: Sequence[Texture], eyes: Array, units: Sequence[Unit]) -> Self:
        """A copy with its stages fitted. `eyes` holds one integer a texture, equal for one eye."""
        encoders = dict(self.encoders)
        for part, encoder in encoders.items():
            if encoder.needs_fitting:
                with blaming(encoder):
                    encoders[part] = encoder.with_state(encoder.fit(textures, eyes))
        fitted = replace(self, encoders=encoders)
        fusers = {}
        for unit, fuser in self.template_fusers.items():
            chosen = [index for index, other in enumerate(units) if other == unit]
            if not fuser.needs_fitting:
                fusers[unit] = fuser
            elif chosen:
                probes = [fitted._template(textures[i], self.recipe.shifts, None) for i in chosen]
                with blaming(fuser):
                    fusers[unit] = fuser.with_state(fuser.fit(probes, eyes[chosen]))
        return replace(fitted, template_fusers=fusers)

    @cached_property
    def canary(self) -> Texture:
        """A fixed texture. Its bits show the form of a template, and that a plugin has changed."""
        shape = (self.recipe.sheet.rows, self.recipe.sheet.columns)
        # numpy has frozen this generator's stream for good.
        noise = np.random.RandomState(0).standard_normal(shape).astype(np.float32)
        mask = np.ones(shape, bool)
        mask[shape[0] // 2 :, : shape[1] // 8] = False
        return Texture(NEUTRAL + 50 * ring_mean(noise, (7, 3)), mask)

    @cached_property
    def _canary_codes(self) -> dict[str, IrisCode]:
        codes = {}
        for part, encoder in self.encoders.items():
            with blaming(encoder):
                codes[part] = checked_code(encoder, encoder.encode(self.canary))
        return codes

    @cached_property
    def _identities(self) -> dict[str, Hashable]:
        """Equal for encoders that give the same codes. One with a state is like no other."""
        return {
            part: (type(e), e.model_dump_json(), self.recipe.masks, object() if e.state else None)
            for part, e in self.encoders.items()
        }

    def _template_fuser(self, unit: Unit) -> TemplateFuser | None:
        if self.recipe.template_fuser and unit not in self.template_fusers:
            raise ModelError(f"The model was not trained on {unit} eyes.")
        return self.template_fusers.get(unit)

    @one_blas_thread
    def _template(
        self,
        texture: Texture,
        shifts: Array,
        fuser: TemplateFuser | None,
        encoded: Encoded | None = None,
    ) -> Template:
        codes, repeats, known = {}, {}, {} if encoded is None else encoded
        for part, identity in self._identities.items():
            if (key := (identity, shifts.tobytes())) not in known:
                upright = self.encode(part, texture)
                known[key] = self._turned(part, texture, upright, shifts), redundancy(upright)
            codes[part], repeats[part] = known[key]
        if fuser is None:
            return Template({part: Part.pack(code, repeats[part]) for part, code in codes.items()})
        with blaming(fuser):
            fused = checked_code(fuser, fuser.fuse(codes))
        if fused.bits.shape[:-1] != (len(shifts),):
            raise broken(fuser, f"returned shape {fused.bits.shape} for {len(shifts)} rotations")
        # Fusion scatters neighbouring bits, so the sources' redundancy stands in for its own.
        sizes = [code.bits.size for code in codes.values()]
        mean = float(np.average(list(repeats.values()), weights=sizes))
        return Template({fuser.name: Part.pack(fused, mean)})

    def _turned(self, part: str, texture: Texture, code: IrisCode, shifts: Array) -> IrisCode:
        """The (rotations, bits) code, by rolling where the encoder allows it."""
        if len(shifts) == 1:
            return _flattened(code, 1)
        encoder = self.encoders[part]
        with blaming(encoder):
            at_once = encoder.encode_turned(texture, shifts)
        if at_once is not None:
            if checked_code(encoder, at_once).bits.shape != (len(shifts), *code.bits.shape):
                raise broken(encoder, f"returned shape {at_once.bits.shape} from encode_turned")
            return _flattened(IrisCode(at_once.bits) if code.mask is None else at_once, len(shifts))
        step = encoder.angular_step or self.recipe.sheet.columns
        codes = {
            rest: self.encode(part, texture.turned(rest)) if rest else code
            for rest in sorted(set((shifts % step).tolist()))
        }

        def stacked(planes: Mapping[int, Bools]) -> Bools:
            out, length = np.empty((len(shifts), *code.bits.shape), bool), code.bits.shape[-1]
            twice = {rest: np.concatenate([own, own], axis=-1) for rest, own in planes.items()}
            starts = -(shifts // step) % length * (encoder.angular_step is not None)
            for rolled, rest, start in zip(
                out, (shifts % step).tolist(), starts.tolist(), strict=True
            ):
                rolled[...] = twice[rest][..., start : start + length]
            return out

        masks = {rest: turned.mask for rest, turned in codes.items() if turned.mask is not None}
        bits = stacked({rest: turned.bits for rest, turned in codes.items()})
        return _flattened(IrisCode(bits, stacked(masks) if masks else None), len(shifts))


def _flattened(code: IrisCode, rotations: int) -> IrisCode:
    mask = None if code.mask is None else code.mask.reshape(rotations, -1)
    return IrisCode(code.bits.reshape(rotations, -1), mask)
