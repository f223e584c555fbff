"""The staged search: its speed, and the true matches that it loses among a million distractors.

The distractors are mosaics of real codes from the other sets under $IRISFUSE_DATA, so that they
score against a probe as real strangers do. Random bits would be too easy.
"""

import sys

import numpy as np
from kernel import HAMMING, UNMASKED, eye_probe, random_records, search
from real_sets import real_sets
from timing import race, report, row

import irisfuse
from irisfuse import Recipe, Template
from irisfuse.core.matching.bank import Bank
from irisfuse.core.matching.sketch import Sketcher, shortlist, shortlist_size
from irisfuse.core.values import Array
from irisfuse.study.comparing.captures import Captures

MILLION = 2**20
SHELF = 2**14
MODEL = irisfuse.open_model()
SKETCHER = Sketcher.of(MODEL.pipeline, "left")
RNG = np.random.default_rng(0)


def speed(label: str, recipe: Recipe, size: int) -> None:
    """One probe on one core, from the templates in memory to the best score."""
    probe = eye_probe(recipe)
    records = random_records(size, probe)
    (positions,) = Sketcher.of(irisfuse.Pipeline.of(recipe), "left").positions.values()
    bank, sketcher = Bank.from_records(records, HAMMING), Sketcher({"code": positions})
    sketches = sketcher.bank(bank)

    def staged() -> object:
        chosen = shortlist(search(sketches, sketcher.probe(probe)))
        return search(Bank.from_records(records[chosen], HAMMING), probe).argmax()

    def exhaustive() -> object:
        return search(bank, probe).argmax()

    ours, full = (size / t / 1e6 for t in race({"staged": staged, "full": exhaustive}).values())
    job = f"Staged search, {label}, million templates a second"
    report(job, f"{ours:.2f}", f"exhaustive {full:.2f}", ours / full)


def mosaics(real: Array) -> Bank:
    """A shelf of sketches. Each has a real mask, and three zones from three codes, each turned."""
    records = real[RNG.integers(len(real), size=SHELF)]
    seed = RNG.integers(2**32)
    for part in MODEL.pipeline.parts:  # all parts of a zone come from the same eye
        records[part]["words"][:, 0] = mixed_bits(real, part, np.random.default_rng(seed))
    return SKETCHER.bank(Bank.from_records(records, MODEL.pipeline.scorers))


def mixed_bits(real: Array, part: str, rng: np.random.Generator) -> Array:
    """The words of one part of a shelf of mosaics."""
    shape = MODEL.pipeline.encode(part, MODEL.pipeline.canary).bits.shape
    pool = real[part]["words"][:, 0].copy().view(np.uint8).reshape(len(real), *shape[:2], -1)
    bits = np.empty((SHELF, *pool.shape[1:]), np.uint8)
    turns = pool.shape[-1]
    for zone in np.array_split(np.arange(shape[1]), 3):
        for turn in range(turns):
            chosen = pool[rng.integers(len(pool), size=SHELF // turns)][:, :, zone]
            bits[turn::turns, :, zone[0] : zone[-1] + 1] = np.roll(chosen, turn, axis=-1)
        bits = bits[rng.permutation(SHELF)]
    return bits.reshape(SHELF, -1).view(np.uint64)


def likeness(sketches: Bank, sketch: Template) -> Array:
    """What a shortlist goes by: the sum of the parts' scores."""
    return sum(part.score for part in sketches.compare([sketch]).values())


def is_lost(sketch: Template, own: float, shelves: list[Bank]) -> bool:
    """Whether a shortlist's worth of distractors score as high.

    A loss would have 32 ahead on the first two shelves; with none there, the rest are skipped.
    """
    ahead = 0
    for count, shelf in enumerate(shelves, 1):
        ahead += int(np.sum(likeness(shelf, sketch) >= own))
        if ahead >= shortlist_size(MILLION) or (count == 2 and not ahead):
            break
    return ahead >= shortlist_size(MILLION)


def misses() -> None:
    """Each eye's first usable image is enrolled, and each later one searches on its own."""
    pipeline, textures = MODEL.pipeline, {}
    for data in real_sets():
        textures[data.name] = {
            photo: raw.corrected(pipeline.recipe.sheet)
            for photo, raw in Captures.of(pipeline, data.photos).textures.items()
        }
    references = {
        n: {p: pipeline.reference(t, "left") for p, t in own.items()} for n, own in textures.items()
    }
    threshold = MODEL.threshold(1e-3 / MILLION)
    row("Set", "Matches of the exhaustive search", "Lost by the staged one")
    for name, own in textures.items():
        others = [t for n, each in references.items() if n != name for t in each.values()]
        real = np.frombuffer(b"".join(t.to_bytes() for t in others), others[0].record_type)
        shelves = [mosaics(real) for _ in range(MILLION // SHELF)]
        enrolled: dict[tuple[str, str], Bank] = {}
        found = []
        for photo, texture in own.items():
            if (eye := (photo.subject, photo.unit)) not in enrolled:
                enrolled[eye] = Bank.of([references[name][photo]], pipeline.scorers)
                continue
            probe = pipeline.probe(texture, "left")
            if MODEL.pair_evidence([probe], "left", enrolled[eye]).item() >= threshold:
                sketch = SKETCHER.probe(probe)
                rough = likeness(SKETCHER.bank(enrolled[eye]), sketch)
                found.append(is_lost(sketch, rough.item(), shelves))
        row(name, f"{len(found):,}", sum(found))


if __name__ == "__main__":
    speed("unmasked, 6,400 bits, 17 rotations", UNMASKED, MILLION)
    speed("the default recipe", Recipe(), 2**19)
    if "--speed" not in sys.argv:
        misses()
