"""Hot and dead pixels: values that no scene could give through the kernel.

A stiff Tikhonov fit leaves the residual r = G y, with G = P / (|H|^2 + P), at the cost y'G y. Freeing one measured
pixel lowers that cost by r^2 / G_00, and adding one point of light k to the scene by (k'r)^2 / k'G k. A pixel is an
outlier if its residual stands out, and if no point of light explains that as well: so stars and fine print stay.
"""

from functools import lru_cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from engine.estimation.levels import faintest_step
from engine.operators.fourier import frequencies, response

STIFFNESS = 0.01  # P = STIFFNESS |gradient|^2
GLOBAL_MEDIANS, LOCAL_MEDIANS = 9, 5  # a residual stands out above so many of each, summed; 9 medians are 6 sigma
LOCAL_SIDE = 7
# By which a flawed pixel must explain the residual better than a point of light: alone, or beside others like it,
# which may be a thin line of such points.
LONE_ADVANTAGE, CLUSTER_ADVANTAGE = 1.1, 1.5
LARGEST_CLUSTER = 3  # alike pixels among 3x3, as in a dead column; a corner has four
BRIGHT_SHARE, MOST_OFFSETS = 0.1, 256  # the parts of the kernel through which a point may have lit a pixel
ROUNDS = 3  # a flaw hides its neighbours until it is mended
FEWEST_STUCK, MOST_STUCK = 4, 0.05  # pixels; and a share of all
LONE_SHARE, OTHERS_SHARE = 0.5, 0.2
GLOW = 0.02  # of a pixel's height: light that it shares with its neighbours came through the optics
DISTANCES = np.hypot(*np.mgrid[-2:3, -2:3]).ravel()
NEIGHBOURS = np.arange(9).reshape(3, 3) != 4
TILE, HALO = 464, 24


