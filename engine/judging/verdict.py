"""Whether a result worked at all, from the data alone."""

import numpy as np

from engine.problem import thinned

NO_BETTER, WORSE = 1.0, 1.2  # the pick's held-out error over that of the untouched measurement
CHANGED = 3  # noise deviations: a result that differs less from the first image claims nothing, and may tie
OVERSHOOT = 0.5  # of the first image's range, on its dark side; points of light may rightly rise far above it
DEEPEST = 4  # times that range, under data that have an offset
WILD_SHARE = 0.02  # of the pixels


def verdict(
    image: np.ndarray, first_image: np.ndarray, sigma: float, hidden_ratio: float | None, likely_cause: str
) -> str:
    """A plain sentence if the result did not work, and otherwise nothing."""
    sparse = thinned(image.shape)
    after, before = (np.abs(each[sparse]) if np.iscomplexobj(each) else each[sparse] for each in (image, first_image))
    low, high = float(before.min()), float(before.max())
    reach = OVERSHOOT * (high - low)
    # Sharpened print may fall well below the data, but not far below zero.
    floor = max(min(low, 0), low - DEEPEST * (high - low))
    too_dark = np.mean(after < floor - reach)
    too_strong = np.abs(after).mean() > 2 * np.abs(before).mean() + reach
    if reach > 0 and (too_dark > WILD_SHARE or too_strong):
        return f"The result runs far outside the range of the data, so it did not work. {likely_cause}"
    has_changed = np.sqrt(np.mean((after - before) ** 2)) > CHANGED * sigma
    if hidden_ratio is not None and hidden_ratio >= (NO_BETTER if has_changed else WORSE):
        return f"The result predicts hidden data no better than the untouched measurement does. {likely_cause}"
    return ""
