"""The RVM beside fastrvm and beside the SVM, and what the guard costs. One core, CPU time.

The two-eye rows need CASIA-Iris-Lamp under $IRISFUSE_DATA.
"""

import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from real_sets import real_images
from threadpoolctl import threadpool_limits
from timing import race, report

import irisfuse
from irisfuse import LabelledScores, ScoreFuser
from irisfuse.core.fusion import Fusion
from irisfuse.core.matching.bank import Bank
from irisfuse.core.recipe import Choice
from irisfuse.core.runtime.parallel import ordered_map
from irisfuse.core.values import UNITS, Floats


def fuser(name: str, **parameters: Any) -> ScoreFuser:
    """An unfitted fuser."""
    return Choice(name=name, **parameters).build(ScoreFuser)


def simulated(rows: int, sources: int, genuine_share: float, seed: int = 0) -> LabelledScores:
    """Normal impostors, and wider genuine scores that overlap them."""
    rng = np.random.default_rng(seed)
    genuine = rng.random(rows) < genuine_share
    noise = rng.standard_normal((rows, sources))
    return LabelledScores(np.where(genuine[:, None], 3 + 1.5 * noise, noise), genuine)


def against_fastrvm() -> None:
    """Both get the same rows and kernel. Our time also covers choosing the kernel's width."""
    from fastrvm import RVC

    def peer(ours: Any, rows: LabelledScores) -> Any:
        machine = RVC(gamma=0.5 / ours.state["0.width"] ** 2, fit_intercept=True)
        return machine.fit(ours.standard(rows.scores), rows.genuine)

    rvm = fuser("rvm", joint=True)
    for sources in (1, 2):
        gaps, agreement = [], []
        for seed in range(10):
            rows, fresh = simulated(300, sources, 0.3, seed), simulated(2000, sources, 0.3, 99)
            ours: Any = rvm.with_state(rvm.fit(rows))
            theirs = peer(ours, rows).predict_proba(ours.standard(fresh.scores))[:, 1]
            gaps.append(np.abs(ours.fuse(fresh.scores) - theirs).mean())
            agreement.append(np.mean((ours.fuse(fresh.scores) > 0.5) == (theirs > 0.5)))
        job = f"RVM beside fastrvm, 300 rows, {sources}-D, worst of 10: share of equal decisions"
        report(job, f"probabilities {max(gaps):.3f} apart on average", "fastrvm", min(agreement))

        rows = simulated(4000, sources, 0.3)
        ours = rvm.with_state(rvm.fit(rows))
        times = race({"ours": partial(rvm.fit, rows)})
        times |= race({"fastrvm": partial(peer, ours, rows)}, rounds=1)
        job = f"RVM fit, 4,000 rows, {sources}-D"
        spent = f"{times['ours'] * 1e3:.0f} ms", f"fastrvm {times['fastrvm']:.2f} s"
        report(job, *spent, times["fastrvm"] / times["ours"])


def growth() -> None:
    """The guarded fit at one and ten million rows."""
    rvm, seconds = fuser("rvm"), {}
    for millions in (1, 10):
        rows = simulated(millions * 10**6, 2, 0.01)
        seconds |= race({str(millions): partial(Fusion.fit, rvm, rows)}, rounds=2)
    rows = simulated(10**6, 2, 0.01)
    tracemalloc.start()
    Fusion.fit(rvm, rows)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    report("RVM fit, a million rows: memory", f"{peak:.0f} MB", "1,024 MB allowed", 1024 / peak)
    spent = f"{seconds['10']:.2f} s", f"a million rows {seconds['1']:.2f} s"
    report("RVM fit, ten million rows: growth in time", *spent, seconds["10"] / seconds["1"])


