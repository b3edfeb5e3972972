"""Keeps an estimated kernel clean, centred, and no larger than it needs to be."""

import math

import numpy as np
from scipy import ndimage

from engine.models.blur.kernels import NO_BLUR

WIDER = 1.7  # the factor in spread from which two kernels tell of different blurs


def tidied(kernel: np.ndarray, faint: float, island: float = 0.0) -> np.ndarray:
    """Without values under `faint` of the peak, and without specks that hold less than `island` of the light."""
    if not kernel.max() > 0:
        return framed(NO_BLUR, len(kernel) // 2)
    kept = np.where(kernel >= faint * kernel.max(), kernel, 0)
    labels, _ = ndimage.label(kept > 0, np.ones((3, 3)))
    light = np.bincount(labels.ravel(), kept.ravel())
    kept[light[labels] < min(island * kept.sum(), light.max())] = 0
    return kept / kept.sum()


def reach_of(kernel: np.ndarray) -> int:
    """How far its light lies from its centre of mass, along either axis."""
    return int(np.abs(np.argwhere(kernel > 0) - _centre(kernel)).max())


def framed(kernel: np.ndarray, reach: int) -> np.ndarray:
    """In a square that reaches so far from the centre of mass. A kernel that is centred moves nothing."""
    top, left = _centre(kernel)
    cut = np.pad(kernel, reach)[top : top + 2 * reach + 1, left : left + 2 * reach + 1]
    return cut / cut.sum() if cut.any() else np.pad(NO_BLUR, reach)


def trimmed(kernel: np.ndarray) -> np.ndarray:
    """Centred, and without empty rows and columns around it."""
    square = framed(kernel, reach_of(kernel))
    down, across = np.abs(np.argwhere(square > 0) - len(square) // 2).max(0)
    middle = len(square) // 2
    return square[middle - down : middle + down + 1, middle - across : middle + across + 1]


def resized(kernel: np.ndarray, factor: float) -> np.ndarray:
    """A square kernel as it is in an image that is larger by `factor`."""
    if factor < 1:
        kernel = ndimage.gaussian_filter(np.pad(kernel, math.ceil(1 / factor)), 0.4 / factor, mode="constant")
    reach = math.ceil((len(kernel) // 2 + 1) * factor)
    places = np.arange(-reach, reach + 1) / factor + len(kernel) // 2
    large = ndimage.map_coordinates(kernel, np.meshgrid(places, places, indexing="ij"), order=1, mode="grid-constant")
    return large / large.sum()


def extent_of(kernel: np.ndarray) -> int:
    """The longer side of the box around its light."""
    return int(np.ptp(np.argwhere(kernel > 0), axis=0).max()) + 1


def covariance_of(kernel: np.ndarray) -> np.ndarray:
    """Of where its light falls, down and across."""
    places = np.indices(kernel.shape).reshape(2, -1)
    return np.cov(places, aweights=kernel.ravel().clip(0), ddof=0)


def spread_of(kernel: np.ndarray) -> float:
    """The deviation of the round Gaussian whose light lies as far out."""
    return math.sqrt(max(np.trace(covariance_of(kernel)), 0) / 2)


def _centre(kernel: np.ndarray) -> np.ndarray:
    return np.round(ndimage.center_of_mass(kernel)).astype(int)
