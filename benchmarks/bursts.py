"""Bursts: what to enrol of one, refusals and false matches with them, and the speed of video.

Run `python benchmarks/bursts.py [tuning] [held-out] [video]`. The first two need CASIA-Iris-Lamp.
"""

import resource
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from real_sets import LAMP, TUNING, real_images

from irisfuse import Gallery, Scene, UnusableImageError, open_dataset, open_model, render_eye
from irisfuse.core.matching.bank import Bank
from irisfuse.core.quality.enrolment_limits import complaint, measures
from irisfuse.core.template import Part, Template
from irisfuse.core.values import IrisCode
from irisfuse.datasets import Photo
from irisfuse.gallery.capture.choosing import BEST_FRAMES, Merit, merit_of
from irisfuse.gallery.verification import cost_of_try

BURST = 5
MODEL = open_model()
THRESHOLD = MODEL.threshold()


def encoded(photo: Photo) -> tuple[Merit, Template] | None:
    """The image's merit and probe, or None if it is unusable."""
    try:
        capture = MODEL.pipeline.capture(photo.file)
    except UnusableImageError:
        return None
    values = measures(capture)
    return merit_of(values, complaint(values)), MODEL.pipeline.probe(capture.texture, "left")


def merged(probes: list[Template]) -> Template:
    """One template by a vote of the frames, each turned to fit the first. A tie is masked."""
    parts = {}
    for name, first in probes[0].upright().parts.items():
        anchor, votes = first.unpack(), 0
        for probe in probes:
            code = probe.parts[name].unpack()
            signs = np.where(code.bits, 1, -1) * code.mask
            votes += signs[(signs @ (np.where(anchor.bits, 1, -1) * anchor.mask)[0]).argmax()]
        redundancy = np.mean([probe.parts[name].redundancy for probe in probes])
        parts[name] = Part.pack(IrisCode(votes[None] > 0, votes[None] != 0), redundancy)
    return Template(parts)


def evidence(probes: list[Template], references: list[Template]) -> np.ndarray:
    """(probes, references): the evidence of each pair."""
    return MODEL.pair_evidence(probes, "left", Bank.of(references, MODEL.pipeline.scorers))


