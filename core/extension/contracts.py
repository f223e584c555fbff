"""The four kinds of plugin. Parameters are pydantic fields; what is learned is a `State`."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from pydantic import PrivateAttr

from irisfuse.core.settings import Settings
from irisfuse.core.template import Template
from irisfuse.core.values import Array, Bools, Floats, Grey, IrisCode, Segmentation, Texture

State = dict[str, Array]
"""What a component has learned: named arrays of numbers or text, never Python objects."""


class Component(Settings):
    """A method with its parameters. Several threads may call one instance at once."""

    kind: ClassVar[str]
    name: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it whenever the same input and parameters give another output."""

    _state: State | None = PrivateAttr(None)

    if not TYPE_CHECKING:  # lets a plugin write `monotone = True` in place of a property
        angular_step: ClassVar
        monotone: ClassVar
        saturates: ClassVar

    @property
    def state(self) -> State:
        """What `fit` returned, or else the `shipped_state`."""
        if self._state is None:
            self._state = self.shipped_state()
        return self._state

    def shipped_state(self) -> State:
        """State that comes with the plugin, such as weights. A model keeps its own copy."""
        return {}

    def with_state(self, state: State) -> Self:
        """A copy that uses `state`."""
        return _built(type(self), self._parameters(), state)

    def __reduce__(self) -> tuple[Any, ...]:
        """Parameters and state are all that a component needs; its caches may not pickle."""
        return _built, (type(self), self._parameters(), self._state)

    def _parameters(self) -> dict[str, Any]:
        return {field: getattr(self, field) for field in type(self).model_fields}

    @property
    def needs_fitting(self) -> bool:
        """Whether `fit` must run before use. True if the plugin defines `fit`."""
        return any("fit" in vars(cls) for cls in type(self).__mro__ if cls.__module__ != __name__)


C = TypeVar("C", bound=Component)


def _built(kind: type[C], parameters: Mapping[str, Any], state: State | None) -> C:
    component = kind(**parameters)
    component._state = state
    return component


class Segmenter(Component):
    """Finds the iris in an image."""

    kind = "segmenter"

    @abstractmethod
    def segment(self, image: Grey) -> Segmentation:
        """The boundaries and mask, or `NoIrisError` with the reason."""

    def segment_file(self, image: Grey, path: Path) -> Segmentation:
        """Called in place of `segment` when the image came from a file."""
        return self.segment(image)

    def companions(self, path: Path) -> list[Path]:
        """The other files that `segment_file` reads for this image, so that caches see edits."""
        return []


class Encoder(Component):
    """Turns a texture into bits."""

    kind = "encoder"

    @abstractmethod
    def encode(self, texture: Texture) -> IrisCode:
        """A code whose shape depends only on the parameters and the texture's shape."""

    @property
    def angular_step(self) -> int | None:
        """The turn of the texture, in columns, that rolls the code's last axis by one place.

        With it a probe is encoded once. With None it is encoded at every rotation.
        """
        return None

    def encode_turned(self, texture: Texture, shifts: Array) -> IrisCode | None:
        """Optional: the codes of `texture.turned(shift)` for all shifts at once, stacked."""
        return None

    def fit(self, textures: Sequence[Texture], eyes: Array) -> State:
        """Learns from textures. `eyes` holds one integer each, equal for the same eye."""
        return {}


class TemplateFuser(Component):
    """Makes one code of several encoders' codes. It is fitted for each unit apart."""

    kind = "template-fuser"

    @abstractmethod
    def fuse(self, codes: Mapping[str, IrisCode]) -> IrisCode:
        """(rotations, bits) codes by encoder to one (rotations, bits) code."""

    def fit(self, probes: Sequence[Template], eyes: Array) -> State:
        """Learns from unfused probes. `eyes` holds one integer each, equal for the same eye."""
        return {}


@dataclass(frozen=True, eq=False)
class LabelledScores:
    """Training rows for a score fuser."""

    scores: Floats
    """(rows, sources). Higher is more alike; a missing source is NaN."""
    genuine: Bools
    """(rows,)."""
    subjects: Array | None = None
    """(rows, 2) integers for the reference's and the probe's subject, for cross-validation."""
    quality: Floats | None = None
    """Like `scores`: the share of each source's bits that could be compared."""


class ScoreFuser(Component):
    """Makes one score of several sources' scores."""

    kind = "score-fuser"

    @abstractmethod
    def fuse(self, scores: Floats, quality: Floats | None = None) -> Floats:
        """(rows, sources) to (rows,). A row with no source at all gives NaN."""

    def fit(self, training: LabelledScores) -> State:
        """Learns from labelled rows."""
        return {}

    @property
    def monotone(self) -> bool:
        """Whether raising a source's score never lowers the result, so that no guard is needed."""
        return False

    @property
    def saturates(self) -> bool:
        """Whether the result has a ceiling, as a probability has, and so no tail to extend."""
        return False


CONTRACTS: tuple[type[Component], ...] = (Segmenter, Encoder, TemplateFuser, ScoreFuser)
