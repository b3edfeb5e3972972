"""From a picture of a point of light to a kernel: find its origin and its background, and cut it out.

Each test asks for evidence that a clean kernel cannot give, so that a clean one is never touched.
"""

import math
from typing import NamedTuple

import numpy as np

Place = tuple[int, int]

# The origin
MORE_COMPACT = 0.7  # the light's mean squared distance from the corner, over that from the middle
MORE_COMPACT_STREAK = 0.2  # a single row may well be brightest at its ends
MORE_JOINED = 8  # the light that runs on across the array's edges, over that across its middle
MORE_JOINED_AT_PEAK = 2  # is enough where the first pixel is bright, as in a disk that fills its array
POINT_SHARE = 0.9  # of the light: one pixel that holds this much has nothing to run on
# The background
SMALLEST_SIDE = 7
NEAR_FROM, FAR_FROM = 0.7, 0.85  # the outskirts, as quantiles of the distance from the light
FLAT_WITHIN = 0.11  # of the level. A tail that falls as 1/r loses 17% between those two bands.
STEADY_WITHIN = 0.12  # the outskirts' deviation over their level; rings have about 0.7
STEADY_WITHIN_SMALL = 0.03  # in a small array, where the two bands nearly coincide and show no fall
HIGHEST_PEDESTAL = 0.5  # of the peak
FAINTEST_NOISE = 2e-4  # of the peak
COARSEST_STEP = 0.02  # of the peak, between two levels of an integer file
FEWEST_SAMPLES = 32  # by which to tell noise
MOST_CORRELATION, CHANCE = 0.1, 3.2  # of white noise; and the standard errors that chance may add
MOST_TREND = 0.5  # the correlation of the outskirts with their distance; that of a tail is near -1
STANDS_OUT = 7  # noise deviations: the least height of a PSF
OUTLIER = 4  # deviations
DEEPEST_DIP = 3.3  # deviations below the level, of the darkest hundredth of the pixels; noise has 2.3
# Cutting out
CORE_WIDTH, HALO_WIDTH = 0.7, 2.0  # in pixels: the smoothing under which each is looked for
DETECTED = 2.5  # deviations of the smoothed noise
SMALLEST_PART = 0.02  # of the light: anything smaller that stands apart is a speck
NEGLIGIBLE = 1e-7  # of the light, in one row or column
NEAREST_OFF_CENTRE = 3  # pixels


class Background(NamedTuple):
    level: float
    noise: float  # its deviation
    mean: float  # above `level` where the noise was clipped at zero


def has_corner_origin(psf: np.ndarray) -> bool:
    """Whether it wraps around the first pixel, as `ifftshift` leaves a kernel."""
    if max(psf.shape) < 5 or (any(side % 2 for side in psf.shape) and np.allclose(psf, psf[::-1, ::-1], atol=0)):
        return False  # symmetric about its middle pixel, like a double image
    stored = _light(psf)
    if not stored.any():
        return False
    shifted, middle = np.fft.fftshift(stored), middle_of(psf)
    ratio = MORE_COMPACT if min(psf.shape) > 1 else MORE_COMPACT_STREAK
    is_compact = _mean_square_distance(shifted, middle) < ratio * _mean_square_distance(stored, middle)
    margin = MORE_JOINED_AT_PEAK if stored[0, 0] > stored.max() / 2 else MORE_JOINED
    is_joined = _across_edges(stored) > margin * _across_edges(shifted)
    return bool(is_compact and (is_joined or stored[0, 0] > POINT_SHARE * stored.sum()))


