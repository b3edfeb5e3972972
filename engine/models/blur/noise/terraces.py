"""Rounding turns a faint, smooth picture without noise into terraces, whose steps every criterion takes for detail."""

import numpy as np

# The share of equal neighbours, and the bias there: the further apart its steps lie, the more of them a kernel passes.
LEVEL_SHARES, BIASES = (0.7, 0.92), (1.3, 2.6)
STEEP_SHARE = 0.03  # of the neighbours at most differ by more than one level; a drawing's edges do


def terrace_bias(image: np.ndarray, level: float) -> float:
    """By how many times its deviation the rounding does harm; 0 if it has left no terraces."""
    if not level:
        return 0.0
    steps = np.abs(np.concatenate([np.diff(image, axis=axis).ravel() for axis in (0, 1)])) / level
    if np.mean(steps > 1.5) > STEEP_SHARE:
        return 0.0
    return float(np.interp(np.mean(steps < 0.5), LEVEL_SHARES, BIASES, left=0))
