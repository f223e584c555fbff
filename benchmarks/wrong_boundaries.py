"""How often a rendered eye is enrolled with a wrong boundary: dark, sideways, small or nearly shut.

A boundary is wrong if it lies, on average, more than 15% of the iris's radius from the true one.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from timing import row

import irisfuse
from irisfuse import Scene

EYES = 200
FIRST = 10**7  # far from the eyes that the networks were trained on

CONDITIONS: dict[str, Callable[[np.random.Generator], dict[str, Any]]] = {
    "Near-infrared": lambda rng: {},
    "Dark iris": lambda rng: {"pigment": rng.uniform(0.6, 0.9)},
    "Dark, looking 20 to 35 degrees aside": lambda rng: {
        "pigment": rng.uniform(0.6, 0.9),
        "gaze": (rng.choice([-1, 1]) * rng.uniform(20, 35), 0),
    },
    "Dark, 40 to 80 pixels wide": lambda rng: {
        "pigment": rng.uniform(0.6, 0.9),
        "radius": rng.uniform(20, 40),
    },
    "Nearly shut": lambda rng: {"upper_lid": rng.uniform(-0.1, 0.25), "lashes": 0.8},
}


def outcome(eye: int, condition: str, model: irisfuse.Model) -> str:
    """What becomes of one eye."""
    rng = np.random.default_rng(eye)
    drawn = irisfuse.render_eye(eye, replace(Scene.random(rng, 0.5), **CONDITIONS[condition](rng)))
    try:
        found = irisfuse.inspect(drawn.image, model=model)
    except irisfuse.UnusableImageError:
        return "Refused"
    ours, true = found.segmentation, drawn.truth
    misses = [
        np.hypot(*(own.resampled(64) - other.resampled(64)).T).mean() / true.limbus.radius
        for own, other in ((ours.pupil, true.pupil), (ours.limbus, true.limbus))
    ]
    if max(misses) <= 0.15:
        return "Right"
    return "Wrong, not enrolled" if found.enrolment_refusal else "Wrong and enrolled"


def main(model: irisfuse.Model) -> None:
    """Prints the table."""
    outcomes = ["Right", "Refused", "Wrong, not enrolled", "Wrong and enrolled"]
    row(f"Of {EYES} eyes", *outcomes)
    for condition in CONDITIONS:
        counts = Counter(outcome(FIRST + eye, condition, model) for eye in range(EYES))
        row(condition, *(counts[name] for name in outcomes))


if __name__ == "__main__":
    main(irisfuse.open_model())
