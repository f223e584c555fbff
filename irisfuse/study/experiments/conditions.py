"""Why methods fail: their errors by a property of the images, such as the sensor or dilation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from irisfuse.core.errors import InputError, suggestion
from irisfuse.core.values import Array, Bools, Floats
from irisfuse.datasets import Photo
from irisfuse.datasets.dataset import natural_key
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.raw_texture import MEASURES
from irisfuse.study.comparing.samples import PhotoSample
from irisfuse.study.measures.pairs import Pairs

MAX_CLASSES = 12
_REJECTED = np.arange(31) / 100
_WORSE_WHEN_HIGH = {"visible": False, "detail": False, "dilation": True}
"""The measures that get an error-against-reject curve."""


@dataclass(frozen=True, eq=False)
class Condition:
    """Samples sorted into classes. A pair belongs to its two samples' classes, in either order."""

    name: str
    labels: Sequence[str]
    classes: Array
    """Each sample's place in `labels`."""

    @classmethod
    def of(
        cls, name: str, samples: Sequence[PhotoSample], captures: Captures, tested: Bools
    ) -> Self:
        """Sort samples by a measure or a manifest's column. Many numbers are cut into thirds."""
        if name in MEASURES and not _is_column(name, samples):
            return cls._in_thirds(name, measured(name, samples, captures), tested, "failed")
        cells = [
            sorted({_cells(p).get(name) or "" for p in s.photos.values()} - {""}) for s in samples
        ]
        texts = [" + ".join(own) or "unknown" for own in cells]
        labels = sorted({texts[at] for at in np.flatnonzero(tested)}, key=natural_key)
        if len(labels) <= MAX_CLASSES:
            places = {label: at for at, label in enumerate(labels)}
            return cls(name, labels, np.array([places.get(text, 0) for text in texts]))
        try:
            values = [np.mean([float(cell) for cell in own]) if own else np.nan for own in cells]
        except ValueError as error:
            raise InputError(
                f"The column {name} has {len(labels):,} different values. Errors can be given by "
                f"up to {MAX_CLASSES}, or by numbers with a decimal point."
            ) from error
        return cls._in_thirds(name, np.array(values), tested, "unknown")

    @classmethod
    def _in_thirds(cls, name: str, values: Floats, tested: Bools, lacking: str) -> Self:
        known = np.isfinite(values)
        low, high = (
            np.quantile(values[known & tested], [1 / 3, 2 / 3])
            if (known & tested).any()
            else (0, 0)
        )
        labels = [f"below {low:.3g}", f"{low:.3g} to {high:.3g}", f"from {high:.3g}", lacking]
        return cls(name, labels, np.where(known, np.digitize(values, [low, high]), 3))

    def count(self, pairs: Pairs, matches: Bools) -> Array:
        """Count (targets, rows) decisions as (targets, class, class, genuine, match)."""
        assert pairs.samples is not None
        size, (first, second) = len(self.labels), self.classes[pairs.samples.T]
        cells = 2 * (np.minimum(first, second) * size + np.maximum(first, second)) + pairs.genuine
        counts = [np.bincount(2 * cells + match, minlength=4 * size**2) for match in matches]
        return np.array(counts, int).reshape(len(matches), size, size, 2, 2)

    def rates(self, counts: Array, targets: Sequence[str]) -> list[dict[str, Any]]:
        """Turn `count`'s result into a record for each two classes that have any pairs."""
        records = []
        for first, second in np.argwhere(counts.any(axis=(0, 3, 4))):
            own = counts[:, first, second]
            impostor, genuine = own[0].sum(axis=1).tolist()
            rates = {
                key: {
                    "fmr": int(cell[0, 1]) / impostor if impostor else None,
                    "fnmr": int(cell[1, 0]) / genuine if genuine else None,
                }
                for key, cell in zip(targets, own, strict=True)
            }
            classes = [self.labels[first], self.labels[second]]
            sizes = {"genuine": genuine, "impostor": impostor}
            records.append({"classes": classes, **sizes, "at_training_threshold": rates})
        return records


def check_names(names: Sequence[str], photos: Sequence[Photo]) -> None:
    """Refuse a name that is neither a measure nor a column, before any image is read."""
    known = {*MEASURES, *(name for photo in photos for name, cell in _cells(photo).items() if cell)}
    for name in names:
        if name not in known:
            hint = suggestion(name, sorted(known))
            raise InputError(f"{name!r} is neither a measure nor a column of the data set. {hint}")


def measured(name: str, samples: Sequence[PhotoSample], captures: Captures) -> Floats:
    """Each sample's mean of one of the `MEASURES`, or NaN if its images failed."""
    at, values = MEASURES.index(name), np.full(len(samples), np.nan)
    for row, sample in enumerate(samples):
        if raws := [
            raw for photo in sample.photos.values() if (raw := captures.textures.get(photo))
        ]:
            values[row] = sum(raw.measures[at] for raw in raws) / len(raws)
    return values


def reject_curves(
    pairs: Array, refused: Bools, samples: Sequence[PhotoSample], captures: Captures
) -> Mapping[str, Mapping[str, list[float]]]:
    """By measure, the FNMR of the genuine (rows, 2) `pairs` left as the worst are rejected.

    A pair is as good as its worse sample, and one whose images failed is worst of all.
    """
    curves = {}
    for name, worse_when_high in _WORSE_WHEN_HIGH.items():
        merit = measured(name, samples, captures) * (-1 if worse_when_high else 1)
        worse = np.where(np.isnan(merit), -np.inf, merit)[pairs].min(axis=1)
        bars = np.unique(np.sort(worse)[(_REJECTED * len(worse)).astype(int)])
        curves[name] = {
            "rejected": [float(np.mean(worse < bar)) for bar in bars],
            "fnmr": [float(np.mean(refused[worse >= bar])) for bar in bars],
        }
    return curves


def _cells(photo: Photo) -> dict[str, str | None]:
    return {"session": photo.session, **dict(photo.columns)}


def _is_column(name: str, samples: Sequence[PhotoSample]) -> bool:
    return any(_cells(photo).get(name) for sample in samples for photo in sample.photos.values())
