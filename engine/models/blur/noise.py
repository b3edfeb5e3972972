"""The level and colour of the noise, from the measurement alone."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

from engine.estimation.compression import Compression, compression_error, grey_level, is_of_8_bits
from engine.estimation.levels import finest_step
from engine.estimation.patches import WHITE_UP_TO, Patches
from engine.models.blur.floor import noise_colour, noise_floor
from engine.models.blur.narrowness import is_narrow, is_sharp
from engine.models.blur.pixels import Pixels, part_of
from engine.models.blur.terraces import terrace_bias
from engine.models.noise import Noise
from engine.problem import BlurProblem, Region

SAMPLE_SIDE = 512  # a larger image is judged by its middle
CORRELATED_FROM = 2.2  # `noise_colour`; white noise stayed below 2, and JPEG, captures and smoothed noise lay above
MOST_COLOUR = 15
COARSEST_ROUNDING = 0.01  # of the range: a drawing has few levels, but is exact, unlike a dark 8-bit picture
ROUNDING_BIAS = 1.3  # rounding that no noise dithers does as much harm as this many times its deviation
ABOVE_ROUNDING = 1.4  # a smooth picture that was only rounded shows up to this many times that error as compression
COMPRESSION_SHARE = 0.6  # of sigma, from which the noise counts as compression's
COMPRESSION_BIAS = 1.5  # its error lies at the picture's own frequencies, where it does more harm
PARTLY_WHITE, MOSTLY_WHITE = 0.5, 0.75  # the shares of the spectrum's floor that flat patches show
SILENT, FAINT, GRAIN, STRONG = 5e-5, 4e-3, 0.012, 0.04  # of the range
PLAINLY_WHITE = 1.12  # as `WHITE_UP_TO`
BARELY_SHOWN = 1.8  # times the error of rounding: fainter noise is not worth the risk to the picture's own grain
UNAMPLIFIED = 0.6  # of the harm that compression does under a blur
EARLIER_SHARE = 1.15  # of the noise from before compression, whose surviving part the denoiser must be told of
GRAIN_KEPT = 4  # the least factor by which grain is taken to exceed the noise
MASK_SIDE, MASKED_SHARE = 7, 0.05  # a mask is made of constant squares of this side, over this share of the image
LEAST_READ_NOISE = 0.4  # photons
BRIGHT_QUANTILE = 0.98
FILLING_NOISE = 0.004  # of the range: told of less, the denoiser is too weak to fill in what was clipped
UNSEEN_UP_TO = 1e-3  # of the range: a floor that the spectrum does not prove is taken for none up to this
BOUND_SHARE = 0.3  # of such a floor, which is mostly the fit's own error
CUT_RISE = 0.8  # about how much stronger whole noise is, for each share of it that was cut off at black
OUTLIVED_BIAS = 1.4  # of the noise in the busiest patches, which the brightest of them exceed
MOST_OUTLIVED = 3.0  # times the error of compression; what is stronger still is print under a slight blur
UNDITHERED = 1.25  # times the error of rounding
KERNEL_ERROR = 0.007  # of the range: about what an estimated kernel leaves unexplained

Character = Literal["white", "unclear", "hidden", "correlated", "compression", "terraces", "faint", "none", "kernel"]


@dataclass(frozen=True, eq=False)
class BlurNoise(Noise):
    """Its `character` is what the evidence shows.

    white: flat patches have a flat spectrum. unclear: they have not.
    hidden: they have not, and with hardly any blur the noise lies somewhere under the finest detail.
    terraces: there is none but rounding's, which a faint and smooth picture shows as steps.
    faint: flat patches have no noise at all; the rest has that of rounding, or none that is sure.
    none: nothing shows any noise, so `sigma` is only a bound.
    kernel: it is fainter than the error of an estimated kernel, which takes its place.
    """

    character: Character = "white"

    @property
    def is_correlated(self) -> bool:
        return self.character in ("correlated", "compression", "terraces", "kernel")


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
        noise, is_settled = _under_narrow_kernel(whole.problem, patches, compression, unit, rounding)
        if is_settled and not (compression.is_certain and bias):
            return noise
    else:
        is_compressed = compression.is_certain or compression.error > ABOVE_ROUNDING * rounding
        compression = compression if is_compressed else Compression()
        noise = _from_spectrum(replace(middle.problem, measured=image), middle, flattest, rounding, compression)
    if noise.sigma < UNDITHERED * rounding and bias:
        harm = max(bias * rounding, COMPRESSION_BIAS * noise.strongest * noise.is_correlated)
        noise = BlurNoise(noise.sigma, harm, character="terraces")
    if whole.problem.is_estimated and not is_sharp(whole.problem.kernel) and noise.strongest < KERNEL_ERROR * unit:
        return BlurNoise(noise.sigma, KERNEL_ERROR * unit, character="kernel")
    if noise.character in ("faint", "none") and whole.has_wide_clipping:
        return BlurNoise(noise.sigma, max(noise.sigma, FILLING_NOISE * unit), character="faint")
    line = patches.variance_line()
    if noise.character == "compression" and (line or (is_narrow(whole.problem.kernel) and patches.busiest_are_noisy())):
        # Compression erased the noise of the shadows, but not that of the highlights.
        outlived = OUTLIVED_BIAS * patches.busiest()[0] ** 0.5
        is_noise = noise.strongest < outlived < MOST_OUTLIVED * noise.strongest
        return replace(noise, strongest=outlived) if is_noise else noise
    if line is None or noise.character in ("terraces", "faint", "none"):
        return noise
    return _with_photons(noise, line, whole, grey_level(middle.problem.measured))


def _under_narrow_kernel(
    problem: BlurProblem, patches: Patches, compression: Compression, unit: float, rounding: float
) -> tuple[BlurNoise, bool]:
    """Also whether it was lowered to spare the picture's grain, after which nothing may raise it."""
    variance, excess = patches.flattest() or (0.0, 1.0)
    is_unblurred, is_compressed = is_sharp(problem.kernel), compression.is_certain
    if is_unblurred and is_compressed:  # what is not white beside JPEG's error is the picture's grain
        is_starry = patches.flattest_have_edges() and patches.has_points()  # crowded stars are as white as noise
        variance = 0.0 if is_starry else variance / max(excess, 1) ** 4
    noise = _from_patches(variance, excess, rounding, compression if is_compressed else Compression())
    if is_compressed and noise.character == "unclear" and noise.sigma > STRONG * unit:
        return noise, False  # that has allowed for the grain, and any blur would amplify the rest
    keeps_grain = problem.is_estimated or (not is_compressed and patches.flattest_have_edges())
    lowered = _without_blur(noise, excess, unit, rounding, keeps_grain) if is_unblurred else None
    if noise.character == "white":  # no criterion sees that its brighter parts, which were not cut, break up
        noise = replace(noise, strongest=noise.strongest * (1 + CUT_RISE * min(patches.cut_share, 0.5)))
    noise = lowered or noise
    if noise.character != "hidden":
        noise = replace(noise, strongest=max(noise.strongest, EARLIER_SHARE * compression.earlier_noise))
    return noise, lowered is not None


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
    return _from_patches(quiet * min(excess, MOST_COLOUR), excess, rounding, compression)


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


