"""The random iris pattern that gives each rendered eye its identity."""

from functools import lru_cache

import numpy as np

from irisfuse.core.values import Array
from irisfuse.datasets.rendered.canvas import ramp, ridge

ROWS, COLUMNS = 48, 384


@lru_cache(maxsize=16)
def iris_pattern(identity: int) -> Array:
    """Make the iris pattern of one identity, as relative brightness of unit variance.

    The shape is (ROWS, COLUMNS). Rows run outwards from the pupil, and columns run once around.
    """
    rng = np.random.default_rng([identity, 0x1215])
    outward = np.linspace(0, 1, ROWS, dtype=np.float32)[:, None]

    def grain(around: float, across: float) -> Array:
        """Make noise that wraps around the iris, with about these numbers of cycles each way."""
        kept = min(int(2 * around) + 2, COLUMNS // 2)
        spectrum = rng.standard_normal((ROWS, 2 * kept), dtype=np.float32).view(np.complex64)
        spectrum *= ridge(np.arange(kept, dtype=np.float32), around)
        spectrum *= ridge(np.fft.fftfreq(ROWS, 1 / ROWS).astype(np.float32), across)[:, None]
        field: Array = np.fft.irfft2(spectrum, (ROWS, COLUMNS))
        return field / float(field.std())

    blotches, stroma, fibres = grain(10, 3), grain(32, 7), grain(110, 3)
    collarette = outward - rng.uniform(0.2, 0.45) - 0.04 * blotches[0] - 0.03 * stroma[0]
    crypts = ramp(grain(50, 9) - rng.uniform(1, 2), 0.5) * (0.3 + ridge(collarette, 0.25))
    furrows = ramp(grain(5, 16) - 1.3, 0.6) * ramp(outward - 0.6, 0.15)
    pattern = (
        rng.uniform(0.3, 0.7) * blotches
        + rng.uniform(0.7, 1.1) * stroma
        + rng.uniform(0.2, 1.0) * fibres * (1.2 - outward)
        - rng.uniform(1, 5) * crypts
        - rng.uniform(0, 2) * furrows
    ) * (1 - rng.uniform(0, 0.7) * outward)
    pattern += rng.uniform(-1, 1.5) * ramp(collarette, 0.05)
    return np.asarray((pattern - pattern.mean()) / pattern.std(), np.float32)
