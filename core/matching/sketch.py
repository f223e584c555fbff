"""Sketches: an eighth of a template's bits, enough to tell who is worth comparing in full."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from irisfuse.core.matching.bank import Bank
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.template import Part, Template, some_bits
from irisfuse.core.values import Array, Floats, Texture, Unit

_SHARE = 8
_SPACING = 4
_TRIALS = 8
_SHORTLIST_SHARE, _SHORTEST = 1e-3, 256


@dataclass(frozen=True, eq=False)
class Sketcher:
    """Makes the sketches of probes and references.

    Neighbouring bits say much the same, so it takes every fourth bit of the most reliable words.
    A part whose matcher has no kernel, such as a vector, stays whole.
    """

    positions: Mapping[str, Array]
    """For each part that is cut down, the bits that are taken."""

    @classmethod
    def of(cls, pipeline: Pipeline, unit: Unit) -> Self:
        """Ranks words by how little they change when lids hide the outer rows of a texture."""
        canary, rows = pipeline.canary, pipeline.recipe.sheet.rows
        whole = pipeline.reference(canary, unit).bit_parts
        cut = [name for name, scorer in pipeline.scorers.items() if scorer.has_kernel]
        changes = {name: np.zeros(whole[name].words.shape[-1]) for name in cut}
        for trial in range(1, _TRIALS + 1):
            pixels, edge = canary.pixels.copy(), rows - rows * trial // (2 * _TRIALS)
            pixels[edge:] = canary.pixels[edge:, ::-1]
            hidden = pipeline.reference(Texture(pixels, canary.mask), unit).bit_parts
            for name in cut:
                changes[name] += np.bitwise_count(hidden[name].words ^ whole[name].words)[0, 0]
        return cls({name: _steadiest(changed) for name, changed in changes.items()})

    def probe(self, template: Template) -> Template:
        """Cuts a probe down to its sketch, at each of its rotations."""
        parts = dict(template.parts)
        for name, positions in self.positions.items():
            part = template.bit_parts[name]
            words = some_bits(part.words, positions)
            parts[name] = Part(words, 64 * words.shape[2], part.redundancy)
        return Template(parts)

    def bank(self, bank: Bank) -> Bank:
        """Cuts a bank's references down to their sketches."""
        whole = np.empty(0, int)
        indexes = {n: own.sketch(self.positions.get(n, whole)) for n, own in bank.indexes.items()}
        return Bank(bank.size, indexes)


def shortlist_size(references: int) -> int:
    """How many of so many references go on to be compared in full."""
    return min(max(int(references * _SHORTLIST_SHARE), _SHORTEST), references)


def shortlist(scores: Floats) -> Array:
    """The indices of the best of the sketches' scores. NaN is no score."""
    sample = np.sort(scores[:: len(scores) // 2**14 + 1])
    sample, size = sample[~np.isnan(sample)], shortlist_size(len(scores))
    # A cut that a sample suggests leaves far fewer to partition.
    spare = 4 * size * len(sample) // len(scores) + 16
    passing = np.flatnonzero(scores >= sample[-spare]) if spare < len(sample) else np.empty(0, int)
    if len(passing) < size:
        passing = np.flatnonzero(~np.isnan(scores))
    return passing[np.argsort(-scores[passing], kind="stable")[:size]]


def _steadiest(changes: Array) -> Array:
    """The positions of every fourth bit in the words that changed least.

    Each word starts at another of its bits, since the words of a code are often alike.
    """
    count = _SPACING * -(-len(changes) // _SHARE)
    if count > len(changes):
        return np.arange(64 * len(changes))
    words = np.sort(np.argsort(changes, kind="stable")[:count])[:, None]
    return np.ravel(64 * words + words // _SPACING % _SPACING + np.arange(0, 64, _SPACING))
