"""Fits the default model's calibration on the tuning split of the real sets in $IRISFUSE_DATA."""

import json
import runpy
from pathlib import Path

import irisfuse
from irisfuse.core.fusion import Fusion
from irisfuse.core.model_file import model_header
from irisfuse.study.training.impostors import calibration_of, impostor_rows

MARGIN = 1.1
"""Evidence is divided by this, for cameras and conditions that the tuning split doesn't show."""
RECIPE = irisfuse.Recipe(
    encoders=[irisfuse.Recipe().encoders[0].model_dump() | {"step": 4}, "learned"], shift_step=4
)
"""Both codes have a cell for every four columns, so one run of each encoder gives all rotations."""
ROOT = Path(__file__).parents[1]


def main() -> None:
    """Rewrites core/default_model.json from `RECIPE`."""
    pipeline = irisfuse.Pipeline.of(RECIPE)
    fusion = Fusion(RECIPE.score_fuser.build(irisfuse.ScoreFuser))
    real = runpy.run_path(str(ROOT / "benchmarks" / "real_sets.py"))
    sets = list(real["real_sets"](tuning=True))
    if len(sets) < len(real["TUNING"]):
        raise SystemExit("The calibration needs every one of the real sets.")
    people = [impostor_rows(pipeline, data) for data in sets]
    # The pipeline treats both eyes alike, so one eye's tail is measured on all of a set's eyes.
    eyes = [impostor_rows(pipeline, real["each_eye_a_subject"](data)) for data in sets]
    one, both = (
        calibration_of(fusion, eyes, MARGIN)["left",],
        calibration_of(fusion, people, MARGIN),
    )
    tails = {**both, ("left",): one, ("right",): one}
    model = irisfuse.Model(pipeline, fusion, tails)
    header = json.loads(json.dumps(model_header(model)), parse_float=lambda x: round(float(x), 4))
    (ROOT / "core" / "default_model.json").write_text(json.dumps(header, indent=1) + "\n")


if __name__ == "__main__":
    main()
