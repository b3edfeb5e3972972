"""A sign that alternates from one row or column of k-space to the next, which moves the image by half its field.

Both readings explain every sample equally well. They differ only in where the field ends: there the image is empty or
has a seam, while anywhere else it runs on.
"""

import numpy as np

SIGNS = {"steady": (), "rows": (0,), "columns": (1,), "both": (0, 1)}  # the axes along which they alternate
CLEARLY = 1.3  # how much better an end the middle must make than the border does
OCCUPIED = 0.2  # of the brightest line: a border that is darker cuts nothing in two
FLOOR = 0.1  # of the mean step or brightness: differences below it are no evidence
SHORTEST = 16  # lines: with fewer, the border and the middle are each other's surroundings
MOST_ALONG = 1025  # pixels of each line that are looked at
BESIDE = np.array([-4, -3, -2, 2, 3, 4])  # the lines whose steps a seam is compared with


def split_axes(coils: np.ndarray) -> tuple[int, ...]:
    """The axes along which the coils' images, (coils, H, W), have their ends in the middle."""
    peak, views = np.abs(coils).max(), (np.moveaxis(coils, 1 + axis, 1) for axis in (0, 1))
    sampled = (view[..., :: view.shape[-1] // MOST_ALONG + 1] / peak for view in views)
    return tuple(axis for axis, lines in enumerate(sampled) if lines.shape[1] >= SHORTEST and _is_split(lines))


def alternated(kspace: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    rows, columns = (
        np.where((np.arange(side) - side // 2) % 2 * (axis in axes), -1, 1).astype(np.int8)
        for axis, side in enumerate(kspace.shape[-2:])
    )
    return kspace * np.outer(rows, columns) if axes else kspace


def _is_split(coils: np.ndarray) -> bool:
    lines = np.linalg.norm(coils, axis=0)
    side, brightness = len(lines), lines.mean(axis=1)
    # A seam shows in the magnitude, and in the complex values even where both ends are equally bright.
    in_magnitude = np.abs(lines - np.roll(lines, 1, axis=0)).mean(axis=1)
    in_value = sum((np.abs(coil - np.roll(coil, 1, axis=0)) ** 2).mean(axis=1) for coil in coils)
    steps = np.sqrt(in_magnitude * in_value) + 1e-9
    steps += FLOOR * steps.mean()
    width = np.arange(max(side // 32, 1))

    def darker_side(cut: int) -> float:
        return float(min(brightness[cut + width].mean(), brightness[cut - 1 - width].mean()))

    def fitness(cut: int) -> float:
        """As an end of the field: the step across a cut, over those beside it and over the brightness there."""
        seam = max(steps[cut] / steps[(cut + BESIDE) % side].mean(), 1)  # to lack one is no evidence
        return float(seam / (darker_side(cut) + FLOOR * brightness.mean()))

    middle = max(fitness(side // 2), fitness((side + 1) // 2))
    return darker_side(0) > OCCUPIED * brightness.max() and middle > CLEARLY * fitness(0)
