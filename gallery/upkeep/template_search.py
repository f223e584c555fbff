"""The duplicate check of a merge: many stored templates against all of a gallery's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from irisfuse.core.matching.bank import Bank
from irisfuse.core.model import DEFAULT_FMR, MAX_FMR, Model
from irisfuse.core.runtime.parallel import ordered_map
from irisfuse.core.values import UNITS
from irisfuse.gallery.enrolment.duplicates import FALSE_ALARM_RATE
from irisfuse.gallery.enrolment.new_sample import pair_evidence, reachable
from irisfuse.gallery.shelves import Shelf, Shelves, banks, sketcher
from irisfuse.gallery.store import Store, StoredSample, StoredTemplate
from irisfuse.gallery.upkeep.stored_probes import StoredProbe

_PROBES_AT_ONCE = 16
_SHORTLIST = 16
"""How many of the gallery's samples each new one is compared with in full."""
_NEAR = 4.0
"""The evidence from which a subject's two eyes are judged together, if each of them reaches it."""
_BOTH_EYES_SHARE = 0.1
"""The share of the false alarms that may come from two eyes together."""


class Twin(NamedTuple):
    """A sample of the other gallery, and one of ours that is like it."""

    theirs: StoredSample
    ours: StoredTemplate
    score: float


class TemplateSearch:
    """Holds the gallery's templates as they were at the start or, if many, their sketches."""

    def __init__(self, store: Store, model: Model, workers: int | None) -> None:
        self._store, self._model, self._workers = store, model, workers
        with store.reading():
            stamps, self._count = store.blocks.stamps(), store.blocks.sample_count()
            self._last = store.samples.last_id()
        self._sketched, self._latecomers = len(stamps) > 1, set[int]()
        shelves = Shelves(keep=True, sketched=self._sketched)
        self._shelves = list(shelves.map(self._for_ranking, store, model, stamps))

    def twins(self, samples: Sequence[StoredSample], most: int) -> list[Twin]:
        """The matches of some samples, of which no subject has more than `most`."""
        if not self._shelves:
            return []
        found = []
        groups = [
            samples[at : at + _PROBES_AT_ONCE] for at in range(0, len(samples), _PROBES_AT_ONCE)
        ]
        for ranked in ordered_map(self._shortlists, groups, self._workers):
            for sample, probe, keys in ranked:
                found += self._near([sample], [probe], keys)
        return self._confirmed(found, most)

    def late_twins(self, samples: Sequence[StoredSample], most: int) -> list[Twin]:
        """The matches with what others have enrolled since the start. Call it under the lock."""
        self._latecomers |= self._store.samples.owners_after(self._last)
        if not (self._latecomers and samples):
            return []
        probes = [StoredProbe.of(self._model, sample) for sample in samples]
        return self._confirmed(self._near(samples, probes, self._latecomers), most)

    def pass_over_own(self) -> None:
        """Keeps what was stored since `late_twins` from counting as late."""
        self._last = self._store.samples.last_id()

    def _for_ranking(self, shelf: Shelf) -> Shelf:
        """Of sketches, only the first part of bits is compared, since the pairs are so many."""
        cut = list(sketcher(self._model, shelf.unit).positions) if self._sketched else []
        if not cut:
            return shelf
        return Shelf(
            shelf.unit, shelf.subjects, Bank(shelf.bank.size, {cut[0]: shelf.bank.indexes[cut[0]]})
        )

    def _shortlists(
        self, samples: Sequence[StoredSample]
    ) -> list[tuple[StoredSample, StoredProbe, set[int]]]:
        """Each sample with its probe, and the subjects of the samples that are most like it."""
        model, rows = self._model, []
        probes = [StoredProbe.of(model, sample) for sample in samples]
        for unit in (unit for unit in UNITS if any(s.unit == unit for s in self._shelves)):
            shown = [probe.probes[unit] for probe in probes]
            if self._sketched:
                shown = list(map(sketcher(model, unit).probe, shown))
            for shelf in (shelf for shelf in self._shelves if shelf.unit == unit):
                parts = shelf.bank.compare(shown, workers=1).values()
                rows.append((shelf.subjects, np.sum([part.score for part in parts], axis=0)))
        keys, scores = (np.concatenate(own, axis=-1) for own in zip(*rows, strict=True))
        count = min(_SHORTLIST, len(keys))
        best = keys[np.argpartition(scores, -count, axis=1)[:, -count:]]
        return list(zip(samples, probes, map(set, best.tolist()), strict=True))

    def _near(
        self, samples: Sequence[StoredSample], probes: Sequence[StoredProbe], keys: Iterable[int]
    ) -> list[Twin]:
        """Compares the samples in full with these subjects', and keeps the pairs that come near."""
        with self._store.reading():
            stored = self._store.samples.templates_of(keys)
        found = []
        for unit, bank in banks(self._model, stored).items():
            own = [sample for sample in stored if sample.unit == unit]
            evidence = pair_evidence(self._model, probes, unit, bank)
            for row, column in np.argwhere(evidence >= reachable(self._model, unit, 10**-_NEAR)):
                found.append(Twin(samples[row], own[column], float(evidence[row, column])))
        return found

    def _confirmed(self, near: Iterable[Twin], most: int) -> list[Twin]:
        """The pairs that match by one eye or, failing that, by both eyes of two subjects."""
        pairs = max(most * self._count, 1)
        alone = min(DEFAULT_FMR, (1 - _BOTH_EYES_SHARE) * FALSE_ALARM_RATE / pairs)
        # At most half as many subjects as samples have both eyes, and each meets the best of a
        # newcomer's combinations of a left and a right sample.
        chances = max(self._count / 2 * (most / 2) ** 2, 1)
        together = min(DEFAULT_FMR, _BOTH_EYES_SHARE * FALSE_ALARM_RATE / chances)
        by_subjects = defaultdict(list)
        for twin in near:
            by_subjects[twin.theirs.subject, twin.ours.subject].append(twin)
        found = []
        for own in by_subjects.values():
            matching = [t for t in own if t.score >= reachable(self._model, t.ours.unit, alone)]
            found += matching or self._together(own, together)
        return found

    def _together(self, near: Sequence[Twin], rate: float) -> list[Twin]:
        """Two subjects' best left and right pairs, with their joint score if that is a match."""
        model, ranked = self._model, sorted(near, key=lambda twin: twin.score)
        best = {twin.ours.unit: twin for twin in ranked if twin.ours.unit == twin.theirs.unit}
        if len(best) < len(UNITS) or UNITS not in model.calibration:
            return []
        probes = {u: [StoredProbe.of(model, twin.theirs).probes[u]] for u, twin in best.items()}
        with self._store.reading():
            keys = {twin.ours.subject for twin in best.values()}
            references = banks(model, self._store.samples.templates_of(keys))
        if references.keys() != best.keys():
            return []
        score = model.decide(probes, references, MAX_FMR).score
        matches = score >= min(-np.log10(rate), model.limit)
        return [twin._replace(score=score) for twin in best.values() if matches]
