"""C. Rathgeb, A. Uhl and P. Wild, On Combining Selective Best Bits of Iris-Codes, BioID 2011."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from irisfuse.core.errors import InputError, ModelError
from irisfuse.core.extension.contracts import State, TemplateFuser
from irisfuse.core.template import Part, Template
from irisfuse.core.values import Array, Floats, IrisCode
from irisfuse.plugins.template_fusers.concatenate import joined

_NEIGHBOURS = 1000  # Each image is paired with this many before it, which keeps the cost linear.
_BATCH = 64


class SelectiveBitsFuser(TemplateFuser):
    """Each encoder's most reliable bits, the best first, one encoder after the other.

    For each encoder's part, the state holds `reliability/<part>`, a number for each bit of the
    flattened code, and `ranking/<part>`, the bits' indices from the most reliable to the least.
    It does not depend on the budget.
    """

    name = "selective-bits"
    version = 1
    budget: Literal["zero-cost", "half"] | int = Field(
        "half",
        description="zero-cost: the longest code's size; half: half of each code, rounded up to "
        "32 bits; or a number of bits. A total is shared in proportion to the codes' sizes",
    )
    reliability: Literal["printed", "mean"] = Field(
        "printed",
        description="printed: intra + (1 - inter) / 2; mean: (intra + 1 - inter) / 2, of the "
        "probabilities that a bit agrees in genuine and in impostor pairs",
    )

    @field_validator("budget", mode="before")
    @classmethod
    def _check_budget(cls, budget: Any) -> Any:
        counted = isinstance(budget, int | np.integer) and not isinstance(budget, bool)
        if not (budget > 0 if counted else budget in ("zero-cost", "half")):
            raise ValueError("should be 'zero-cost', 'half' or a number of bits above 0")
        return budget

    def fit(self, probes: Sequence[Template], eyes: Array) -> State:
        if not 1 < len(np.unique(eyes)) < len(eyes):
            raise InputError(
                "Ranking bits takes two or more eyes of each unit, one of them with two or more "
                "usable images. Train on a larger data set."
            )
        order = np.argsort(eyes, kind="stable")
        # A budget that is too large is refused before the work.
        self.shares([part.bit_count for part in probes[0].bit_parts.values()])
        state = {}
        for name in probes[0].parts:
            intra, inter = agreement([probes[i].bit_parts[name] for i in order], eyes[order])
            reliability = intra / (1 if self.reliability == "printed" else 2) + (1 - inter) / 2
            state[f"reliability/{name}"] = reliability.astype(np.float32)
            state[f"ranking/{name}"] = np.argsort(-reliability, kind="stable").astype(np.int32)
        return state

    def fuse(self, codes: Mapping[str, IrisCode]) -> IrisCode:
        sizes = [code.bits.shape[1] for code in codes.values()]
        kept = []
        for (name, code), size, share in zip(codes.items(), sizes, self.shares(sizes), strict=True):
            ranking = self.state.get(f"ranking/{name}")
            if ranking is None or len(ranking) != size:
                raise ModelError(
                    f"'selective-bits' has no ranking for the {size} bits of {name!r}. "
                    "Fit the recipe with `irisfuse train`."
                )
            best = ranking[:share]
            mask = None if code.mask is None else code.mask.take(best, axis=1)
            kept.append(IrisCode(code.bits.take(best, axis=1), mask))
        return joined(kept)

    def shares(self, sizes: Sequence[int]) -> list[int]:
        """How many bits are kept of codes of these sizes."""
        if self.budget == "half":
            return [min(-(-size // 64) * 32, size) for size in sizes]
        total = max(sizes) if self.budget == "zero-cost" else self.budget
        if total > sum(sizes):
            raise InputError(
                f"The budget of 'selective-bits' is {total} bits, but the encoders give only "
                f"{sum(sizes)}. Lower it."
            )
        edges = np.rint(np.cumsum([0, *sizes]) * (total / sum(sizes)))
        return [int(share) for share in np.diff(edges)]


def agreement(probes: Sequence[Part], eyes: Array) -> Floats:
    """(2, bits): how often each bit agrees in genuine and in impostor pairs, once aligned.

    `eyes` is sorted. A masked bit agrees half the time, so one that is often hidden ranks low.
    """
    from scipy.sparse import csr_array

    from irisfuse.core.matching.hamming import best_counts, laid_out

    rotations = len(probes[0].words)
    upright = np.concatenate([_signs(probe, [rotations // 2]) for probe in probes])
    surplus, pairs = np.zeros((2, upright.shape[1]), np.int64), np.zeros((2, 1), np.int64)
    for start in range(0, len(probes), _BATCH):
        first, stop = max(start - _NEIGHBOURS, 0), start + _BATCH
        words = np.stack([probe.words[rotations // 2] for probe in probes[first:stop]])
        *_, best = best_counts(probes[start:stop], laid_out(words), len(words), workers=None)
        for probe, rotation in enumerate(best, start):
            # One row for each rotation at which genuine, or impostor, references fit best.
            impostor = eyes[first:probe] != eyes[probe]
            keys = impostor * rotations + rotation[: probe - first]
            used, rows = np.unique(keys, return_inverse=True)
            members = (np.ones(len(rows), np.int16), (rows, np.arange(first, probe)))
            votes = csr_array(members, shape=(len(used), len(probes))) @ upright
            votes *= _signs(probes[probe], used % rotations)
            for kind, share in enumerate(np.split(votes, [used.searchsorted(rotations)])):
                surplus[kind] += share.sum(axis=0, dtype=np.int16)
            pairs[:, 0] += np.bincount(impostor, minlength=2)
    return 0.5 + 0.5 * surplus / pairs


def _signs(part: Part, rotations: Array | list[int]) -> Array:
    """The bits at these rotations as 1 and -1, and 0 where masked."""
    code = Part(part.words[rotations], part.bit_count, part.redundancy).unpack()
    signs = code.bits.view(np.int8) * 2 - 1
    return (signs if code.mask is None else signs * code.mask.view(np.int8)).astype(np.int16)