def find_background(psf: np.ndarray) -> Background | None:
    """The pedestal and the noise that the PSF lies on, if its outskirts are those rather than its own tails."""
    light = _light(psf)
    if min(psf.shape) < SMALLEST_SIDE or not light.any():
        return None
    rows, columns = _offsets(psf, _centroid(light**2))
    distance = np.hypot(rows / psf.shape[0], columns / psf.shape[1])
    near_from, far_from = np.quantile(distance, (NEAR_FROM, FAR_FROM))
    outskirts = distance >= near_from
    background, is_quiet = _measure(psf, outskirts)
    level, noise, peak = background.level, background.noise, psf.max()
    if not (level or noise) or level > HIGHEST_PEDESTAL * peak or peak - level < STANDS_OUT * noise:
        return None

    # A dark ring or a negative lobe dips below the outskirts. Nothing dips below a background.
    if np.quantile(psf, 0.01) < level - DEEPEST_DIP * noise - FLAT_WITHIN * abs(level):
        return None
    near, far = psf[is_quiet & (distance < far_from)], psf[is_quiet & (distance >= far_from)]
    if not (near.size and far.size):
        return None
    fall = abs(near.mean() - far.mean())
    steady_within = STEADY_WITHIN if is_quiet.sum() >= FEWEST_SAMPLES else STEADY_WITHIN_SMALL
    is_flat = fall <= FLAT_WITHIN * abs(level) and noise <= steady_within * abs(level)
    return background if is_flat or _is_noise(psf, background, outskirts, is_quiet, distance) else None


