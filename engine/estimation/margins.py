"""The constant margin that registering, rotating or padding an image leaves."""

import numpy as np
from scipy import ndimage, optimize

from engine.estimation.levels import faintest_step

FEWEST_RUNS = 8  # neighbouring rows that begin with the constant
PROFILE = 5  # pixels past the end of a run, over which the picture's rise is followed
INVISIBLE_TAIL = 0.05  # of a blurred edge's height: rounding or clipping may hide that much of its foot
ABRUPT = 0.75  # the least share of the rise that a margin's edge makes at once
SHARPEST_BLUR = 0.8  # a kernel whose own edges make this share at once can explain any margin
CONVEX_SHARE = 0.25  # of the runs that end on the convex hull of the picture; in a mere background few do
CLIPPED_SHARE = 0.5  # of the pixels past a run; clipping makes any edge abrupt
MOST_ROWS = 512  # that are looked at on each side


def find_margin(image: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Constant areas along the edges that end more abruptly than anything seen through the kernel could.

    `image` is (H, W, channels). Interpolation blends one more pixel with the constant, which then counts as margin too.
    """
    margin, faintest = np.zeros(image.shape[:2], bool), faintest_step(image)
    for turns in range(4):
        side, side_kernel = np.rot90(image, turns), np.rot90(kernel, turns)
        side = side[:: len(side) // MOST_ROWS + 1]
        values, counts = np.unique(side[:, 0], axis=0, return_counts=True)
        constant = values[counts.argmax()]
        width = _edge_width(side, constant, side_kernel.sum(0), faintest) if counts.max() >= FEWEST_RUNS else None
        if width is not None:
            area = along_edges((image == constant).all(-1))
            margin |= ndimage.binary_dilation(area) if width > 1 else area
    return margin


def along_edges(marked: np.ndarray) -> np.ndarray:
    """The marked areas that run along an edge of the image."""
    areas, count = ndimage.label(marked)
    edges = np.concatenate([areas[0], areas[-1], areas[:, 0], areas[:, -1]])
    is_long = np.bincount(edges, minlength=count + 1) >= FEWEST_RUNS
    is_long[0] = False
    return is_long[areas]


def _edge_width(image: np.ndarray, constant: np.ndarray, line_spread: np.ndarray, faintest: float) -> int | None:
    """In how many pixels, 1 or 2, the rows that begin with `constant` rise to the picture. None if blur explains it."""
    is_constant = (image == constant).all(-1)
    lengths = is_constant.argmin(1)
    has_run = (lengths > 0) & (lengths <= image.shape[1] - PROFILE)
    if has_run.sum() < FEWEST_RUNS:
        return None
    rows = np.flatnonzero(~is_constant.all(1))
    on_hull = np.zeros_like(has_run)
    on_hull[rows] = lengths[rows] <= _convex_minorant(rows, lengths[rows]) + 1
    rows = np.flatnonzero(ndimage.binary_opening(has_run & on_hull, np.ones(FEWEST_RUNS)))[:, None]
    if len(rows) < CONVEX_SHARE * has_run.sum():
        return None
    beyond = image[rows, lengths[rows] + np.arange(PROFILE)]
    profile = np.abs(beyond - constant).mean((0, 2))
    if profile[-1] < faintest or np.mean(beyond == image.max()) > CLIPPED_SHARE:
        return None
    steps = np.abs(np.diff(profile, prepend=0))
    for width in (1, 2):
        possible = _steepest_share(line_spread, width)
        if possible < SHARPEST_BLUR and steps[:width].sum() > max(ABRUPT, (1 + possible) / 2) * steps.sum():
            return width
    return None


def _convex_minorant(places: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The highest convex curve under the points. Its slopes are the isotonic regression of theirs."""
    gaps = np.diff(places)
    slopes = optimize.isotonic_regression(np.diff(heights) / gaps, weights=gaps).x
    return heights[0] + np.cumsum([0, *(slopes * gaps)])


def _steepest_share(line_spread: np.ndarray, width: int) -> float:
    """The largest share of its rise over `PROFILE` pixels that a blurred edge makes in its first `width`."""
    edge = np.cumsum(np.pad(np.abs(line_spread), (1, PROFILE)))
    feet = np.flatnonzero((edge < INVISIBLE_TAIL * edge[-1])[:-1] & (np.diff(edge) > 0))
    return float(((edge[feet + width] - edge[feet]) / (edge[feet + PROFILE] - edge[feet])).max())
