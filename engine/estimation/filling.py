"""Smooth stand-ins for missing values."""

import numpy as np
from scipy import ndimage


def filled(image: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Each missing value is the mean of its known neighbours; deeper in a gap, that of the image at half the size."""
    if image.ndim == 3:
        return np.dstack([filled(image[..., channel], missing[..., channel]) for channel in range(image.shape[2])])
    if missing.all() or not missing.any():
        return image
    rows, columns = np.nonzero(missing)
    values, known = np.pad(np.where(missing, 0, image), 1), np.pad(~missing, 1)
    neighbours = [(rows + down, columns + across) for down, across in ((0, 1), (2, 1), (1, 0), (1, 2))]
    total, count = (sum(plane[place].astype(float) for place in neighbours) for plane in (values, known))
    stand_ins = total / np.maximum(count, 1)
    if np.any(deep := count == 0):
        total, count = _halved(values[1:-1, 1:-1]), _halved(~missing)
        coarse = filled(total / np.maximum(count, 1), count == 0)
        places = (np.array([rows[deep], columns[deep]]) - 0.5) / 2
        stand_ins[deep] = ndimage.map_coordinates(coarse, places, order=1, mode="nearest")
    image = image.copy()
    image[rows, columns] = stand_ins
    return image


def _halved(plane: np.ndarray) -> np.ndarray:
    """The sums of 2x2 pixels."""
    even = np.pad(plane, [(0, side % 2) for side in plane.shape])
    return even.reshape(len(even) // 2, 2, -1, 2).sum((1, 3), dtype=float)
