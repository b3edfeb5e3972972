"""The level and colour of the noise, from the measurement alone."""

import math
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

from engine.estimation.compression import Compression, compression_error, grey_level, is_of_8_bits
from engine.estimation.patches import WHITE_UP_TO, Patches
from engine.models.blur.narrowness import is_narrow, is_sharp
from engine.models.blur.noise.kinds import COMPRESSION_BIAS, MOST_COLOUR, BlurNoise
from engine.models.blur.noise.narrow import from_patches, under_narrow_kernel
from engine.models.blur.noise.terraces import terrace_bias
from engine.models.blur.noise.wide import from_spectrum
from engine.models.blur.pixels import Pixels, part_of
from engine.problem import Region

SAMPLE_SIDE = 512  # a larger image is judged by its middle
COARSEST_ROUNDING = 0.01  # of the range: a drawing has few levels, but is exact, unlike a dark 8-bit picture
ABOVE_ROUNDING = 1.4  # a smooth picture that was only rounded shows up to this many times that error as compression
MASK_SIDE, MASKED_SHARE = 7, 0.05  # a mask is made of constant squares of this side, over this share of the image
LEAST_READ_NOISE = 0.4  # photons
BRIGHT_QUANTILE = 0.98
FILLING_NOISE = 0.004  # of the range: told of less, the denoiser is too weak to fill in what was clipped
OUTLIVED_BIAS = 1.4  # of the noise in the busiest patches, which the brightest of them exceed
MOST_OUTLIVED = 3.0  # times the error of compression; what is stronger still is print under a slight blur
UNDITHERED = 1.25  # times the error of rounding
KERNEL_ERROR = 0.007  # of the range: about what an estimated kernel leaves unexplained


def estimate_noise(whole: Pixels) -> BlurNoise:
    middle, image, unit, rounding = _sample_of(whole)
    if not unit:
        return BlurNoise(0, 0, character="none")
    is_present = np.ones(image.shape, bool) if middle.problem.missing is None else ~middle.problem.missing
    patches = Patches(image, middle.exact)
    if patches.flattest() is None:  # noise on a white page is clipped here and there in every patch
        patches = Patches(image, is_present)
    patches = _outside_mask(image, middle.exact) or patches
    compression = compression_error(middle.problem.measured, is_present)
    bias = 0.0 if middle.has_wide_clipping else terrace_bias(image, rounding * 12**0.5)
    if (flattest := patches.flattest()) and is_narrow(whole.problem.kernel):
        noise, is_settled = under_narrow_kernel(whole.problem, patches, compression, unit, rounding)
        if is_settled and not (compression.is_certain and bias):
            return noise
    else:
        is_compressed = compression.is_certain or compression.error > ABOVE_ROUNDING * rounding
        compression = compression if is_compressed else Compression()
        noise = from_spectrum(replace(middle.problem, measured=image), middle, flattest, rounding, compression)
    if noise.sigma < UNDITHERED * rounding and bias:
        harm = max(bias * rounding, COMPRESSION_BIAS * noise.strongest * noise.is_correlated)
        noise = BlurNoise(noise.sigma, harm, character="terraces")
    if whole.problem.is_estimated and not is_sharp(whole.problem.kernel) and noise.strongest < KERNEL_ERROR * unit:
        return BlurNoise(noise.sigma, KERNEL_ERROR * unit, character="kernel")
    if noise.character in ("faint", "none") and whole.has_wide_clipping:
        return BlurNoise(noise.sigma, max(noise.sigma, FILLING_NOISE * unit), character="faint")
    if noise.character in ("terraces", "faint", "none"):
        return noise
    line = patches.variance_line()
    if noise.character == "compression" and (line or (is_narrow(whole.problem.kernel) and patches.busiest_are_noisy())):
        # Compression erased the noise of the shadows, but not that of the highlights.
        outlived = OUTLIVED_BIAS * patches.busiest()[0] ** 0.5
        is_noise = noise.strongest < outlived < MOST_OUTLIVED * noise.strongest
        return replace(noise, strongest=outlived) if is_noise else noise
    return _with_photons(noise, line, whole, grey_level(middle.problem.measured)) if line else noise


def _with_photons(noise: BlurNoise, line: tuple[float, float, float, float], whole: Pixels, step: float) -> BlurNoise:
    """The variance is floor + slope (brightness - level). `step` lies between the image's values."""
    level, floor, slope, highest = line
    if floor**0.5 < LEAST_READ_NOISE * slope and step < slope / 2:
        return noise  # so quiet a sensor would show each photon as a step: these are sharp edges
    brightness = gaussian_filter(whole.filled - whole.black, 1, axes=(0, 1))
    variances = np.minimum(floor + slope * np.maximum(brightness - level, 0), highest)
    mean, bright = float(variances.mean()), float(np.quantile(variances, BRIGHT_QUANTILE))
    return BlurNoise(mean**0.5, max(noise.strongest, bright**0.5), np.sqrt(variances / mean), noise.character)


def noise_without_kernel(whole: Pixels) -> BlurNoise:
    """From flat patches and the traces of compression alone, for an image whose kernel is still to be found."""
    middle, image, _, rounding = _sample_of(whole)
    # A camera smooths its noise, so it is read from the middle components, in which a blur has left no detail.
    quiet, excess = Patches(image, middle.exact).flattest() or (0.0, 1.0)
    compression = compression_error(middle.problem.measured, middle.exact)
    return from_patches(quiet * min(excess, MOST_COLOUR), excess, rounding, compression)


def _sample_of(whole: Pixels) -> tuple[Pixels, np.ndarray, float, float]:
    """The middle; its values above black; their range; and the deviation of their rounding."""
    middle = _middle(whole)
    image = middle.filled - middle.filled.dtype.type(whole.black)
    unit = float(np.abs(image).max())
    level = grey_level(middle.problem.measured)
    coarsest = math.inf if is_of_8_bits(level) else COARSEST_ROUNDING * unit
    return middle, image, unit, min(level / 12**0.5, coarsest)


def _outside_mask(image: np.ndarray, exact: np.ndarray) -> Patches | None:
    """If a constant background has been masked in, and the rest shows white noise, the patches of that rest."""
    is_constant = maximum_filter(image, MASK_SIDE, axes=(0, 1)) == minimum_filter(image, MASK_SIDE, axes=(0, 1))
    if is_constant.mean() < MASKED_SHARE:
        return None
    patches = Patches(image, exact & ~maximum_filter(is_constant, MASK_SIDE, axes=(0, 1)))
    flattest = patches.flattest()
    return patches if flattest and flattest[1] < WHITE_UP_TO else None


def _middle(whole: Pixels) -> Pixels:
    problem = whole.problem
    height, width = np.minimum(problem.shape, np.maximum(problem.kernel.shape, SAMPLE_SIDE)).tolist()
    if (height, width) == problem.shape:
        return whole
    middle = Region((problem.shape[0] - height) // 2, (problem.shape[1] - width) // 2, height, width)
    return Pixels(part_of(problem, middle.slices))