def find_outliers(plane: np.ndarray, kernel: np.ndarray, clipped: np.ndarray) -> np.ndarray:
    """For one channel. Clipping bends the image too, so nothing in or beside a `clipped` area is an outlier."""
    outliers = np.zeros(plane.shape, bool)
    black, spread = plane.min(), np.ptp(plane) or 1
    faintest = faintest_step(plane) / spread
    brightest = np.argsort(kernel, axis=None)[-MOST_OFFSETS:]
    bright = np.unravel_index(brightest[kernel.flat[brightest] >= BRIGHT_SHARE * kernel.max()], kernel.shape)
    offsets = tuple(places - size // 2 for places, size in zip(bright, kernel.shape, strict=True))
    responses = lru_cache(4)(lambda shape: _responses(kernel, shape))
    for top, left in product(range(0, plane.shape[0], TILE), range(0, plane.shape[1], TILE)):
        above, beside = min(top, HALO), min(left, HALO)
        around = np.s_[top - above : top + TILE + HALO, left - beside : left + TILE + HALO]
        tile = ((plane[around] - black) / spread).astype(np.float32)
        shape = tuple(fft.next_fast_len(side + 2 * HALO, real=True) for side in tile.shape)
        found = _in_tile(tile, clipped[around], faintest, offsets, shape, *responses(shape))
        outliers[top : top + TILE, left : left + TILE] = found[above : above + TILE, beside : beside + TILE]
    return outliers


def find_stuck(plane: np.ndarray) -> np.ndarray:
    """Without blur a point of light is one pixel too. But stars have every brightness, and stuck pixels only one.

    So lone pixels at the very top or bottom of the range are stuck, if little else lies there or stands out as far.
    """
    stuck, faintest = np.zeros(plane.shape, bool), faintest_step(plane)
    for sign, extreme in ((1, plane.max()), (-1, plane.min())):
        is_extreme = plane == extreme
        if not FEWEST_STUCK <= np.count_nonzero(is_extreme) <= MOST_STUCK * plane.size:
            continue
        image = sign * plane
        heights = ndimage.maximum_filter(image, footprint=NEIGHBOURS, mode="mirror")
        np.subtract(image, heights, out=heights)
        is_lone = is_extreme & (heights > faintest)
        count = np.count_nonzero(is_lone)
        if count < max(FEWEST_STUCK, LONE_SHARE * np.count_nonzero(is_extreme)):
            continue
        height = np.median(heights[is_lone])
        others = np.count_nonzero(~is_extreme & (heights > height / 3))
        around = _around(image, np.nonzero(is_lone), 5)
        near, far = around[:, DISTANCES == 1], around[:, DISTANCES >= 2]
        has_glow = np.median(near.mean(1) - far.mean(1)) > GLOW * height
        is_drawn = np.median(np.ptp(far, axis=1)) == 0  # dots on a ground without any noise
        if others < OTHERS_SHARE * count and not has_glow and not is_drawn:
            stuck |= is_lone
    return stuck


def _responses(kernel: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The filters that take y to the square roots of the two gains."""
    down, across = frequencies(shape)
    spectrum = response(kernel, down, across)
    penalty = STIFFNESS * np.add.outer(2 - 2 * np.cos(down), 2 - 2 * np.cos(across))
    leftover = penalty / (np.abs(spectrum) ** 2 + penalty)
    pixel_cost, point_cost = (fft.irfft2(each, shape)[0, 0] for each in (leftover, leftover * np.abs(spectrum) ** 2))
    as_pixel, as_point = leftover / pixel_cost**0.5, leftover * spectrum.conj() / point_cost**0.5
    return as_pixel.astype(np.float32), as_point.astype(np.complex64)


def _in_tile(
    tile: np.ndarray,
    clipped: np.ndarray,
    faintest: float,
    offsets: tuple[np.ndarray, ...],
    shape: tuple[int, ...],
    as_pixel: np.ndarray,
    as_point: np.ndarray,
) -> np.ndarray:
    found = np.zeros(tile.shape, bool)
    padding = [(HALO, whole - side - HALO) for whole, side in zip(shape, tile.shape, strict=True)]
    inside = np.s_[HALO : HALO + tile.shape[0], HALO : HALO + tile.shape[1]]
    is_noisy = (tile != np.roll(tile, 1, 1)) | (tile != np.roll(tile, 1, 0))  # unlike a clipped or a blank area
    if not is_noisy[::2, ::2].any():
        return found
    for _ in range(ROUNDS):
        spectrum = fft.rfft2(np.pad(tile, padding, "reflect"))
        residual = fft.irfft2(spectrum * as_pixel, shape)[inside]
        size = np.abs(residual)
        usual = GLOBAL_MEDIANS * np.median(size[::2, ::2][is_noisy[::2, ::2]])
        places = np.nonzero((size > usual) & ~found)
        # The residual spreads to a flaw's neighbours, and along the image's edges; those pixels agree with theirs.
        sign = np.sign(residual[places])[:, None]
        ranked = np.sort(sign * (_around(tile, places, 3) - tile[places][:, None]), 1)
        to_median = -ranked[:, 4]
        is_corner = np.isin(places[0], (0, tile.shape[0] - 1)) & np.isin(places[1], (0, tile.shape[1] - 1))
        gap = np.where(is_corner, to_median, -ranked[:, -1 - LARGEST_CLUSTER])  # a corner is its own neighbour thrice
        mended = tile[places] - sign[:, 0] * to_median
        stands_out = gap > np.maximum(faintest, to_median / 2)
        stands_out &= _around(clipped, places, 5, "constant").sum(1) <= LARGEST_CLUSTER
        advantage = np.where(-ranked[:, -2] > gap / 2, LONE_ADVANTAGE, CLUSTER_ADVANTAGE)[stands_out]
        places, mended = tuple(axis[stands_out] for axis in places), mended[stands_out]
        if not len(mended):
            break
        sources = tuple(
            (place[:, None] + HALO - offset) % side for place, offset, side in zip(places, offsets, shape, strict=True)
        )
        point = np.abs(fft.irfft2(spectrum * as_point, shape)[sources]).max(1)
        is_flaw = size[places] > usual + LOCAL_MEDIANS * np.median(_around(size, places, LOCAL_SIDE), 1)
        is_flaw &= size[places] ** 2 > advantage * point**2
        if not is_flaw.any():
            break
        places = tuple(axis[is_flaw] for axis in places)
        found[places], tile[places] = True, mended[is_flaw]
    return found


def _around(plane: np.ndarray, places: tuple[np.ndarray, ...], side: int, edges: str = "edge") -> np.ndarray:
    """The square about each place, as a row."""
    padded = np.pad(plane, side // 2, edges)  # type: ignore[call-overload]
    return sliding_window_view(padded, (side, side))[places].reshape(-1, side * side)