def _from_patches(variance: float, excess: float, rounding: float, compression: Compression) -> BlurNoise:
    """For a kernel without a stop band, under which a spectrum cannot tell noise from detail."""
    white = variance**0.5
    if white > compression.error and excess < WHITE_UP_TO:  # under strong noise its error is white too, and in `white`
        compression = Compression()
    sigma = max(math.hypot(white, compression.error), rounding)
    if compression.error > COMPRESSION_SHARE * sigma or white < rounding:
        harm = max(math.hypot(white, compression.where_busy), ROUNDING_BIAS * rounding)
        return BlurNoise(sigma, harm * (COMPRESSION_BIAS if compression.error else 1), character="compression")
    return BlurNoise(sigma, sigma, character="white" if excess < WHITE_UP_TO else "unclear")


def _without_blur(noise: BlurNoise, excess: float, unit: float, rounding: float, keeps_grain: bool) -> BlurNoise | None:
    """With hardly any blur, noise that is not plainly white may be the picture's own grain, which must stay.

    So may faint white noise, where it lies on edges, or in a photograph that was to be sharpened and proved sharp.
    """
    is_barely_shown = noise.sigma < BARELY_SHOWN * rounding
    if noise.character == "compression" and not is_barely_shown:
        # With nothing amplified, too strong a prior costs more than too weak a one.
        return replace(noise, strongest=UNAMPLIFIED * noise.strongest)
    is_grain = is_barely_shown or (noise.sigma < GRAIN * unit and (keeps_grain or excess > PLAINLY_WHITE))
    if not (is_grain or noise.character == "unclear" or noise.sigma < SILENT * unit):
        return None
    sigma = noise.sigma / max(excess**2, GRAIN_KEPT if is_grain else 1)  # the spectrum may fall on as steeply
    return BlurNoise(sigma, sigma, character="hidden")


