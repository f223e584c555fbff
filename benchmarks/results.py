"""Rerun the studies of docs/results.md, and rewrite its tables.

The images are taken from $IRISFUSE_DATA, and NIST's four score matrices from `--bssr1 FOLDER`. The
tables of a data set that is not there stay as they are. Each paper's claims are listed here, so
that the comparisons are fixed before their results are seen.
"""

import argparse
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from real_sets import INTERVAL, LAMP, real_images

from irisfuse import Protocol, fuse, metrics, run_study
from irisfuse.study.experiments.results import Study
from irisfuse.study.measures.bootstrap import holm

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/results.md"
FMR = "0.0001"
LEVEL = 0.05

PAPERS_EERS = {
    "masek": 1.41, "ko": 4.36, "ma": 1.83,
    "sum masek+ko": 1.38, "sum ko+ma": 1.72, "sum masek+ma": 1.54,
    "half masek+ko": 1.15, "half ko+ma": 1.52,
    "zero-cost masek+ko": 1.21, "zero-cost ko+ma": 1.59,
}  # fmt: skip
BIT_CLAIMS = [
    ("half masek+ko", "masek"), ("half masek+ko", "ko"), ("half masek+ko", "sum masek+ko"),
    ("half ko+ma", "ma"), ("half ko+ma", "ko"), ("half ko+ma", "sum ko+ma"),
    ("zero-cost masek+ko", "masek"), ("zero-cost ko+ma", "ma"),
    ("sum masek+ko", "masek"), ("sum ko+ma", "ma"),
]  # fmt: skip
PAPERS_GARS = {
    "left": 94.48,
    "right": 92.71,
    "sum": 95.89,
    "plr": 95.41,
    "svm": 98.70,
    "rvm": 98.81,
}
FUSERS = ("sum", "plr", "svm", "rvm")
RVM_CLAIMS = [
    *((fuser, eye) for fuser in FUSERS for eye in ("left", "right")),
    ("rvm", "sum"), ("rvm", "plr"), ("rvm", "svm"), ("svm", "sum"),
]  # fmt: skip
WIDTHS = (1, 2, 4, 8, 16)
MATCHERS = ("face-C", "face-G", "finger-left", "finger-right")

Tables = Iterator[tuple[str, str]]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table in Markdown."""
    first, *others = (f"| {' | '.join(map(str, row))} |\n" for row in (header, *rows))
    return "".join([first, "|---" * len(header) + "|\n", *others])


def rate(study: Study, name: str, fmr: str | None = None) -> str:
    """A method's EER, or its FNMR at `fmr`, in percent with its interval."""
    result = study[name]
    value = result.fnmr_at_fmr[fmr] if fmr else result.eer
    low, high = result.intervals.fnmr_at_fmr[fmr] if fmr else result.intervals.eer
    return f"{100 * value:.2f} [{100 * low:.2f}, {100 * high:.2f}]" if value else "0"


def tested(study: Study, claims: Sequence[tuple[str, str]], fmr: str | None = None) -> str:
    """Test whether the first of each two methods has the lower EER, or FNMR at `fmr`."""
    gaps = {}
    for test in study.paired_tests:
        found = test.fnmr_at_fmr[fmr] if fmr else test.eer
        gaps[test.methods] = found.difference, found.p
        gaps[test.methods[::-1]] = -found.difference, found.p
    differences, p = np.array([gaps[claim] for claim in claims]).T
    rows = []
    for names, gap, own, corrected in zip(claims, differences, p, holm(p), strict=True):
        finding = "Not shown" if corrected >= LEVEL else "**Better**" if gap < 0 else "**Worse**"
        shown = [name.removesuffix(" (paper)") for name in names]
        rows.append([*shown, f"{100 * gap:+z.2f}", f"{own:.3f}", f"{corrected:.3f}", finding])
    gap = "FNMR, points" if fmr else "EER, points"
    return table(["Method", "Against", gap, "p", "Corrected p", "Finding"], rows)


