"""The smallest differences of brightness: that an image holds, and that can be evidence of a flaw."""

import numpy as np

from engine.problem import thinned

FAINTEST = 0.02  # of the image's range
FEWEST_LEVELS = 4.5  # of a quantised image: rounding and single photons are no flaws


def faintest_step(image: np.ndarray) -> float:
    span = float(np.ptp(image[thinned(image.shape)]))
    return max(FAINTEST * span, FEWEST_LEVELS * finest_step(image)) if span else np.inf


def finest_step(image: np.ndarray) -> float:
    """Between two of its values; 0 if all are equal."""
    steps = np.diff(np.unique(image[thinned(image.shape)]))
    return float(steps.min()) if steps.size else 0.0
