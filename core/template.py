"""Templates: an eye's codes, packed for comparison and storage."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from irisfuse.core.values import Array, Floats, Foreign, IrisCode

WORD = np.dtype("<u8")


@dataclass(frozen=True, eq=False)
class Part:
    """A code of bits, at one or more rotations."""

    words: Array
    """(rotations, planes, words) uint64. Plane 0 is the bits; plane 1, if any, is the mask."""
    bit_count: int
    redundancy: float
    """How many of the bits carry one independent bit between them."""

    @classmethod
    def pack(cls, code: IrisCode, redundancy: float = 1.0) -> Self:
        """Packs a (rotations, bits) code."""
        planes = [code.bits] if code.mask is None else [code.bits, code.mask]
        rotations, bit_count = code.bits.shape
        packed = np.zeros((rotations, len(planes), -(-bit_count // 64) * 8), np.uint8)
        for index, plane in enumerate(planes):
            packed[:, index, : -(-bit_count // 8)] = np.packbits(plane, axis=1, bitorder="little")
        return cls(packed.view(WORD), bit_count, float(np.float32(redundancy)))

    def unpack(self) -> IrisCode:
        """The code as boolean (rotations, bits) arrays."""
        planes = np.unpackbits(
            self.words.view(np.uint8), axis=2, count=self.bit_count, bitorder="little"
        ).view(bool)
        return IrisCode(planes[:, 0], planes[:, 1] if planes.shape[1] == 2 else None)

    def upright(self) -> Self:
        """The part at its middle rotation alone, which is the unturned one."""
        return replace(self, words=self.words[[len(self.words) // 2]])

    def filled(self, record: np.void) -> Self:
        """The reference of this form that a stored record holds."""
        return type(self)(record["words"][None].copy(), self.bit_count, float(record["redundancy"]))

    def to_bytes(self) -> bytes:
        """The unturned rotation as one record of `record_type`."""
        upright: bytes = self.words[len(self.words) // 2].tobytes()
        return upright + np.array(self.redundancy, "<f4").tobytes()

    @property
    def record_type(self) -> np.dtype[np.void]:
        """The stored form of the part."""
        return np.dtype([("words", WORD, self.words.shape[1:]), ("redundancy", "<f4")])


@dataclass(frozen=True, eq=False)
class VectorPart:
    """A code that is a vector of floats, at one or more rotations."""

    values: Floats
    """(rotations, dimensions) float32."""
    redundancy: float = 1.0
    """That of the texture which it was made from: the more blurred, the higher."""

    @property
    def bit_count(self) -> int:
        """The size of one rotation, in bits."""
        return 32 * int(self.values.shape[1])

    def unpack(self) -> Floats:
        """The code as a (rotations, dimensions) array."""
        return self.values

    def upright(self) -> Self:
        """The part at its middle rotation alone, which is the unturned one."""
        return replace(self, values=self.values[[len(self.values) // 2]])

    def filled(self, record: np.void) -> Self:
        """The reference of this form that a stored record holds."""
        return type(self)(record["values"][None].copy(), float(record["redundancy"]))

    def to_bytes(self) -> bytes:
        """The unturned rotation as one record of `record_type`."""
        return np.append(self.upright().values, self.redundancy).astype("<f4").tobytes()

    @property
    def record_type(self) -> np.dtype[np.void]:
        """The stored form of the part."""
        return np.dtype([("values", "<f4", self.values.shape[1:]), ("redundancy", "<f4")])


@dataclass(frozen=True, eq=False)
class Doubts:
    """What the second look at a probe's high scores goes by."""

    inner: Mapping[str, Array]
    """For each part that has them: (zones, words) the bits that come from the inner iris."""
    foreign: Foreign


@dataclass(frozen=True, eq=False)
class Template:
    """One eye's codes. A reference holds one rotation, and a probe all that are searched.

    Attributes
    ----------
    parts
        The codes, by the name of the encoder or template fuser that made each.
        `parts[name].unpack()` gives one as an `IrisCode` or a float array, a rotation a row.
    doubts
        Only a probe has them, and they are not stored.
    """

    parts: Mapping[str, Part | VectorPart]
    doubts: Doubts | None = None

    @property
    def bit_parts(self) -> dict[str, Part]:
        """The parts that hold bits, without those that hold vectors."""
        return {name: part for name, part in self.parts.items() if isinstance(part, Part)}

    def upright(self) -> "Template":
        """The reference that this probe makes: its middle, unturned, rotation."""
        return Template({name: part.upright() for name, part in self.parts.items()})

    def filled(self, record: np.void) -> "Template":
        """The reference of this form that a stored record holds."""
        return Template({name: part.filled(record[name]) for name, part in self.parts.items()})

    def to_bytes(self) -> bytes:
        """The unturned rotation as one record of `record_type`."""
        return b"".join(part.to_bytes() for part in self.parts.values())

    @property
    def record_type(self) -> np.dtype[np.void]:
        """The stored form, the same for all templates of one pipeline and unit."""
        return np.dtype([(name, part.record_type) for name, part in self.parts.items()])


def some_bits(words: Array, positions: Array) -> Array:
    """Picks the bits at `positions`, a multiple of 64 in number, from (..., words) codes."""
    bits = np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")
    return np.packbits(bits.take(positions, -1), axis=-1, bitorder="little").view(WORD)
