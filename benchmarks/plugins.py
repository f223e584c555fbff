"""Every built-in plugin through every command that it has a part in, and through Python.

    python benchmarks/plugins.py [--small] [NAME...]

Each plugin takes its place in the default recipe. A cell is the wall time in seconds of the whole
process, then of the Python call in a process that has its libraries loaded.
"""

import csv
import itertools
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from timing import cost_of, row

import irisfuse
from irisfuse import Gallery, Recipe
from irisfuse.core.extension.registry import GROUP, registry
from irisfuse.core.values import UNITS
from irisfuse.kit.checking import check_plugin

PROGRAM = Path(sys.executable).with_name("irisfuse")
SIZES = {"small": (40, 2), "large": (200, 4)}
COMMANDS = (
    "train", "inspect", "compare", "score", "study", "gallery import", "enroll", "verify",
    "identify", "fuse", "plugins check",
)  # fmt: skip
FMR = 0.1  # a rate that every score fuser can reach on so few images; it costs no time
Job = tuple[list[object], Callable[[], object]]


def recipe_of(kind: str, name: str, boundaries: Path) -> str:
    """As TOML."""
    if name == "given":
        return f"segmenter = {{ name = 'given', boundaries = '{boundaries}' }}"
    if kind == "template-fuser":
        return f"encoders = ['masek', 'ko']\ntemplate_fuser = '{name}'"
    return f"encoders = ['{name}']" if kind == "encoder" else f"{kind.replace('-', '_')} = '{name}'"


def write_boundaries(data: irisfuse.Dataset, file: Path) -> None:
    """For `given`, the circles that the default segmenter finds."""
    with file.open("w", newline="") as out:
        table = csv.writer(out)
        table.writerow(["path", *(f"{c}_{v}" for c in ("pupil", "iris") for v in "xyr")])
        for photo in data.photos:
            try:
                found = irisfuse.inspect(photo.file).summary()
                table.writerow([photo.path, *found["pupil"].values(), *found["limbus"].values()])
            except irisfuse.UnusableImageError:
                table.writerow([photo.path, *[""] * 6])


def jobs(kind: str, name: str, eyes: Path, newcomer: Path, out: Path) -> Iterator[Job | None]:
    """Each of `COMMANDS` by both doors, or None. The two doors write to different files."""
    recipe, protocol, model = out / "recipe.toml", out / "study.toml", out / "m.model"
    recipe.write_text(text := recipe_of(kind, name, eyes.with_suffix(".csv")))
    protocol.write_text(f"[recipes.own]\n{text}")
    yield [eyes, "--recipe", recipe, "--out", model], lambda: irisfuse.train(eyes, recipe)
    chosen, using = irisfuse.open_model(model), ["--model", model, "--fmr", FMR]
    options = {"model": chosen, "fmr": FMR}
    first, second = ([eyes / f"001/{unit}/{n}.png" for unit in UNITS] for n in (1, 2))
    yield [first[0], *using], lambda: irisfuse.inspect(first[0], model=chosen)
    pair = first[0], second[0]
    yield [*pair, *using], lambda: irisfuse.compare(*pair, **options)
    scores = out / "s.csv"
    yield [eyes, *using, "--out", scores], lambda: irisfuse.score(eyes, scores, **options)
    study = [eyes, "--protocol", protocol, "--out", out / "a"]
    yield study, lambda: irisfuse.run_study(eyes, protocol, out / "b")
    ours = Gallery.create(out / "b.db", chosen, fmr=FMR)
    theirs = ["--gallery", Gallery.create(out / "a.db", chosen, fmr=FMR).path]
    yield [eyes, *theirs], lambda: ours.import_dataset(eyes)
    new = [newcomer / f"{unit}/1.png" for unit in UNITS]
    enrolling = ["new", "--left", new[0], "--right", new[1], "--accept-poor", "--force", *theirs]
    yield enrolling, lambda: ours.enroll("new", *new, accept_poor=True, force=True)
    shown = ["--left", new[0], "--right", new[1], *theirs]
    yield ["new", *shown], lambda: ours.verify("new", *new)
    yield shown, lambda: ours.identify(*new)
    files = sorted(eyes.parent.glob(f"{eyes.name}-*.csv"))
    fusing = [*files, "--fuser", name, "--out", out / "c"]
    yield (
        (fusing, lambda: irisfuse.fuse(files, out / "d", fusers=[name]))
        if kind == "score-fuser"
        else None
    )
    yield None if name == "given" else ([name], lambda: check_plugin(name))


def cell(command: str, job: Job | None) -> str:
    """The times of one job."""
    if job is None:
        return ""
    start = time.perf_counter()
    job[1]()
    call = time.perf_counter() - start
    return f"{cost_of(PROGRAM, *command.split(), *job[0]).wall:.2f}, {call:.2g}"


def table(folder: Path, subjects: int, samples: int, names: list[str]) -> None:
    """One size of data set. The last subject is moved out of it, to be enrolled later."""
    eyes, newcomer = folder / "eyes", folder / "extra" / f"{subjects + 1:03d}"
    whole = irisfuse.render_dataset(eyes, subjects + 1, samples, difficulty=0.3)
    write_boundaries(whole, eyes.with_suffix(".csv"))
    newcomer.parent.mkdir()
    (eyes / newcomer.name).rename(newcomer)
    for encoder in ("masek", "ko"):
        model = irisfuse.open_model(Recipe(encoders=[encoder]))
        irisfuse.score(eyes, folder / f"eyes-{encoder}.csv", model=model)
    row(f"{2 * subjects * samples} images", *(f"`{command}`" for command in COMMANDS))
    for (kind, name), entry in sorted(registry().entries.items()):
        # Every row runs `hamming`, and no built-in encoder gives the vectors that `cosine` takes.
        if entry.package == GROUP and kind != "matcher" and name in (names or [name]):
            (out := folder / name).mkdir()
            cells = itertools.starmap(
                cell, zip(COMMANDS, jobs(kind, name, eyes, newcomer, out), strict=True)
            )
            row(f"`{name}`", *cells)


if __name__ == "__main__":
    for size, shape in SIZES.items():
        if size == "small" or "--small" not in sys.argv:
            with tempfile.TemporaryDirectory() as scratch:
                table(Path(scratch), *shape, [word for word in sys.argv[1:] if word != "--small"])