def two_eye_splits(folder: Path) -> Iterator[list[LabelledScores]]:
    """Three splits, with 30% of the subjects to train and the rest to test."""
    dataset, pipeline = irisfuse.open_dataset(folder), irisfuse.open_model().pipeline

    def probe(photo: Any) -> irisfuse.Template | None:
        try:
            return pipeline.probe(pipeline.capture(photo.file).texture, photo.unit)
        except irisfuse.UnusableImageError:
            return None

    samples: dict[tuple[str, int], dict[str, irisfuse.Template | None]] = {}
    for photo, template in zip(dataset.photos, ordered_map(probe, dataset.photos), strict=True):
        nth = 0
        while photo.unit in samples.setdefault((photo.subject, nth), {}):
            nth += 1
        samples[photo.subject, nth][photo.unit] = template
    subjects = np.unique([subject for subject, _ in samples], return_inverse=True)[1]
    scores = np.full((len(UNITS), len(samples), len(samples)), np.nan, np.float32)
    for matrix, unit in zip(scores, UNITS, strict=True):
        usable = {i: t for i, sample in enumerate(samples.values()) if (t := sample.get(unit))}
        probes = list(usable.values())
        matrix[np.ix_([*usable], [*usable])] = (
            Bank.of(probes, pipeline.scorers).compare(probes)[pipeline.parts[0]].score
        )

    def rows_of(chosen: Any) -> LabelledScores:
        members = np.flatnonzero(np.isin(subjects, chosen))
        a, b = members[np.array(np.triu_indices(len(members), 1))]
        pairs = np.column_stack([subjects[a], subjects[b]])
        return LabelledScores(scores[:, a, b].T, subjects[a] == subjects[b], pairs)

    for seed in range(3):
        order = np.random.default_rng(seed).permutation(subjects.max() + 1)
        yield [rows_of(part) for part in np.split(order, [round(0.3 * len(order))])]


def fnmr(fused: Floats, rows: LabelledScores) -> float:
    """In %, at FMR 0.01%."""
    fused = np.nan_to_num(fused, nan=-np.inf)
    threshold = np.quantile(fused[~rows.genuine], 1 - 1e-4, method="higher")
    return 100 * float(np.mean(fused[rows.genuine] <= threshold))


def against_svm(folder: Path) -> None:
    """Means over the splits. Both fusers predict through the same code."""
    rivals = {"SVM": fuser("svm"), "RVM": fuser("rvm"), "joint RVM": fuser("rvm", joint=True)}
    measured: dict[str, list[list[float]]] = {name: [] for name in rivals}
    for training, test in two_eye_splits(folder):
        for name, rival in rivals.items():
            fusion: Any = Fusion.fit(rival, training)
            fusion.fuse(test.scores[:1])
            figures = [fusion.fuser.vectors]
            for fuse in (fusion.raw, fusion.fuse):
                start, fused = time.process_time(), fuse(test.scores)
                figures += [1e9 * (time.process_time() - start) / len(fused), fnmr(fused, test)]
            measured[name].append(figures)
    means = {name: np.mean(figures, axis=0) for name, figures in measured.items()}
    forms = {"vectors": "{:.0f}", "time a row": "{:.0f} ns", "FNMR at FMR 0.01%": "{:.2f}%"}
    for name in ("RVM", "joint RVM"):
        for (what, form), ours, svm in zip(forms.items(), means[name], means["SVM"], strict=False):
            job = f"Lamp, both eyes, {name}: {what}"
            report(job, form.format(ours), f"SVM {form.format(svm)}", svm / ours)
    for name, (_, raw_ns, raw_fnmr, ns, guarded_fnmr) in means.items():
        ours, raw = f"{ns:.0f} ns, {guarded_fnmr:.2f}%", f"raw {raw_ns:.0f} ns, {raw_fnmr:.2f}%"
        report(f"Lamp, both eyes, guarded {name}: time a row, FNMR", ours, raw, raw_ns / ns)


if __name__ == "__main__":
    with threadpool_limits(1):
        if find_spec("fastrvm"):
            against_fastrvm()
        else:
            print("Skipped: fastrvm is not installed.")
        growth()
        if lamp := real_images("CASIA-Iris-Lamp"):
            against_svm(lamp)
        else:
            print("Skipped: CASIA-Iris-Lamp is not under $IRISFUSE_DATA.")
