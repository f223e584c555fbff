"""The five kinds of plugin. Parameters are pydantic fields; what is learned is a `State`."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar

from pydantic import PrivateAttr

from irisfuse.core.matching.comparison import Index, Scale
from irisfuse.core.settings import Settings
from irisfuse.core.template import Template
from irisfuse.core.values import Array, Bools, Code, Floats, Grey, IrisCode, Segmentation, Texture

State = dict[str, Array]
"""What a component has learned: named arrays of numbers or text, never Python objects."""


class Component(Settings):
    """The base of every plugin: a method with its parameters.

    Annotated attributes are the parameters. Several threads may call one instance at once.

    Attributes
    ----------
    name
        What recipes call the plugin. It is unique within its kind.
    version
        Raise it whenever the same input and parameters give another output. A package may offer
        several versions: a model gets the one that it was made with, and a recipe the newest.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    version: ClassVar[int] = 1

    _state: State | None = PrivateAttr(None)

    if not TYPE_CHECKING:  # lets a plugin write `monotone = True` in place of a property
        angular_step: ClassVar
        monotone: ClassVar
        rotation_invariant: ClassVar
        saturates: ClassVar

    @property
    def state(self) -> State:
        """The arrays that `fit` returned or, before any fit, those of `shipped_state`."""
        if self._state is None:
            self._state = self.shipped_state()
        return self._state

    def shipped_state(self) -> State:
        """Load the state that comes with the plugin, such as a network's weights.

        A model keeps its own copy. With such a state the plugin works untrained, even if it also
        defines `fit`.
        """
        return {}

    def with_state(self, state: State) -> Self:
        """Return a copy of the component that uses `state`."""
        return _built(type(self), self._parameters(), state)

    def __reduce__(self) -> tuple[Any, ...]:
        """Parameters and state are all that a component needs; its caches may not pickle."""
        return _built, (type(self), self._parameters(), self._state)

    def _parameters(self) -> dict[str, Any]:
        return {field: getattr(self, field) for field in type(self).model_fields}

    @property
    def needs_fitting(self) -> bool:
        """Whether `train` and `study` call `fit`. True if the plugin defines it."""
        return any("fit" in vars(cls) for cls in type(self).__mro__ if cls.__module__ != __name__)


C = TypeVar("C", bound=Component)


def _built(kind: type[C], parameters: Mapping[str, Any], state: State | None) -> C:
    component = kind(**parameters)
    component._state = state
    return component


def is_untrained(component: Component) -> bool:
    """Whether the component can't be used yet: it learns, and has no fitted or shipped state."""
    return component.needs_fitting and not component.state


class Segmenter(Component):
    """A plugin that finds the iris in an image. Define `name` and `segment`."""

    kind = "segmenter"

    @abstractmethod
    def segment(self, image: Grey) -> Segmentation:
        """Find the boundaries of the iris, and what hides it.

        Parameters
        ----------
        image
            A (height, width) uint8 image.

        Returns
        -------
        Segmentation
            The pupil, the limbus and an optional mask, in the image's pixels.

        Raises
        ------
        NoIrisError
            If the image shows no iris. Give the reason.
        """

    def segment_file(self, image: Grey, path: Path) -> Segmentation:
        """Optional: called in place of `segment` when the image came from a file.

        Parameters
        ----------
        image
            A (height, width) uint8 image.
        path
            Its file, by which boundaries or masks that are stored elsewhere can be found.
        """
        return self.segment(image)

    def companions(self, path: Path) -> list[Path]:
        """Optional: list the other files that `segment_file` reads, so that caches see edits.

        Parameters
        ----------
        path
            The image's file.
        """
        return []


class Encoder(Component):
    """A plugin that turns a texture into bits or into a vector. Define `name` and `encode`."""

    kind = "encoder"

    @abstractmethod
    def encode(self, texture: Texture) -> Code:
        """Make the code of an unwrapped iris.

        Parameters
        ----------
        texture
            The pixels and their mask, 64 x 512 by default.

        Returns
        -------
        IrisCode or array of floats
            Bits with an optional mask, or a vector that is finite and not all zeros. Its shape may
            depend only on the parameters, the state and the texture's shape.
        """

    @property
    def angular_step(self) -> int | None:
        """The turn of the texture, in columns, that rolls the code's last axis by one place.

        With it a probe is encoded once. With None it is encoded at every rotation.
        """
        return None

    @property
    def rotation_invariant(self) -> bool:
        """Whether a turned eye gives much the same code, so that no rotations are searched."""
        return False

    def encode_turned(self, texture: Texture, shifts: Array) -> Code | None:
        """Optional: encode all the rotations of a probe at once.

        Parameters
        ----------
        texture
            The unturned texture.
        shifts
            (rotations,) turns, in columns.

        Returns
        -------
        IrisCode or array of floats
            The codes of `texture.turned(shift)`, stacked along a new first axis.
        """
        return None

    def fit(self, textures: Sequence[Texture], eyes: Array) -> State:
        """Optional: learn from training eyes.

        Parameters
        ----------
        textures
            The textures of the training images.
        eyes
            One integer for each texture, equal for the same eye.

        Returns
        -------
        State
            All that `encode` will find in `self.state`. It replaces any shipped state.
        """
        return {}


