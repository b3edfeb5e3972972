"""Which pixels of a photograph the sensor clipped, and what is still known about them."""

import numpy as np
from scipy.ndimage import label, maximum_filter, uniform_filter

from engine.problem import CLIPPED_FROM, BlurProblem

GLARE_FROM = 0.85  # of the ceiling: a camera rounds off from about here
RIM = 3  # pixels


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
    areas, count = label(brightness >= GLARE_FROM)
    is_solid = uniform_filter((brightness >= CLIPPED_FROM).astype(np.float32), 3) > 0.4  # not a speck of noise
    sizes = np.bincount(areas.ravel())
    is_lamp = np.bincount(areas[is_solid], minlength=count + 1) > 0.05 * sizes
    is_lamp &= sizes <= max(*problem.kernel.shape, 16) ** 2  # unlike a sky or a white page
    is_lamp[0] = False
    lamps = maximum_filter(is_lamp[areas], 2 * RIM + 1)
    lamps = np.broadcast_to(lamps.T, clipped.T.shape).T
    return clipped & ~lamps, lamps
