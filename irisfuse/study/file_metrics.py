"""`metrics`: the error rates of a score file."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from irisfuse.core.errors import InputError
from irisfuse.study.files.bob import BobWriter
from irisfuse.study.files.conventions import Convention, read_as
from irisfuse.study.files.reading import read_score_file
from irisfuse.study.files.table import ScoreTable
from irisfuse.study.files.trials import read_trials
from irisfuse.study.files.writing import replacing
from irisfuse.study.measures.bootstrap import subject_draws
from irisfuse.study.measures.rates import ByFmr, Metrics, targets
from irisfuse.study.measures.tally import Tally


def metrics(
    file: str | Path | None = None,
    *,
    trials: str | Path | None = None,
    genuine: str | Path | None = None,
    impostor: str | Path | None = None,
    distance: bool | None = None,
    failure_codes: Iterable[float] = (),
    fmr: Iterable[float] = (),
    export: str | Path | None = None,
    seed: int = 0,
) -> Metrics:
    """Measure the error rates of a score file. Failed comparisons count as non-matches.

    Parameters
    ----------
    file
        A score file whose rows have subject ids or labels.
    trials
        A Kaldi or VoxCeleb trial list, which labels a `file` of `enrol test score`.
    genuine, impostor
        In place of `file`, a list of scores for each class.
    distance
        True if lower scores are more alike, and False if higher ones are. By default they are
        similarities, and a file that seems to run the other way is refused.
    failure_codes
        Scores that stand for a failed comparison, such as -1.
    fmr
        False match rates to report besides 0.01, 0.001 and 0.0001.
    export
        A file to write the scores to, in bob's CSV format.
    seed
        For the intervals.

    Returns
    -------
    Metrics
        The rates, with intervals if the file has subject ids.

    Raises
    ------
    InputError
        If the file can't be read, lacks one of the classes, or seems to run the wrong way.
    """
    fmrs = targets(fmr)
    way = Convention.parse({"distance": distance, "failure_codes": tuple(failure_codes)}, "metrics")
    if file is not None and genuine is None and impostor is None:
        files = [read_trials(Path(file), Path(trials)) if trials else read_score_file(Path(file))]
        table = ScoreTable.of(files)
    elif file is None and trials is None and genuine is not None and impostor is not None:
        files = [read_score_file(Path(path), labelled=False) for path in (genuine, impostor)]
        table = ScoreTable.of_lists(*files)
    else:
        raise InputError(
            "Give either one score file (and any --trials), or both --genuine and --impostor."
        )
    source = " and ".join(str(each.path) for each in files)
    pairs, roster = read_as([way], table.pairs), table.roster
    if pairs.genuine.all() or not pairs.genuine.any():
        lacking = "impostor" if pairs.genuine.any() else "genuine"
        raise InputError(f"{source}: there are no {lacking} pairs, so there are no error rates.")
    notes = [note for each in files for note in each.notes] + list(table.notes)
    if pairs.coverage is not None:
        notes.append(f"{source}: the qualities were ignored. Only `fuse` uses them.")
    notes += way.check_direction(source, pairs.scores[:, 0], pairs.genuine)
    notes += [
        f"{source}: {code:g} looks like a failure code, but was taken as a score. "
        f"To declare it, pass --failure-code={code:g}."
        for code in way.undeclared_codes(table.pairs.scores[:, 0], pairs.genuine)
    ]
    if export is not None:
        if roster is None:
            raise InputError(f"{source}: bob's CSV format needs subject ids, and there are none.")
        with replacing(Path(export), sources=[each.path for each in files]) as out:
            BobWriter(out, roster).write(pairs)
    tally = Tally(roster, limit=len(pairs))
    tally.add(pairs)
    draws = subject_draws(len(roster.subjects), seed) if roster else None
    found = tally.measure(fmrs, draws).metrics
    found = replace(found, notes=(*notes, *found.notes))
    return _as_distances(found) if distance else found


def _as_distances(found: Metrics) -> Metrics:
    """Put every threshold back on the scale of a file of distances."""

    def negated(thresholds: ByFmr) -> ByFmr:
        return {key: -at for key, at in thresholds.items()}

    return replace(
        found,
        eer_threshold=-found.eer_threshold,
        threshold_at_fmr=negated(found.threshold_at_fmr),
        threshold_at_fpir=found.threshold_at_fpir and negated(found.threshold_at_fpir),
        curves={
            name: {**points, "threshold": [-at for at in points["threshold"]]}
            for name, points in found.curves.items()
        },
    )