class TemplateFuser(Component):
    """A plugin that makes one code of several encoders' bits. Define `name` and `fuse`."""

    kind = "template-fuser"

    @abstractmethod
    def fuse(self, codes: Mapping[str, IrisCode]) -> IrisCode:
        """Join the encoders' codes, treating each rotation alike.

        Parameters
        ----------
        codes
            A (rotations, bits) code for each encoder, by name. Any of them may lack a mask.

        Returns
        -------
        IrisCode
            One (rotations, bits) code.
        """

    def fit(self, probes: Sequence[Template], eyes: Array) -> State:
        """Optional: learn from training eyes. It is called for each unit apart.

        Parameters
        ----------
        probes
            Unfused templates at all rotations. `probe.parts[name].unpack()` is an encoder's code.
        eyes
            One integer for each probe, equal for the same eye.

        Returns
        -------
        State
            All that `fuse` will find in `self.state`.
        """
        return {}


class Matcher(Component):
    """A plugin that says how alike codes are. Define `name` and `compare`.

    Attributes
    ----------
    takes
        "vectors", the default, or "bits": the kind of code that it compares.
    """

    kind = "matcher"
    takes: ClassVar[Literal["vectors", "bits"]] = "vectors"

    @abstractmethod
    def compare(self, probes: Any, references: Any) -> Floats:
        """Score every probe against every reference.

        irisfuse passes each rotation of a probe as a row of its own, and keeps the best.

        Parameters
        ----------
        probes, references
            Codes, one a row: read-only float32 arrays of shape (p, dimensions) and
            (r, dimensions) or, if `takes` is "bits", `IrisCode`s of shape (p, bits) and (r, bits).

        Returns
        -------
        array
            (p, r) finite scores on any scale. Higher is more alike, so negate a distance. A pair's
            score must not depend on the other rows.
        """

    def prepare(self, vectors: Floats) -> Floats:
        """Optional, for vectors: do the work that concerns one code alone, such as normalising it.

        `compare` then gets probes and references as this leaves them. A gallery that stays open
        prepares each reference once.

        Parameters
        ----------
        vectors
            Read-only (n, dimensions) float32 codes.

        Returns
        -------
        array
            (n, any) floats.
        """
        return vectors

    def fit(self, codes: Any, eyes: Array) -> State:
        """Optional: learn from training eyes.

        Parameters
        ----------
        codes
            The unturned code of each training image, one a row, not yet prepared.
        eyes
            One integer for each row, equal for the same eye.

        Returns
        -------
        State
            All that `prepare` and `compare` will find in `self.state`.
        """
        return {}

    def kernel(self, words: Array, redundancy: Floats, scale: Scale) -> Index:
        """Optional, for bits: search packed codes directly, in place of `compare`.

        This is how `hamming` gets its speed. The scores are used as they are, so they must be on
        the recipe's `scale`.

        Parameters
        ----------
        words
            (references, planes, words) uint64. Plane 0 holds the bits, and any plane 1 the mask.
        redundancy
            For each reference, how many of its bits carry one independent bit between them.
        scale
            "significance" or "agreement".

        Returns
        -------
        Index
            An object with the methods `search` and `sketch`.
        """
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class LabelledScores:
    """Training rows for a score fuser.

    Attributes
    ----------
    scores
        (rows, sources). Higher is more alike, and a missing source is NaN.
    genuine
        (rows,) booleans: whether both samples are of one subject.
    subjects
        (rows, 2) integers for the reference's and the probe's subject, for cross-validation.
    quality
        (rows, sources): the share of each source's bits that could be compared; 1 for a vector.
    """

    scores: Floats
    genuine: Bools
    subjects: Array | None = None
    quality: Floats | None = None


class ScoreFuser(Component):
    """A plugin that makes one score of several sources' scores. Define `name` and `fuse`."""

    kind = "score-fuser"

    @abstractmethod
    def fuse(self, scores: Floats, quality: Floats | None = None) -> Floats:
        """Fuse each row on its own.

        Parameters
        ----------
        scores
            (rows, sources). Higher is more alike, and a missing source is NaN.
        quality
            (rows, sources), if known: the share of each source's bits that could be compared.

        Returns
        -------
        array
            (rows,) scores. Only a row with no source at all gives NaN.
        """

    def fit(self, training: LabelledScores) -> State:
        """Optional: learn from labelled rows.

        Parameters
        ----------
        training
            Genuine and impostor rows, of which there may be millions.

        Returns
        -------
        State
            All that `fuse` will find in `self.state`.
        """
        return {}

    @property
    def monotone(self) -> bool:
        """Whether raising a source's score never lowers the result, so that no guard is needed."""
        return False

    @property
    def saturates(self) -> bool:
        """Whether the result has a ceiling, as a probability has, and so no tail to extend."""
        return False

    def fuse_unbounded(self, scores: Floats, quality: Floats | None = None) -> Floats | None:
        """Optional, if the result of `fuse` levels off: one that does not, such as log-odds.

        A model is calibrated on it and decides by it, and so supports any false match rate.

        Parameters
        ----------
        scores, quality
            As for `fuse`.

        Returns
        -------
        array
            (rows,) scores that keep rising past the training scores.
        """
        return None


CONTRACTS: tuple[type[Component], ...] = (Segmenter, Encoder, TemplateFuser, Matcher, ScoreFuser)
