"""What a matcher means by its numbers: which way they run, and which stand for a failure."""

from dataclasses import replace
from typing import Self

import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.fusion.separation import FAILED, SortedScores, auc
from irisfuse.core.settings import Settings
from irisfuse.core.values import Bools, Floats
from irisfuse.study.measures.pairs import Pairs

_WRONG_WAY_AUC = 0.45
_PROBED_IMPOSTORS = 200_000
_MAX_CODE_SHARE = 0.25


class Convention(Settings):
    """How to read one matcher's scores: their direction and their failure codes."""

    distance: bool | None = None
    """Whether lower is more alike. None if the user did not say, which means similarities."""
    failure_codes: tuple[float, ...] = ()

    def applied(self, written: Floats) -> Floats:
        """Convert a matcher's scores so that higher is more alike and a failure is `FAILED`."""
        failed = np.isin(written, (FAILED, *self.failure_codes))
        return np.where(failed, FAILED, -written if self.distance else written)

    def with_codes(self, codes: tuple[float, ...]) -> Self:
        """A copy that knows more failure codes."""
        return self.model_copy(update={"failure_codes": self.failure_codes + codes})

    def check_direction(self, source: object, scores: Floats, genuine: Bools) -> list[str]:
        """Refuse converted scores that run the wrong way, or note it if the user chose it."""
        scored = np.isfinite(scores)
        same, different = scores[scored & genuine], scores[scored & ~genuine]
        if not len(same) or not len(different):
            return []
        some = different[:: len(different) // _PROBED_IMPOSTORS + 1]
        in_order = auc(SortedScores.of(same), SortedScores.of(some))
        if in_order >= _WRONG_WAY_AUC:
            return []
        finding = (
            f"{source}: the scores seem to run the wrong way: an impostor looks more alike than a "
            f"genuine pair {1 - in_order:.0%} of the time."
        )
        if self.distance is None:
            raise InputError(f"{finding} Pass --distance if they are distances, else --similarity.")
        return [finding]

    def undeclared_codes(self, written: Floats, genuine: Bools) -> tuple[float, ...]:
        """Find likely failure codes: extreme values that impostors share, far from all others."""
        scored = np.isfinite(self.applied(written))
        values, impostor = written[scored], ~genuine[scored]
        codes = []
        for extreme in (values.min(), values.max()) if len(values) else ():
            held = values == extreme
            count, rest = np.count_nonzero(held & impostor), values[~held]
            if 2 <= count <= _MAX_CODE_SHARE * np.count_nonzero(impostor):
                low, high = rest.min(), rest.max()
                if max(low - extreme, extreme - high) > high - low > 0:
                    codes.append(float(extreme))
        return tuple(codes)


def read_as(conventions: list[Convention], pairs: Pairs) -> Pairs:
    """`pairs` with each source's convention applied."""
    columns = [way.applied(column) for way, column in zip(conventions, pairs.scores.T, strict=True)]
    return replace(pairs, scores=np.stack(columns, axis=1))
