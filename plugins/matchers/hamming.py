"""J. Daugman, How Iris Recognition Works, 2004, with the score allowing for the bits compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from irisfuse.core.extension.contracts import Matcher
from irisfuse.core.matching.comparison import BitComparison, Scale
from irisfuse.core.template import Part
from irisfuse.core.values import Array, Floats, IrisCode

if TYPE_CHECKING:  # the kernel imports numba, which only a comparison should wait for
    from irisfuse.core.matching.hamming import Codes


class HammingMatcher(Matcher):
    """How many more of the unmasked bits agree than chance would give."""

    name = "hamming"
    version = 1
    takes = "bits"

    def compare(self, probes: IrisCode, references: IrisCode) -> Floats:
        shown, stored = Part.pack(probes), Part.pack(references).words
        rows = [replace(shown, words=row[None]) for row in shown.words]
        index = self.kernel(stored, np.ones(len(stored), np.float32), "significance")
        return index.search(rows, len(stored), workers=1).score

    def kernel(self, words: Array, redundancy: Floats, scale: Scale) -> "HammingIndex":
        from irisfuse.core.matching.hamming import laid_out

        return HammingIndex(laid_out(words), _weight(redundancy), scale)


@dataclass(frozen=True, eq=False)
class HammingIndex:
    """References laid out for the Hamming kernel, which counts the bits that this scores."""

    codes: "Codes"
    weights: Floats
    scale: Scale

    def search(self, probes: Sequence[Part], stop: int, workers: int | None) -> BitComparison:
        from irisfuse.core.matching.hamming import best_counts

        weigh = self.scale == "significance"
        (rotations, planes, _), bit_count = probes[0].words.shape, probes[0].bit_count
        differing, compared, shift = best_counts(probes, self.codes, stop, weigh, workers)
        shift -= rotations // 2
        count: Array | np.float32 = np.float32(bit_count)
        if planes == 1:
            compared = np.broadcast_to(np.int32(bit_count), compared.shape)
        else:
            count = np.maximum(compared, 1, dtype=np.float32)
        # In place: on a large gallery, fresh arrays cost a tenth of the search.
        score = np.multiply(differing, -2, dtype=np.float32)
        score += compared if planes == 2 else count
        if weigh:
            own = _weight(np.array([[probe.redundancy] for probe in probes], np.float32))
            score *= self.weights[:stop]
            score *= own / np.sqrt(count)
        else:
            score = 0.5 + 0.5 * score / count
        return BitComparison(score, shift, differing, compared, bit_count)

    def sketch(self, positions: Array) -> Self:
        return replace(self, codes=self.codes.some_bits(positions))


def _weight(redundancy: Floats) -> Floats:
    """One code's share in scaling a pair's agreement to its independent bits."""
    return 1 / np.sqrt(np.sqrt(redundancy))
