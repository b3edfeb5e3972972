"""The level and colour of the noise, from the measurement alone."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

from engine.estimation.compression import Compression, compression_error, grey_level, is_of_8_bits
from engine.estimation.patches import WHITE_UP_TO, Patches
from engine.models.blur.narrowness import is_narrow, is_sharp
from engine.models.blur.pixels import Pixels, part_of
from engine.models.noise import Noise
from engine.problem import BlurProblem, Region

SAMPLE_SIDE = 512  # a larger image is judged by its middle
LOWEST_FREQUENCY = 0.08  # cycles a pixel: below this, images follow no law and noise does not show
FEWEST_FREQUENCIES = 300  # in a band, for its floor to mean something
SLOPES = np.linspace(0, 5, 21)  # that of point sources is 0
USUAL_SLOPE, SHALLOW_COST = 1.5, 0.03  # a shallower one must earn this in likelihood, or it would take in noise
CORRELATED_FROM = 2.2  # `noise_colour`; white noise stayed below 2, and JPEG, captures and smoothed noise lay above
MOST_COLOUR = 15
COARSEST_ROUNDING = 0.01  # of the range: a drawing has few levels, but is exact, unlike a dark 8-bit picture
ROUNDING_BIAS = 1.3  # rounding that no noise dithers does as much harm as this many times its deviation
ABOVE_ROUNDING = 1.4  # a smooth picture that was only rounded shows up to this many times that error as compression
COMPRESSION_SHARE = 0.6  # of sigma, from which the noise counts as compression's
COMPRESSION_BIAS = 1.5  # its error lies at the picture's own frequencies, where it does more harm
PARTLY_WHITE, MOSTLY_WHITE = 0.5, 0.75  # the shares of the spectrum's floor that flat patches show
SILENT, FAINT, GRAIN = 5e-5, 4e-3, 0.012  # of the range
PLAINLY_WHITE = 1.12  # as `WHITE_UP_TO`
BARELY_SHOWN = 1.8  # times the error of rounding: fainter noise is not worth the risk to the picture's own grain
UNAMPLIFIED = 0.6  # of the harm that compression does under a blur
EARLIER_SHARE = 1.15  # of the noise from before compression, whose surviving part the denoiser must be told of
GRAIN_KEPT = 4  # the least factor by which grain is taken to exceed the noise
MASK_SIDE, MASKED_SHARE = 7, 0.05  # a mask is made of constant squares of this side, over this share of the image
LEAST_READ_NOISE = 0.4  # photons
BRIGHT_QUANTILE = 0.98
FILLING_NOISE = 0.004  # of the range: told of less, the denoiser is too weak to fill in what was clipped
KERNEL_ERROR = 0.007  # of the range: about what an estimated kernel leaves unexplained

Character = Literal["white", "unclear", "hidden", "correlated", "compression", "faint", "none", "kernel"]


@dataclass(frozen=True, eq=False)
class BlurNoise(Noise):
    """Its `character` is what the evidence shows.

    white: flat patches have a flat spectrum. unclear: they have not.
    hidden: they have not, and with hardly any blur the noise lies somewhere under the finest detail.
    faint, none: flat patches have no noise at all; the rest has that of rounding, or none that is sure.
    kernel: it is fainter than the error of an estimated kernel, which takes its place.
    """

    character: Character = "white"

    @property
    def is_correlated(self) -> bool:
        return self.character in ("correlated", "compression", "kernel")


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
    if (flattest := patches.flattest()) and is_narrow(whole.problem.kernel):
        (variance, excess), is_unblurred = flattest, is_sharp(whole.problem.kernel)
        if is_unblurred and compression.is_certain:  # what is not white beside JPEG's error is the picture's grain
            variance /= max(excess, 1) ** 4
        noise = _from_patches(variance, excess, rounding, compression if compression.is_certain else Compression())
        lowered = is_unblurred and _without_blur(noise, excess, unit, rounding, whole.problem.is_estimated)
        noise = lowered or noise
        if noise.character != "hidden":
            noise = replace(noise, strongest=max(noise.strongest, EARLIER_SHARE * compression.earlier_noise))
        if lowered:
            return noise
    else:
        is_compressed = compression.is_certain or compression.error > ABOVE_ROUNDING * rounding
        compression = compression if is_compressed else Compression()
        noise = _from_spectrum(replace(middle.problem, measured=image), middle, flattest, rounding, compression)
    if whole.problem.is_estimated and not is_sharp(whole.problem.kernel) and noise.strongest < KERNEL_ERROR * unit:
        return BlurNoise(noise.sigma, KERNEL_ERROR * unit, character="kernel")
    if noise.character in ("faint", "none") and whole.has_wide_clipping:
        return BlurNoise(noise.sigma, max(noise.sigma, FILLING_NOISE * unit), character="faint")
    if noise.character in ("compression", "faint", "none") or (line := patches.variance_line()) is None:
        return noise

    # Photon noise: the variance is floor + slope (brightness - level).
    level, floor, slope, highest = line
    if floor**0.5 < LEAST_READ_NOISE * slope and grey_level(middle.problem.measured) < slope / 2:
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
    return _from_patches(
        quiet * min(excess, MOST_COLOUR), excess, rounding, compression_error(middle.problem.measured, middle.exact)
    )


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

    So may faint white noise, in a photograph that was to be sharpened and proved sharp.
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
    floor = unit * (_floor(*_periodogram(problem, unit)) / max(float(pixels.exact.mean()), 0.1)) ** 0.5
    white, excess = (flattest[0] ** 0.5, flattest[1]) if flattest else (math.inf, math.inf)
    if not compression.error and pixels.clipped is not None:  # the rim of a plateau is as sharp as noise
        floor = min(floor, 2 * white)
    sigma = max(floor, rounding)
    if not compression.error and min(white, sigma) < SILENT * unit and sigma < FAINT * unit:
        return BlurNoise(sigma, sigma, character="faint" if is_of_8_bits(rounding * 12**0.5) else "none")
    is_mostly_white = MOSTLY_WHITE * sigma < white < math.inf and compression.error < sigma
    if compression.error > COMPRESSION_SHARE * sigma and not is_mostly_white:
        return BlurNoise(sigma, COMPRESSION_BIAS * math.hypot(sigma, compression.where_busy), character="compression")
    # Clipping colours the spectrum too, but leaves the noise of flat patches white.
    is_white = excess < WHITE_UP_TO and white > PARTLY_WHITE * sigma
    if not is_white and white > SILENT * unit and (colour := noise_colour(problem)) >= CORRELATED_FROM:
        # Correlated noise is stronger where the image lies than at the high frequencies where sigma was read.
        return BlurNoise(sigma, sigma * math.sqrt(2 * min(colour, MOST_COLOUR)), character="correlated")
    return BlurNoise(sigma, sigma, character="white" if excess < WHITE_UP_TO else "unclear")


def noise_colour(problem: BlurProblem) -> float:
    """How many times stronger the noise is at middle frequencies than at high ones: about 1 if it is white.

    Compression, demosaicing and resampling all raise it. Two pairs of bands must agree, because a band in which the
    image drowns the noise gives an arbitrary floor.
    """
    power, gain, radius = _periodogram(problem, float(np.abs(problem.measured).max()) or 1.0)

    def floor(low: float, high: float) -> float:
        band = (radius > low) & (radius < high)
        return _floor(power[band], gain[band], radius[band]) + 1e-30 if band.sum() >= FEWEST_FREQUENCIES else np.nan

    return float(np.nan_to_num(np.minimum(floor(0.12, 0.3) / floor(0, 1), floor(0.25, 0.38) / floor(0.42, 1)), nan=1))


def _periodogram(problem: BlurProblem, unit: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """|Y|^2, |H|^2 and |f| at each frequency."""
    shape = problem.shape
    pixels = np.moveaxis(np.atleast_3d(problem.measured / unit), -1, 0).astype(float)
    gain = np.abs(np.fft.rfft2(problem.kernel, shape)) ** 2
    if problem.borders != "periodic":
        # A window keeps the jump between opposite edges out of the spectrum. It also smears |H|^2 a little.
        window = np.outer(*(np.sin(np.pi * (np.arange(side) + 0.5) / side) for side in shape))
        window /= np.sqrt(np.mean(window**2))
        pixels = window * (pixels - pixels.mean((1, 2), keepdims=True))
        overlap = np.fft.irfft2(np.abs(np.fft.rfft2(window)) ** 2, shape) / window.size
        gain = np.fft.rfft2(np.fft.irfft2(gain, shape) * overlap).real
    power = (np.abs(np.fft.rfft2(pixels, norm="ortho")) ** 2).mean(0)
    radius = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    return power.ravel(), gain.ravel(), radius.ravel()


def _floor(power: np.ndarray, gain: np.ndarray, radius: np.ndarray) -> float:
    """The v that, with some a and p, best explains E power = gain a radius^-p + v (Whittle's likelihood)."""
    used = (radius >= min(LOWEST_FREQUENCY, radius.max() / 2)) & (radius > 0)
    if not power[used].any():
        return 0.0
    power, gain, radius = power[used], gain[used].clip(1e-12), radius[used]
    cells = (np.log2(gain) + 50).clip(0, 63).astype(int) * 64 + (60 * radius).astype(int)
    counts = np.bincount(cells)
    power, gain, radius = (np.bincount(cells, each)[counts > 0] / counts[counts > 0] for each in (power, gain, radius))
    counts = counts[counts > 0]
    # Given p and the ratio a / v, the best v is a mean; so search those two on a grid.
    signal = gain * radius ** -SLOPES[:, None]
    ratios = np.geomspace(1e-2, 1e10, 200)[:, None, None]
    model = 1 + ratios * signal / signal.max(-1, keepdims=True)
    floors = (power / model) @ counts / counts.sum()
    costs = np.log(floors) + np.log(model) @ counts / counts.sum() + SHALLOW_COST * (SLOPES < USUAL_SLOPE)
    return float(floors.flat[np.argmin(costs)])
