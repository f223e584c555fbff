"""The samples of a left-eye score file, matched with those of a right-eye one."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from irisfuse.core.values import UNITS, Unit
from irisfuse.datasets.dataset import UNIT_NAMES, natural_key

SampleId = tuple[str, str, bool]
"""A sample's subject, its own id, and whether it belongs to a separate set of probes."""

_EYE = re.compile(f"(?<![a-z])({'|'.join(UNIT_NAMES)})(?![a-z])", re.IGNORECASE)


def two_eye_samples(files: Sequence[Collection[SampleId]]) -> tuple[dict[SampleId, SampleId], str]:
    """Give a left image and the right one that goes with it one id, and say how in a note.

    Nothing is renamed unless each file's ids name one eye, and both eyes occur.
    """
    units = [_unit_of(file) for file in files]
    if set(units) != set(UNITS):
        return {}, ""
    eyes = [
        {sample for file, own in zip(files, units, strict=True) if own == unit for sample in file}
        for unit in UNITS
    ]
    left, right = ({(s, own, p): (s, _EYE.sub("*", own), p) for s, own, p in eye} for eye in eyes)
    partners = set(left.values()) & set(right.values())
    if 2 * len(partners) > min(len(left), len(right)):
        return left | right, "Left and right images were joined where their ids differ by the eye."
    note = "Each subject's k-th left image was joined with their k-th right one, in order of id."
    return _counted(eyes[0]) | _counted(eyes[1]), note


def _unit_of(samples: Collection[SampleId]) -> Unit | None:
    """The one eye that every id names, if there is one."""
    common = set(UNITS)
    for _, own, _ in samples:
        common &= {UNIT_NAMES.get(word.lower()) for word in _EYE.findall(own)}
        if not common:
            break
    return common.pop() if len(common) == 1 else None


def _counted(samples: Collection[SampleId]) -> dict[SampleId, SampleId]:
    """Rename each sample by its place among its subject's."""
    seen: Counter[tuple[str, bool]] = Counter()
    renamed = {}
    for subject, own, probe in sorted(samples, key=lambda sample: natural_key(sample[1])):
        seen[subject, probe] += 1
        renamed[subject, own, probe] = (subject, f"{subject}/{seen[subject, probe]}", probe)
    return renamed
