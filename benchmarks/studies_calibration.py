"""Whether models from `--model RECIPE.toml` and from `train` keep their false match rate.

Each row gives the worst observed rate over the real sets and the patterns of eyes, as a multiple of
the promised one: it should be at most 1. `--tuning` keeps to the images that may be tuned on.
"""

import sys
import time

import numpy as np
from real_sets import LAMP, TUNING, real_sets
from timing import report

from irisfuse import Dataset, Model, Recipe, open_model
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.samples import samples_of
from irisfuse.study.training.impostors import by_pattern, two_eye_pairs
from irisfuse.study.training.train import train

FMRS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
PAPER = {"masks": False, "max_shift": 8, "shift_step": 1, "scale": "agreement"}
RECIPES = {
    "default": {},
    "gabor": {"encoders": ["gabor"]},
    "ko": {"encoders": ["ko"]},
    "masek and ma": {"encoders": ["masek", "ma"], "max_shift": 16},
    "masek, plain distance": {"encoders": ["masek"], "scale": "agreement"},
    "masek, no masks": {"encoders": ["masek"], "sheet": {"brightness": "blocks"}, **PAPER},
    "ko, no masks": {"encoders": ["ko"], "sheet": {"brightness": "blocks"}, **PAPER},
}
TRAINED = {
    "default": {},
    "plr": {"score_fuser": "plr"},
    "selective bits": {"encoders": ["masek", "ma"], "template_fuser": "selective-bits"},
}


def judge(job: str, model: Model, sets: dict[str, tuple[Dataset, Captures]]) -> None:
    """Prints the worst ratio of the observed to the promised rate."""
    worst, refused = (0.0, "", ""), []
    for name, (data, captures) in sets.items():
        pairs = two_eye_pairs(model.pipeline, captures, samples_of(data.photos))
        genuine = pairs.where(pairs.genuine).labelled()
        passed = model.evidence(genuine.scores, genuine.quality) >= model.threshold()
        refused.append(f"{1 - passed.mean():.1%}")
        for units, rows in by_pattern(pairs).items():
            if len(rows.scores) and units in model.calibration:
                evidence = model.evidence(rows.scores, rows.quality)
                for fmr in FMRS:
                    matches = int(np.sum(evidence >= -np.log10(fmr)))
                    seen = f"{matches:,} of {len(evidence):,}, {name} {'+'.join(units)}"
                    worst = max(worst, (matches / len(evidence) / fmr, seen, f"promised {fmr:g}"))
    report(f"{job}; FNMR at 1e-6 by set {', '.join(refused)}", worst[1], worst[2], worst[0])


def main() -> None:
    """Segments each set once, and tries every model on it."""
    sets = {}
    for data in real_sets(tuning="--tuning" in sys.argv):
        sets[data.name] = data, Captures.of(open_model().pipeline, data.photos)
    for name, settings in RECIPES.items() if sets else ():
        start = time.process_time()
        model = open_model(Recipe.parse(settings, name))
        judge(f"{name}: rendered eyes, {time.process_time() - start:.1f} s", model, sets)
    if lamp := sets.pop(LAMP, None):
        training = lamp[0].where(TUNING[LAMP])
        for name, settings in TRAINED.items():
            model = train(training, Recipe.parse(settings, name)).model
            judge(f"{name}: trained on Lamp 001-030, other cameras", model, sets)


if __name__ == "__main__":
    main()