def _from_spectrum(
    problem: BlurProblem,
    pixels: Pixels,
    flattest: tuple[float, float] | None,
    rounding: float,
    compression: Compression,
) -> BlurNoise:
    unit = float(np.abs(problem.measured).max())
    variance, is_seen = noise_floor(problem)
    floor = whole_floor = (variance / max(float(pixels.exact.mean()), 0.1)) ** 0.5
    white, excess = (flattest[0] ** 0.5, flattest[1]) if flattest else (math.inf, math.inf)
    if not compression.error and pixels.clipped is not None:  # the rim of a plateau is as sharp as noise
        floor = min(floor, 2 * white)
    sigma = max(floor, rounding)
    is_rounded = is_of_8_bits(rounding * 12**0.5)
    # Neither rounding nor a gap explains this floor, so flat parts that have no noise were masked.
    is_masked = is_seen and not is_rounded and bool(pixels.exact.all())
    is_silent = (sigma if is_masked else min(white, sigma)) < SILENT * unit
    is_unseen = not (is_seen or is_rounded) and WHITE_UP_TO < excess < math.inf and sigma < UNSEEN_UP_TO * unit
    if not compression.error and (is_silent or is_unseen) and sigma < FAINT * unit:
        if is_rounded:
            return BlurNoise(sigma, sigma, character="faint")
        if pixels.clipped is not None and is_seen:  # a drawing's white only looks clipped, and leaves no floor
            return BlurNoise(sigma := min(whole_floor, FAINT * unit), sigma, character="faint")
        # Rounding of any depth counts: to 16 bits, or to the precision that is left under a large offset.
        shown = max(
            white if excess < WHITE_UP_TO else 0, ROUNDING_BIAS * finest_step(pixels.problem.measured) / 12**0.5
        )
        harm = float(np.clip(shown, BOUND_SHARE * sigma, ROUNDING_BIAS * sigma))
        return BlurNoise(sigma, harm, character="none")
    is_mostly_white = MOSTLY_WHITE * sigma < white < math.inf and compression.error < sigma
    if compression.error > COMPRESSION_SHARE * sigma and not is_mostly_white:
        return BlurNoise(sigma, COMPRESSION_BIAS * math.hypot(sigma, compression.where_busy), character="compression")
    # Clipping colours the spectrum too, but leaves the noise of flat patches white.
    is_white = excess < WHITE_UP_TO and white > PARTLY_WHITE * sigma
    if not is_white and (is_masked or white > SILENT * unit) and (colour := noise_colour(problem)) >= CORRELATED_FROM:
        # Correlated noise is stronger where the image lies than at the high frequencies where sigma was read.
        return BlurNoise(sigma, sigma * math.sqrt(2 * min(colour, MOST_COLOUR)), character="correlated")
    return BlurNoise(sigma, sigma, character="white" if excess < WHITE_UP_TO else "unclear")
