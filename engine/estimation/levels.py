"""The smallest difference of brightness that can be evidence of a flaw."""

import numpy as np

from engine.problem import thinned

FAINTEST = 0.02  # of the image's range
FEWEST_LEVELS = 4.5  # of a quantised image: rounding and single photons are no flaws


def faintest_step(image: np.ndarray) -> float:
    levels = np.unique(image[thinned(image.shape)])
    if len(levels) < 2:
        return np.inf
    return float(max(FAINTEST * (levels[-1] - levels[0]), FEWEST_LEVELS * np.diff(levels).min()))
