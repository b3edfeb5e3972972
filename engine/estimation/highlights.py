"""Where the sensor clipped, and whether the model can explain the lights that it clipped."""

import numpy as np
from scipy import fft, ndimage

FEWEST_CLIPPED = 8  # values
NOISY_FROM = 0.5  # the share of second differences that change sign; white noise gives 0.73
SAMPLED_ROWS = 256
GLARE_FROM = 0.85  # of the ceiling: a camera rounds off from about here
SOLID_SHARE = 0.05  # of a lamp's glare that is solidly clipped
SMALLEST_REACH = 16  # pixels: a lamp's glare is no larger than the square of this or of the kernel's side
RIM = 3  # pixels around the glare
TESTED_LAMPS, TESTED_SIDE = 3, 192
FIT_STEPS, DATA_PENALTY, LIGHT_PENALTY = 120, 0.05, 0.002  # of ADMM
MISFIT_SIDE = 7  # pixels over which a residual is averaged, which removes noise and compression's ripples
MISFIT_FROM = 0.012  # of the ceiling
MISFIT_DEVIATIONS = 6  # of the noise, so averaged


def find_ceiling(image: np.ndarray, full_scale: float = 1.0) -> float:
    """The level at which the sensor saturated, or infinity.

    That is the format's `full_scale` if it is reached. A lower plateau counts only in an image that is noisy everywhere
    else, as when 12 bits are stored in 16.
    """
    top = float(image.max())
    at_top = image == top
    count = np.count_nonzero(at_top)
    if top == full_scale and count < image.size:
        return top
    if not FEWEST_CLIPPED <= count < image.size:
        return np.inf
    next_level = image.max(where=~at_top, initial=image.min())
    rows = np.s_[:: len(image) // SAMPLED_ROWS + 1]
    bends = np.sign(np.diff(image[rows].astype(float), 2, axis=1))
    changes = (bends[:, 1:] * bends[:, :-1] < 0)[~at_top[rows][:, 1:-2]]
    is_noisy = changes.sum() > NOISY_FROM * changes.size
    return top if is_noisy and count >= 2 * np.count_nonzero(image == next_level) else np.inf


def find_unexplained_lamps(image: np.ndarray, clipped: np.ndarray, kernel: np.ndarray, ceiling: float) -> np.ndarray:
    """Small clipped lights with their glare, if the kernel cannot make their surroundings without negative light.

    A lamp is so bright that the least error in the kernel or the tone curve rings across the image once its streak is
    fitted. Where the largest lamps show such an error, it holds for all. `image` is (H, W, channels).
    """
    solid = ndimage.uniform_filter(clipped.any(-1).astype(np.float32), 3) > 0.4  # not a speck of noise
    if ceiling <= 0 or not solid.any():
        return np.zeros(solid.shape, bool)
    areas, count = ndimage.label(image.max(-1) >= GLARE_FROM * ceiling)
    sizes, cores = np.bincount(areas.ravel()), np.bincount(areas[solid], minlength=count + 1)
    is_lamp = (cores > SOLID_SHARE * sizes) & (sizes <= max(*kernel.shape, SMALLEST_REACH) ** 2)  # unlike a sky
    is_lamp[0] = False
    kernel, untested = _without_border(kernel), is_lamp[areas] & solid
    for _ in range(TESTED_LAMPS):
        if not untested.any():
            break
        largest = np.bincount(areas[untested]).argmax()
        centre = np.argwhere(areas == largest).mean(0).astype(int)
        half = max(TESTED_SIDE // 2, 2 * max(kernel.shape))
        patch = tuple(slice(max(middle - half, 0), middle + half) for middle in centre)
        channel = int(clipped[patch].sum((0, 1)).argmax())
        if _needs_negative_light(image[patch][..., channel] / ceiling, clipped[patch][..., channel], kernel):
            return ndimage.maximum_filter(is_lamp[areas], 2 * RIM + 1)
        untested[patch] = False
    return np.zeros(solid.shape, bool)


def _without_border(kernel: np.ndarray) -> np.ndarray:
    return kernel[tuple(slice(places.min(), places.max() + 1) for places in np.nonzero(kernel))]


def _needs_negative_light(y: np.ndarray, clipped: np.ndarray, kernel: np.ndarray) -> bool:
    """Whether the best scene without negative light still predicts too much, within the kernel's reach of a lamp."""
    black = min(float(np.quantile(y, 0.01)), 0)  # a subtracted background leaves some
    excess = ndimage.uniform_filter(_positive_fit(y - black, clipped, kernel), MISFIT_SIDE)
    worst = excess[ndimage.maximum_filter(clipped, kernel.shape)].max()
    noise = np.quantile(np.abs(np.diff(y, 2)), 2 / 3) / 6**0.5  # a second difference has six times its variance
    return bool(worst > max(MISFIT_FROM, MISFIT_DEVIATIONS * noise / MISFIT_SIDE))


def _positive_fit(y: np.ndarray, clipped: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """H x - y for the x >= 0 that minimises its norm, where a clipped value binds only from below.

    By ADMM with the splittings u = H x and v = x, on a canvas whose margin is unobserved.
    """
    shape = [fft.next_fast_len(side + size, real=True) for side, size in zip(y.shape, kernel.shape, strict=True)]
    padding = [(0, whole - side) for whole, side in zip(shape, y.shape, strict=True)]
    data = np.pad(y.astype(np.float32), padding, "edge")
    observed, bounded = np.pad(np.ones(y.shape, bool), padding), np.pad(clipped, padding)
    spectrum = fft.rfft2(kernel.astype(np.float32), shape)
    total = DATA_PENALTY * np.abs(spectrum) ** 2 + LIGHT_PENALTY
    from_u, from_v = DATA_PENALTY * spectrum.conj() / total, LIGHT_PENALTY / total
    u, v = data, np.roll(data, [-(size // 2) for size in kernel.shape], (0, 1))
    u_dual = v_dual = np.zeros_like(data)
    for _ in range(FIT_STEPS):
        x = from_u * fft.rfft2(u - u_dual) + from_v * fft.rfft2(v - v_dual)
        free_u, free_v = fft.irfft2(x * spectrum, shape) + u_dual, fft.irfft2(x, shape) + v_dual
        binds = observed & ~(bounded & (free_u > data))
        u, v = np.where(binds, (data + DATA_PENALTY * free_u) / (1 + DATA_PENALTY), free_u), np.maximum(free_v, 0)
        u_dual, v_dual = free_u - u, free_v - v
    excess = (fft.irfft2(fft.rfft2(v) * spectrum, shape) - data)[: y.shape[0], : y.shape[1]]
    return np.where(clipped, np.minimum(excess, 0), excess)
