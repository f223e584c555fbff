"""Fits the default model's calibration on the tuning split of the real sets in $IRISFUSE_DATA."""

import json
import os
from pathlib import Path

import irisfuse
from irisfuse.core.fusion import Fusion
from irisfuse.core.model_file import model_header
from irisfuse.study.impostors import calibration_of, impostor_rows

MARGIN = 1.1
"""Evidence is divided by this, for cameras and conditions that the tuning split doesn't show."""
TUNING = {
    "CASIA-Iris-Interval": lambda photo: photo.unit == "left",
    "CASIA-Iris-Lamp": lambda photo: int(photo.subject) <= 30,
    "MMU1": lambda photo: int(photo.subject) <= 15,
    "CASIA-Iris-Thousand": lambda photo: True,
}


def main() -> None:
    """Rewrites core/default_model.json from the default recipe."""
    recipe, root = irisfuse.Recipe(), Path(os.environ["IRISFUSE_DATA"])
    pipeline = irisfuse.Pipeline.of(recipe)
    fusion = Fusion(recipe.score_fuser.build(irisfuse.ScoreFuser))
    groups = [
        impostor_rows(pipeline, irisfuse.open_dataset(root / name).where(keep))
        for name, keep in TUNING.items()
    ]
    # The pipeline treats both eyes alike, so each eye's tail is the worse of the two.
    for group in list(groups):
        groups.append({**group, ("left",): group["right",], ("right",): group["left",]})
    model = irisfuse.Model(pipeline, fusion, calibration_of(fusion, groups, MARGIN))
    header = json.loads(json.dumps(model_header(model)), parse_float=lambda x: round(float(x), 4))
    file = Path(__file__).parents[1] / "core" / "default_model.json"
    file.write_text(json.dumps(header, indent=1) + "\n")


if __name__ == "__main__":
    main()
