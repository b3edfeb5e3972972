"""How densely a trajectory samples k-space. A cell is one sample of the image's Cartesian k-space: 1/FOV a side."""

import math
from collections.abc import Sequence

import numpy as np

from engine.models.noncartesian import nufft

ROUNDS = 8  # of the density compensation
REACH = 8  # cells over which the local density is averaged


def point_spread(points: np.ndarray, mask: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """t(d) = sum_k mask(k) exp(2 pi i k . d) / (H W), for the shifts d from -side to side - 1 along each axis.

    In double precision, since its spectrum spans many decades.
    """
    height, width = shape
    return nufft.adjoint(mask.astype(complex), points, (2 * height, 2 * width)) * 2 / math.sqrt(height * width)


def sample_areas(points: np.ndarray, mask: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Density compensation: the cells that each sample stands for, and 0 outside `mask`.

    By the iteration w <- w / (K * w) of Pipe and Menon (1999). K is about one cell wide, so no sample claims a gap
    that is wider: where spokes lie far apart, that gives fewer streaks than a ramp.
    """
    areas = mask.astype(np.float32)
    for _ in range(ROUNDS):
        areas = np.divide(areas, _smoothed(areas, points, shape), out=np.zeros_like(areas), where=mask)
    return areas


def sparseness(points: np.ndarray, mask: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Cells for each sample in its neighbourhood, gaps included, and 0 outside `mask`."""
    field = [math.ceil(side / REACH) for side in shape]
    density = _smoothed(mask.astype(np.float32), points, field) * math.prod(field) / math.prod(shape)
    return np.divide(1, density, out=np.zeros_like(density), where=mask)


def _smoothed(weights: np.ndarray, points: np.ndarray, field: Sequence[int]) -> np.ndarray:
    """K * w at each point, with K = sinc^2, the transform of a triangle. It is 1 for ones on that field's grid."""
    rows, columns = (1 - np.abs(np.arange(-side, side, dtype=np.float32)) / side for side in field)
    window = np.outer(rows, columns)
    spread = window * nufft.adjoint(weights, points, window.shape)
    return 4 * nufft.forward(spread, points).real  # the doubled field halves each transform