def selective_bits(images: Path, out: Path) -> Tables:
    """The tables on Rathgeb, Uhl and Wild's paper."""
    study = run_study(images, "selective-bits", out, images=False)
    rows = [
        [
            n,
            study[f"{n} (paper)"].bits,
            eer,
            rate(study, f"{n} (paper)"),
            rate(study, f"{n} (best)"),
        ]
        for n, eer in PAPERS_EERS.items()
    ]
    yield "bits", table(["Method", "Bits", "The paper", "At its settings", "At ours"], rows)
    yield "bit claims", tested(study, [(f"{a} (paper)", f"{b} (paper)") for a, b in BIT_CLAIMS])

    study = run_study(images, ROOT / "examples/studies/half-or-sum.toml", out, images=False)
    names = [result.name.removesuffix(" (8 shifts)") for result in study.results[:6]]
    pairs = [(f"{name} (24 shifts)", f"{name} (8 shifts)") for name in names]
    rows = [
        [n, rate(study, few), rate(study, many)]
        for n, (many, few) in zip(names, pairs, strict=True)
    ]
    yield "shifts", table(["EER %", "8 shifts", "24 shifts"], rows)
    yield "shift claims", tested(study, [pair for pair in pairs if "by bits" not in pair[0]])


def multi_unit(images: Path, out: Path) -> Tables:
    """The tables on Mehrotra, Vatsa, Singh and Majhi's paper."""
    protocol = Protocol.open("multi-unit")
    widths = [
        {"name": f"width {w}", "units": ["both"], "score_fusers": [{"name": "rvm", "width": w}]}
        for w in WIDTHS
    ]
    protocol = Protocol.parse(dict(protocol) | {"grid": [*protocol.grid, *widths]}, "results")
    study = run_study(images, protocol, out, images=False)

    def cells(name: str) -> list[str]:
        result = study[name]
        in_use = result.at_training_threshold[FMR]
        return [
            f"{100 * result.gar_at_fmr[FMR]:.2f}",
            rate(study, name, FMR),
            f"{100 * in_use['fnmr']:.2f}",
            f"{100 * in_use['fmr']:.4f}",
            f"{result.vectors:,.0f}" if result.vectors else "",
        ]

    header = ["GAR %", "FNMR %", "FNMR % in use", "FMR % in use", "Vectors"]
    rows = [[n, f"{gar:.2f}", *cells(n)] for n, gar in PAPERS_GARS.items()]
    rows.append(["rvm-joint", "", *cells("rvm-joint")])
    yield "eyes", table(["Method", "The paper's GAR %", *header], rows)
    yield "eye claims", tested(study, RVM_CLAIMS, FMR)
    yield "widths", table(["Width", *header], [[w, *cells(f"width {w}")] for w in WIDTHS])


def faces_and_fingers(folder: Path) -> Tables:
    """The tables on NIST's scores."""
    files = [folder / f"{name}.csv" for name in MATCHERS]
    study = fuse(files)
    found = [*map(metrics, files), *(study[name] for name in FUSERS)]
    rows = [
        ["EER %", *(f"{100 * each.eer:.2f}" for each in found)],
        ["GAR % at FMR 0.01%", *(f"{100 * each.gar_at_fmr[FMR]:.2f}" for each in found)],
    ]
    yield "bssr1", table(["", *MATCHERS, *FUSERS], rows)
    claims = [*(("sum", name) for name in MATCHERS), *((name, "sum") for name in FUSERS[1:])]
    yield "bssr1 claims", tested(study, claims, FMR)


def rewrite(tables: Tables) -> None:
    """Put each table below the comment in the page that bears its name."""
    for name, text in tables:
        page = PAGE.read_text("utf-8")
        place = re.search(rf"<!-- {name} -->\n((?:\|.*\n)*)", page)
        PAGE.write_text(page[: place.start(1)] + text + page[place.end(1) :], "utf-8")
        print(text)


def main() -> None:
    """Run the studies whose data is there."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bssr1", type=Path, help="The folder of face-C.csv and the other three")
    parser.add_argument("--out", type=Path, help="A folder that keeps the cache for the next run")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for name, tables in ((INTERVAL, selective_bits), (LAMP, multi_unit)):
            if images := real_images(name):
                rewrite(tables(images, given.out or Path(scratch)))
    if given.bssr1:
        rewrite(faces_and_fingers(given.bssr1))


if __name__ == "__main__":
    main()
