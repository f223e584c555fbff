"""The accuracy and the false match rate of `ko`, with its balanced bits and with the paper's.

A model is trained on Interval and run on Lamp, outside the tuning split. The FNMR is that of one
eye, at the threshold that gives an FMR of 1e-4 on Lamp. False matches are at the model's own rates.
"""

import numpy as np
from learned_fusers import rates, subset
from real_sets import INTERVAL, LAMP, TUNING, real_images
from timing import row

import irisfuse
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.samples import samples_of
from irisfuse.study.training.impostors import two_eye_pairs

CODES = {
    "The paper's": {"name": "ko", "balanced": False, "sector": 90},
    "Balanced, `sector = 90`": {"name": "ko", "sector": 90},
    "The default": {"name": "ko"},
    "`cell_columns = 4`": {"name": "ko", "cell_columns": 4},
}


def main() -> None:
    """Prints a row for each code."""
    interval, lamp = real_images(INTERVAL), real_images(LAMP)
    if not interval or not lamp:
        return
    training, test = subset(interval), subset(lamp).where(lambda photo: not TUNING[LAMP](photo))
    captures = Captures.of(irisfuse.open_model().pipeline, test.photos)
    row("Code", "FNMR at an FMR of 1e-4", "False matches at 1e-3", "At 1e-4")
    for name, encoder in CODES.items():
        model = irisfuse.train(training, irisfuse.Recipe.parse({"encoders": [encoder]}, name)).model
        pairs = two_eye_pairs(model.pipeline, captures, samples_of(test.photos))
        threshold = np.nanquantile(pairs.scores[~pairs.genuine], 1 - 1e-4)
        genuine = pairs.scores[pairs.genuine]
        fnmr = np.mean(genuine[~np.isnan(genuine)] <= threshold)
        row(name, f"{fnmr:.0%}", *rates(model, test, captures)[:2])


if __name__ == "__main__":
    main()
