"""From an image to a template. Galleries and studies share this code."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from typing import Self, TypeVar

import numpy as np

from irisfuse.core.errors import InputError, ModelError, UnusableImageError
from irisfuse.core.extension.checked import (
    blaming,
    broken,
    checked_bits,
    checked_code,
    checked_segmentation,
)
from irisfuse.core.extension.contracts import Component, Encoder, Matcher, Segmenter, TemplateFuser
from irisfuse.core.imaging.images import ImageSource, read_frame
from irisfuse.core.imaging.sheet import NEUTRAL, ring_mean
from irisfuse.core.matching.rotations import rolled_codes, shaped, turned_codes
from irisfuse.core.matching.scaling import Scaling
from irisfuse.core.matching.scorer import Scorer
from irisfuse.core.matching.scorer_fitting import fitted_matcher, fitted_scalings
from irisfuse.core.matching.second_look import zones_of
from irisfuse.core.quality.foreign import without_foreign
from irisfuse.core.quality.screening import Quality
from irisfuse.core.recipe import Choice, Recipe, Versions
from irisfuse.core.runtime.blas import one_blas_thread
from irisfuse.core.stages import MASKS, REDUNDANCIES, SHEETS, Stages
from irisfuse.core.template import Doubts, Part, Template, VectorPart
from irisfuse.core.values import (
    UNITS,
    Array,
    Code,
    Foreign,
    Grey,
    IrisCode,
    Segmentation,
    Texture,
    Unit,
)

T = TypeVar("T")

Encoded = dict[Hashable, tuple[Code, float]]
"""What pipelines have made of one texture, so that those with an encoder in common run it once."""

_UPRIGHT = np.zeros(1, int)
_DEFAULT_MATCHERS = {"bits": "hamming", "vectors": "cosine"}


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
    """The stages that turn an image into a template, built from a recipe.

    Call `capture` on an image, and then `reference` or `probe` on its texture.

    Attributes
    ----------
    recipe
        What the stages were built from.
    segmenter
        Finds the iris.
    encoders
        By the names of their parts. A second encoder named x makes the part x-2.
    template_fusers
        By unit, if the recipe has one.
    matchers
        Those that the recipe names, by part. `scorers` has every part's.
    scalings
        By part, what brings its matcher's scores to the scale of `hamming`.
    stages, versions
        The versions of the core's own stages, and of the plugins that a model has fixed.
    """

    recipe: Recipe
    segmenter: Segmenter
    encoders: Mapping[str, Encoder]
    template_fusers: Mapping[Unit, TemplateFuser]
    _: KW_ONLY
    matchers: Mapping[str, Matcher] = field(default_factory=dict)
    scalings: Mapping[str, Scaling] = field(default_factory=dict)
    stages: Stages = field(default_factory=Stages.newest)
    versions: Versions = field(default_factory=dict)

    @classmethod
    def of(
        cls, recipe: Recipe, versions: Versions | None = None, stages: Stages | None = None
    ) -> Self:
        """Build a recipe's stages, unfitted.

        Parameters
        ----------
        recipe
            The components and their parameters.
        versions, stages
            The versions of plugins and of the core's stages. The default is the newest of each.
        """
        stages = stages or Stages.newest()
        recipe = recipe.model_copy(update={"sheet": SHEETS[stages.sheet](**dict(recipe.sheet))})
        choices = {}
        for index, choice in enumerate(recipe.encoders):
            nth = sum(other.name == choice.name for other in recipe.encoders[: index + 1])
            choices[choice.name if nth == 1 else f"{choice.name}-{nth}"] = choice
        fuser = recipe.template_fuser
        makers = {fuser.name: fuser} if fuser else choices
        named = {part: maker.matcher for part, maker in makers.items() if maker.matcher}
        return cls(
            recipe,
            recipe.segmenter.build(Segmenter, versions),
            {part: choice.build(Encoder, versions) for part, choice in choices.items()},
            dict.fromkeys(UNITS, fuser.build(TemplateFuser, versions)) if fuser else {},
            matchers={part: choice.build(Matcher, versions) for part, choice in named.items()},
            stages=stages,
            versions=versions or {},
        )

    @property
    def parts(self) -> list[str]:
        """The names of a template's parts."""
        fuser = self.recipe.template_fuser
        return [fuser.name] if fuser else list(self.encoders)

    @property
    def components(self) -> list[Component]:
        """The plugins that the recipe names, but for its score fuser."""
        groups = (self.encoders, self.template_fusers, self.matchers)
        return [self.segmenter, *(component for group in groups for component in group.values())]

    @property
    def exact_recipe(self) -> Recipe:
        """The recipe with every parameter of these components written out."""

        def exact(part: str, maker: Component) -> dict[str, object]:
            matcher = self.matchers.get(part)
            named = {"matcher": Choice.model_validate(matcher).model_dump()} if matcher else {}
            return Choice.model_validate(maker).model_dump() | named

        fuser = next(iter(self.template_fusers.values()), None)
        encoders = self.encoders.items()
        return self.recipe.changed(
            segmenter=self.segmenter,
            encoders=[e if fuser else exact(part, e) for part, e in encoders],
            template_fuser=fuser and exact(fuser.name, fuser),
        )

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        """For each part, its matcher and the scaling of its scores. A `Bank` needs them."""
        scorers = {}
        for part in self.parts:
            is_vector = isinstance(self._canary_codes.get(part), np.ndarray)
            kind = "vectors" if is_vector else "bits"
            default = Choice(name=_DEFAULT_MATCHERS[kind])
            matcher = self.matchers.get(part) or default.build(Matcher, self.versions)
            if matcher.takes != kind:
                raise InputError(
                    f"The matcher {matcher.name!r} takes {matcher.takes}, but {part!r} gives "
                    f'{kind}. Choose a matcher whose class has takes = "{kind}".'
                )
            scorers[part] = Scorer(matcher, self.recipe.scale, self.scalings.get(part))
        return scorers

    @property
    def learns(self) -> bool:
        """Whether a plugin learns from training eyes, which can then no longer calibrate it."""
        return any(component.needs_fitting for component in self.components)

    @property
    def needs_fitting(self) -> bool:
        """Whether `fitted` has anything to do: a plugin's state, or the scale of some scores."""
        return self.learns or not all(scorer.has_kernel for scorer in self.scorers.values())

    @one_blas_thread
    def capture(
        self, source: ImageSource, role: str = "image", unit: Unit | None = None
    ) -> Capture:
        """Read an image, find its iris and unwrap it.

        Parameters
        ----------
        source
            Anything that `read_image` takes.
        role
            What errors call a source that has no name of its own, such as an array.
        unit
            The eye that is wanted. It matters only if the source names its eyes.

        Raises
        ------
        InputError
            If the image can't be read.
        UnusableImageError
            If it has no iris to compare.
        """
        frame = read_frame(source, role, unit)
        image, name, path = frame.image, frame.name, frame.path
        sheet, screen = self.recipe.sheet, MASKS[self.stages.masks]
        try:
            segmentation = checked_segmentation(self.segmenter, image, path)
            texture, quality = screen(image, segmentation, sheet.unwrap(image, segmentation))
            texture = without_foreign(image, segmentation, texture)
        except UnusableImageError as error:
            error.source = name
            raise
        return Capture(name, image, segmentation, sheet.corrected(texture), quality)

    def reference(self, texture: Texture, unit: Unit, encoded: Encoded | None = None) -> Template:
        """Make the template to store.

        Parameters
        ----------
        texture
            That of a `capture`.
        unit
            Which eye it shows, "left" or "right".
        encoded
            A dict in which several pipelines share their codes of this texture.
        """
        return self._template(texture, _UPRIGHT, self._template_fuser(unit), encoded)

    def probe(self, texture: Texture, unit: Unit, encoded: Encoded | None = None) -> Template:
        """Make the template to search with, which holds every rotation of the recipe.

        Parameters
        ----------
        texture, unit, encoded
            As for `reference`.
        """
        made = self._template(texture, self.recipe.shifts, self._template_fuser(unit), encoded)
        if self.recipe.scale == "agreement":  # a plain Hamming distance stays plain
            return made
        return Template(made.parts, Doubts(self.inner_bits[unit], texture.foreign))

    def encoded_in(self, reference: Template) -> Encoded:
        """The codes that a reference holds, so that a probe of its texture need not make them."""
        if self.recipe.template_fuser or reference.parts.keys() != self.encoders.keys():
            return {}
        return {
            self._identities[name]: (
                shaped(part.unpack(), self._canary_codes[name]),
                part.redundancy,
            )
            for name, part in reference.parts.items()
        }

    def turned(self, reference: Template, unit: Unit) -> Template:
        """Make a probe of a stored template, by rolling the codes that have an `angular_step`.

        Each rotation is the nearest that the code allows. Other parts stay unturned. A template
        doesn't say what foreign patterns its image had, so it counts as clean.
        """
        parts = dict(reference.parts)
        for name, part in reference.parts.items():
            encoder = None if self.recipe.template_fuser else self.encoders[name]
            if encoder and encoder.angular_step and not encoder.rotation_invariant:
                code = shaped(part.unpack(), self._canary_codes[name])
                rolls = np.rint(self.recipe.shifts / encoder.angular_step).astype(int)
                parts[name] = _packed(rolled_codes(code, rolls), part.redundancy)
        plain = self.recipe.scale == "agreement"
        return Template(parts, None if plain else Doubts(self.inner_bits[unit], Foreign()))

    def degrees(self, shift: int) -> float:
        """Converts a `Comparison.shift` to the probe's clockwise turn from the reference."""
        return -shift * self.recipe.shift_step * 360 / self.recipe.sheet.columns

    def encode(self, part: str, texture: Texture) -> Code:
        """Run the encoder of that part, and check the form of its code."""
        encoder = self.encoders[part]
        with blaming(encoder):
            code = checked_code(encoder, encoder.encode(texture), self._canary_codes[part])
        return IrisCode(code.bits) if isinstance(code, IrisCode) and not self.recipe.masks else code

    def fitted(self, textures: Sequence[Texture], eyes: Array, units: Sequence[Unit]) -> Self:
        """Return a copy with its stages fitted.

        Parameters
        ----------
        textures
            The textures of the training images.
        eyes
            One integer for each texture, equal for the same eye.
        units
            For each texture, "left" or "right".
        """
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
        fitted = replace(fitted, template_fusers=fusers)
        matchers = dict(self.matchers)
        for part, matcher in matchers.items():
            if matcher.needs_fitting:
                if any(fuser.needs_fitting for fuser in fusers.values()):
                    raise InputError(
                        f"The matcher {matcher.name!r} can't learn from the bits of {part!r}, "
                        "which are others for each unit. Choose one of them that learns nothing."
                    )
                references = map(fitted.reference, textures, units)
                parts = [reference.parts[part] for reference in references]
                matchers[part] = fitted_matcher(fitted.scorers[part].matcher, parts, eyes)
        return replace(fitted, matchers=matchers).scaled(textures, eyes, units)

    def scaled(self, textures: Sequence[Texture], eyes: Array, units: Sequence[Unit]) -> Self:
        """Return a copy with all parts' scores on one scale. The arguments are as in `fitted`."""
        plain = replace(self, scalings={})
        scorers = {part: s for part, s in plain.scorers.items() if not s.has_kernel}
        if not scorers:
            return plain
        makers = plain.reference, plain.probe
        return replace(self, scalings=fitted_scalings(scorers, *makers, textures, eyes, units))

    @cached_property
    def canary(self) -> Texture:
        """A fixed texture. Its codes show the form of a template, and that a plugin has changed."""
        shape = (self.recipe.sheet.rows, self.recipe.sheet.columns)
        # numpy has frozen this generator's stream for good.
        noise = np.random.RandomState(0).standard_normal(shape).astype(np.float32)
        mask = np.ones(shape, bool)
        mask[shape[0] // 2 :, : shape[1] // 8] = False
        return Texture(NEUTRAL + 50 * ring_mean(noise, (7, 3)), mask)

    @cached_property
    def forms(self) -> dict[Unit, Template]:
        """For each unit that it can compare, a reference that shows the form of them all."""
        return self._by_unit(partial(self.reference, self.canary))

    @cached_property
    def inner_bits(self) -> dict[Unit, dict[str, Array]]:
        """For each unit and part, the bits that come from the inner iris."""
        rings = {
            part: code.bits.shape[-1]
            for part, code in self._canary_codes.items()
            if isinstance(code, IrisCode) and self.encoders[part].angular_step
        }

        def of(unit: Unit) -> dict[str, Array]:
            fuser = self._template_fuser(unit)
            return zones_of(
                lambda shown: self._template(shown, _UPRIGHT, fuser),
                self.canary,
                {} if fuser else rings,
            )

        return self._by_unit(of)

    def _by_unit(self, make: Callable[[Unit], T]) -> dict[Unit, T]:
        """Only a template fuser makes the two sides differ."""
        if self.recipe.template_fuser:
            return {unit: make(unit) for unit in self.template_fusers}
        return dict.fromkeys(UNITS, make("left"))

    @cached_property
    def _canary_codes(self) -> dict[str, Code]:
        codes = {}
        for part, encoder in self.encoders.items():
            with blaming(encoder):
                codes[part] = checked_code(encoder, encoder.encode(self.canary))
            if self.recipe.template_fuser and not isinstance(codes[part], IrisCode):
                raise InputError(
                    f"The template fuser {self.recipe.template_fuser.name!r} joins bits, but "
                    f"{part!r} gives a vector. Leave it out, and the parts' scores are fused."
                )
        return codes

    @cached_property
    def _identities(self) -> dict[str, Hashable]:
        """Equal for encoders that give the same codes. One with a state is like no other."""
        settings = (self.recipe.masks, self.stages.redundancy)
        return {
            part: (type(e), e.model_dump_json(), settings, object() if e.state else None)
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
            own = _UPRIGHT if self.encoders[part].rotation_invariant and not fuser else shifts
            if identity not in known:
                known[identity] = self._upright(part, texture)
            if (key := (identity, own.tobytes())) not in known:
                (upright, repeat), encode = known[identity], partial(self.encode, part)
                turned = turned_codes(self.encoders[part], encode, texture, upright, own)
                known[key] = turned, repeat
            codes[part], repeats[part] = known[key]
        if fuser is None:
            return Template({part: _packed(code, repeats[part]) for part, code in codes.items()})
        bits = {part: checked_bits(self.encoders[part], code) for part, code in codes.items()}
        with blaming(fuser):
            fused = checked_bits(fuser, fuser.fuse(bits))
        if fused.bits.shape[:-1] != (len(shifts),):
            raise broken(fuser, f"returned shape {fused.bits.shape} for {len(shifts)} rotations")
        # Fusion scatters neighbouring bits, so the sources' redundancy stands in for its own.
        sizes = [code.bits.size for code in bits.values()]
        mean = float(np.average(list(repeats.values()), weights=sizes))
        return Template({fuser.name: Part.pack(fused, mean)})

    def _upright(self, part: str, texture: Texture) -> tuple[Code, float]:
        """One encoder's code of the unturned texture, and its redundancy."""
        code, redundancy = self.encode(part, texture), REDUNDANCIES[self.stages.redundancy]
        return code, redundancy(code, texture) / (1 - texture.foreign.streaks)


def _packed(code: Code, redundancy: float) -> Part | VectorPart:
    if isinstance(code, IrisCode):
        return Part.pack(code, redundancy)
    return VectorPart(code, float(np.float32(redundancy)))
