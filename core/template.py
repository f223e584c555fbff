"""Codes packed for comparison and storage."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from irisfuse.core.values import Array, IrisCode

WORD = np.dtype("<u8")


@dataclass(frozen=True, eq=False)
class Part:
    """One code, at one or more rotations."""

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
        """The (rotations, bits) code."""
        planes = np.unpackbits(
            self.words.view(np.uint8), axis=2, count=self.bit_count, bitorder="little"
        ).view(bool)
        return IrisCode(planes[:, 0], planes[:, 1] if planes.shape[1] == 2 else None)


@dataclass(frozen=True, eq=False)
class Template:
    """One eye's parts by name. A reference holds one rotation, a probe all that are searched."""

    parts: Mapping[str, Part]

    def upright(self) -> "Template":
        """The reference that this probe makes: its middle, unturned, rotation."""
        return Template(
            {
                name: Part(part.words[[len(part.words) // 2]], part.bit_count, part.redundancy)
                for name, part in self.parts.items()
            }
        )

    def to_bytes(self) -> bytes:
        """The unturned rotation as one record of `record_type`."""
        return b"".join(
            part.words[len(part.words) // 2].tobytes() + np.array(part.redundancy, "<f4").tobytes()
            for part in self.parts.values()
        )

    @property
    def record_type(self) -> np.dtype[np.void]:
        """The stored form, the same for all templates of one pipeline and unit."""
        return np.dtype(
            [
                (name, [("words", WORD, part.words.shape[1:]), ("redundancy", "<f4")])
                for name, part in self.parts.items()
            ]
        )


def some_bits(words: Array, positions: Array) -> Array:
    """Contiguous (..., words) codes with the bits at these positions alone: whole words of them."""
    bits = np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")
    return np.packbits(bits.take(positions, -1), axis=-1, bitorder="little").view(WORD)
