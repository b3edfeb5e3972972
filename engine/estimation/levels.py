"""The smallest difference of brightness that can be evidence of a flaw."""

import numpy as np

FAINTEST = 0.02  # of the image's range
FEWEST_LEVELS = 4.5  # of a quantised image: rounding and single photons are no flaws
SAMPLED_SIDE = 512


def faintest_step(image: np.ndarray) -> float:
    levels = np.unique(image[:: image.shape[0] // SAMPLED_SIDE + 1, :: image.shape[1] // SAMPLED_SIDE + 1])
    if len(levels) < 2:
        return np.inf
    return float(max(FAINTEST * (levels[-1] - levels[0]), FEWEST_LEVELS * np.diff(levels).min()))
