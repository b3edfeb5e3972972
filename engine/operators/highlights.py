"""Which pixels of a photograph the sensor clipped, and what is still known about them."""

import numpy as np
from scipy.ndimage import maximum_filter, uniform_filter

from engine.problem import BlurProblem

CLIPPED_FROM = 0.98  # of the ceiling: compression leaves ripples on a clipped plateau
SURROUNDINGS, RIM = 25, 4  # pixels


def highlights(problem: BlurProblem) -> tuple[np.ndarray, np.ndarray]:
    """Two masks shaped like the measurement: values that say only "at least this bright", and values to leave out.

    A lamp or a glint is so much brighter than its surroundings that the least error in the kernel, or the camera's
    own rounding off, rings across the image if its streak is fitted. So it is left out, with a rim.
    """
    ceiling = problem.ceiling()
    clipped = problem.measured >= CLIPPED_FROM * ceiling
    if not clipped.any():
        return clipped, clipped
    brightness = np.atleast_3d(problem.measured).max(-1) / np.float32(ceiling)
    bright = (brightness >= CLIPPED_FROM).astype(np.float32)
    is_solid = uniform_filter(bright, 3) > 0.4  # not a speck of noise
    is_small = (uniform_filter(bright, SURROUNDINGS) < 0.35) & (uniform_filter(brightness, SURROUNDINGS) < 0.8)
    lamps = maximum_filter(is_solid & is_small, 2 * RIM + 1)
    lamps = np.broadcast_to(lamps.T, clipped.T.shape).T
    return clipped & ~lamps, lamps