def without_background(psf: np.ndarray, background: Background) -> np.ndarray:
    """The core as measured, a halo smoothed where that lifts it out of the noise, and zero beyond."""
    from scipy import ndimage

    if not background.noise:
        return np.maximum(psf - background.level, 0)

    def detected(values: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
        smooth = ndimage.gaussian_filter(values, width, mode="constant")
        deviation = background.noise / (2 * math.sqrt(math.pi) * width)
        return smooth, smooth > DETECTED * deviation

    excess = psf - background.mean
    core = _main_parts(detected(excess, CORE_WIDTH)[1], excess)
    smooth, is_lit = detected(np.where(core, 0, excess), HALO_WIDTH)
    halo = _main_parts(core | is_lit, excess) & ~core
    share = ndimage.gaussian_filter(1.0 * ~core, HALO_WIDTH, mode="constant")  # of the smoothing, outside the core
    cleaned = np.where(core, psf - background.level, 0)
    cleaned[halo] = smooth[halo] / share[halo]
    return np.maximum(cleaned, 0)


def far_centre(kernel: np.ndarray) -> Place | None:
    """The pixel at its centre of mass, if that is further from the middle than the kernel is wide."""
    light = np.abs(kernel)
    row, column = centre = _centroid(light)
    radius = math.sqrt(_mean_square_distance(light, centre))
    is_far = math.dist(centre, middle_of(kernel)) > max(radius, NEAREST_OFF_CENTRE)
    return (round(row), round(column)) if is_far else None


def cropped(kernel: np.ndarray, centre: Place) -> np.ndarray:
    """The least array, and none larger than before, that holds the light and has `centre` at `size // 2`."""
    for axis, (side, place) in enumerate(zip(kernel.shape, centre, strict=True)):
        profile = np.abs(kernel).sum(1 - axis)
        reach = np.abs(np.flatnonzero(profile > NEGLIGIBLE * profile.sum()) - place).max()
        size = min(2 * reach + 1, side)
        lines = np.arange(size) + place - size // 2
        is_inside = (lines >= 0) & (lines < side)
        kernel = kernel.take(lines, axis, mode="clip") * np.expand_dims(is_inside, 1 - axis)
    return kernel


def middle_of(kernel: np.ndarray) -> Place:
    return kernel.shape[0] // 2, kernel.shape[1] // 2


def _light(psf: np.ndarray) -> np.ndarray:
    """Roughly what stands above any background, wherever in the array it lies."""
    floor = np.quantile(psf, 0.1)
    roughness = np.quantile(np.abs(np.diff(psf.ravel())), 0.6) if psf.size > 1 else 0  # about one noise deviation
    return np.maximum(psf - floor - min(5 * roughness, 0.3 * (psf.max() - floor)), 0)


def _measure(psf: np.ndarray, outskirts: np.ndarray) -> tuple[Background, np.ndarray]:
    """The background, and the pixels of the outskirts that hold nothing else."""
    # The upper half of the values gives the deviation, since the lower may have been clipped.
    median, upper = np.quantile(psf[outskirts], (0.5, 0.84))
    step = np.diff(np.unique(psf)).min() if median else 0  # rounding can hide faint noise from the quantiles
    reach = OUTLIER * (upper - median) + 1.5 * min(step, COARSEST_STEP * psf.max())
    is_quiet = outskirts & (np.abs(psf - median) <= reach)
    values = psf[is_quiet]
    if values.min() == values.max():
        return Background(float(median), 0, float(median)), is_quiet
    mean = float(values.mean())
    if values.min() == 0 and np.mean(values == 0) > 0.16:
        return Background(float(median), float(max(upper - median, values.std())), mean), is_quiet
    return Background(mean, float(values.std()), mean), is_quiet


def _is_noise(
    psf: np.ndarray, background: Background, outskirts: np.ndarray, is_quiet: np.ndarray, distance: np.ndarray
) -> bool:
    """Whether the outskirts vary as noise does, rather than as tails, rings or the ends of a path."""
    level, noise, mean = background
    # Half of clipped noise is zeros, like a clean kernel's rim, so it takes more to tell.
    samples, fewest = (outskirts, 2 * FEWEST_SAMPLES) if mean > level else (is_quiet, FEWEST_SAMPLES)
    if noise <= FAINTEST_NOISE * psf.max() or samples.sum() < fewest:
        return False
    if psf.min() > 0 and level < 2 * noise:
        return False  # noise on so low a level would reach zero; fine rings, which can look as random, never do
    trend = np.corrcoef(psf[is_quiet], distance[is_quiet])[0, 1]
    return abs(trend) < MOST_TREND and _is_white(psf, samples)


def _is_white(psf: np.ndarray, where: np.ndarray) -> bool:
    """Whether the values there tell nothing of their neighbours or of their mirror images."""
    # Only which side of the median they lie on, or a few bright pixels of a path would hide its dark surroundings.
    median = np.median(psf[where])
    is_high = min(psf > median, psf >= median, key=lambda high: abs(high[where].mean() - 0.5))  # integers tie
    signs = np.pad(np.where(where, is_high - is_high[where].mean(), np.nan), 2, constant_values=np.nan)
    variance = np.nanmean(signs**2)

    def is_unrelated(*others: np.ndarray) -> bool:
        products = np.concatenate([(signs * other).ravel() for other in others])
        products = products[np.isfinite(products)]
        if not products.size:
            return True
        return bool(abs(products.mean()) < variance * (MOST_CORRELATION + CHANCE / math.sqrt(products.size)))

    def moved(*shift: int) -> np.ndarray:
        return np.roll(signs, shift, (0, 1))

    mirrored = signs[::-1, ::-1]
    return (
        is_unrelated(moved(0, 1), moved(1, 0))
        and all(is_unrelated(moved(*shift)) for shift in ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0)))
        and is_unrelated(mirrored)
        and is_unrelated(np.roll(mirrored, [1 - side % 2 for side in psf.shape], (0, 1)))
    )


def _main_parts(is_lit: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The connected parts of `is_lit` that hold a fair share of the light."""
    from scipy import ndimage

    labels, _ = ndimage.label(is_lit, np.ones((3, 3)))
    sums = np.bincount(labels.ravel(), (values * is_lit).ravel())
    return is_lit & (sums >= SMALLEST_PART * sums.max())[labels]


def _across_edges(light: np.ndarray) -> float:
    """How much light meets light where the array's opposite edges are joined."""
    edges = [np.minimum(light.take(0, axis), light.take(-1, axis)) for axis in (0, 1) if light.shape[axis] > 2]
    return float(sum(edge.sum() for edge in edges))


def _offsets(array: np.ndarray, centre: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(array.shape[0])[:, None] - centre[0], np.arange(array.shape[1]) - centre[1]


def _centroid(light: np.ndarray) -> tuple[float, float]:
    row, column = (float((light * offsets).sum() / light.sum()) for offsets in _offsets(light, (0, 0)))
    return row, column


def _mean_square_distance(light: np.ndarray, centre: tuple[float, float]) -> float:
    rows, columns = _offsets(light, centre)
    return float((light * (rows**2 + columns**2)).sum() / light.sum())