def rates(tuning: bool) -> None:
    """Refusals and false matches on the tuning split, or on the other subjects' eyes."""
    if not (folder := real_images(LAMP)):
        return
    eyes = defaultdict(list)
    for photo in open_dataset(folder).where(lambda photo: TUNING[LAMP](photo) == tuning).photos:
        eyes[photo.subject, photo.unit].append(encoded(photo))
    frames = [frame for own in eyes.values() for frame in own]
    owner = np.repeat(np.arange(len(eyes)), [len(own) for own in eyes.values()])
    usable = np.flatnonzero([frame is not None for frame in frames])
    probes = [frames[at][1] for at in usable]
    pairs = np.zeros((len(frames), len(frames)))  # an unusable probe is a refusal
    pairs[np.ix_(usable, usable)] = evidence(probes, probes)
    good = np.array([frame is not None and frame[0][0] for frame in frames])
    bursts = [
        own[start : start + BURST]
        for own in (np.flatnonzero(owner == eye) for eye in range(len(eyes)))
        for start in range(0, len(own) - BURST + 1, BURST)
    ]
    print(f"{len(eyes)} eyes, {len(frames)} images, {len(bursts)} bursts of {BURST}")

    print("Enrolled of a burst, against single images")
    kept = [[at for at in burst if good[at]] for burst in bursts]
    ranked = [sorted(own, key=lambda at: frames[at][0], reverse=True) for own in kept if own]
    ways = {"first good": np.array([pairs[:, min(own)] for own in ranked])}
    for count in (1, 2, 3, 5):
        best = [pairs[:, own[:count]].max(1) - np.log10(len(own[:count])) for own in ranked]
        ways[f"best {count}"] = np.array(best)
    for count in (3, 5):
        ways[f"{count} merged"] = scores = np.zeros((len(ranked), len(frames)))
        templates = [merged([frames[at][1] for at in own[:count]]) for own in ranked]
        scores[:, usable] = evidence(probes, templates).T
    same = np.array([owner == owner[own[0]] for own in ranked])
    enrolled = [burst for burst, own in zip(bursts, kept, strict=True) if own]
    genuine = same & ~np.array([np.isin(np.arange(len(frames)), burst) for burst in enrolled])
    for way, scores in ways.items():
        tail = ", ".join(f"{np.mean(scores[~same] >= at) * 10**at:.2f}" for at in (2, 3, 4))
        print(
            f"  {way}: {np.sum(scores[genuine] < THRESHOLD)} of {genuine.sum()} refused; lowest "
            f"1% below {np.quantile(scores[genuine], 0.01):.1f}; false matches at 1e-2, "
            f"1e-3 and 1e-4, as shares of the rate: {tail}"
        )

    print("Shown against one enrolled image, or the best of another burst")
    costs = np.array([cost_of_try(number) for number in range(1, 101)])
    refused = defaultdict(list)
    for burst in bursts:
        references = good & (owner == owner[burst[0]]) & ~np.isin(np.arange(len(frames)), burst)
        tried = pairs[np.intersect1d(burst, usable)][:, references]
        refused["one image"] += list(pairs[burst][:, references].ravel())
        refused["a list"] += list(tried.max(0, initial=0) - np.log10(max(len(tried), 1)))
        refused["a stream"] += list((tried - costs[: len(tried), None]).max(0, initial=0))
        for own in (own[:BEST_FRAMES] for own in ranked):
            if owner[own[0]] == owner[burst[0]] and own[0] not in burst:
                best = pairs[np.intersect1d(burst, usable)][:, own].max(1) - np.log10(len(own))
                refused["a stream, against a burst"] += [(best - costs[: len(best)]).max(initial=0)]
    for way, scores in refused.items():
        count = np.sum(np.array(scores) < THRESHOLD)
        print(f"  {way}: {count} of {len(scores)} refused ({count / len(scores):.2%})")

    print("Impostors' streams of other eyes' images, drawn at random")
    random = np.random.default_rng(0)
    for length in (5, 20, 100):
        best = []
        for reference in np.flatnonzero(good):
            strangers = pairs[usable[owner[usable] != owner[reference]], reference]
            streams = random.permutation(strangers)[: len(strangers) // length * length]
            best += list((streams.reshape(-1, length) - costs[:length]).max(1))
        counts = {f"1e-{at}": int(np.sum(np.array(best) >= at)) for at in (2, 3, 4, 6)}
        print(f"  {length} frames: false matches of {len(best)}: {counts}")


def video() -> None:
    """A stranger's video is read to its end, and every frame is compared."""
    scenes = [Scene(size=(640, 480), radius=110, seed=seed) for seed in range(5)]
    images = [render_eye(2, scene).image for scene in scenes]
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder, "gallery.db"))
        gallery.enroll("owner", render_eye(1, scenes[0]).image)
        gallery.verify("owner", images[0])
        for length in (100, 600, 1800):
            path = Path(folder, f"{length}.mp4")
            writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
            for at in range(length):
                writer.write(np.dstack([np.roll(images[at * 5 // length], at % 20, 1)] * 3))
            writer.release()
            for name, subject in (("verify", ["owner"]), ("identify", []), ("enroll", ["new"])):
                start, cpu = time.perf_counter(), time.process_time()
                getattr(gallery, name)(*subject, path)
                print(
                    f"{name}, {length} frames: {length / (time.perf_counter() - start):.0f} a "
                    f"second, {length / (time.process_time() - cpu):.0f} a CPU second; peak "
                    f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB"
                )
            gallery.remove("new")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["tuning", "held-out", "video"]:
        video() if part == "video" else rates({"tuning": True, "held-out": False}[part])
