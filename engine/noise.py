"""The level and colour of the noise, from the measurement alone."""

import math
from dataclasses import dataclass

import numpy as np

from engine.operators.narrowness import is_narrow
from engine.problem import BlurProblem, MriProblem, Problem, Region

SAMPLE_SIDE = 512  # a larger image is judged by its middle
LOWEST_FREQUENCY = 0.08  # cycles a pixel: below this, images follow no law and noise does not show
FEWEST_FREQUENCIES = 300  # in a band, for its floor to mean something
RINGS = (0.95, 1), (0.7, 0.9)  # of k-space samples, ranked by their distance from the centre
SLOPES = np.linspace(1.5, 5, 15)


CORRELATED_FROM = 2.2  # noise_colour; white noise stayed below 2, and JPEG, captures and smoothed noise lay above


@dataclass(frozen=True, eq=False)
class Noise:
    sigma: float  # in the data's units; for MRI, of the real and of the imaginary part
    strongest: float  # the deviation where the noise matters: in the bright parts, and at the picture's frequencies
    is_correlated: bool = False
    is_compression: bool = False  # whether it is mostly the error of JPEG's rounding
    is_certain: bool = False  # whether flat patches show it as white noise
    profile: np.ndarray | None = None  # each value's deviation over sigma, where that grows with the brightness
    whiteness: float = 1


def estimate_sigma(problem: Problem) -> float:
    return estimate_noise(problem).sigma


def estimate_noise(problem: Problem) -> Noise:
    if isinstance(problem, BlurProblem):
        return _blur_noise(problem)
    unit = float(np.abs(problem.measured).max())
    sigma = unit * _outer_power(problem, unit) ** 0.5 if unit else 0.0
    return Noise(sigma, sigma)


def _blur_noise(problem: BlurProblem) -> Noise:
    from scipy.ndimage import gaussian_filter

    from engine.estimation.compression import compression_error, grey_level
    from engine.estimation.patches import WHITE_UP_TO, Patches

    height, width = np.minimum(problem.shape, np.maximum(problem.kernel.shape, SAMPLE_SIDE)).tolist()
    middle = Region((problem.shape[0] - height) // 2, (problem.shape[1] - width) // 2, height, width)
    part = problem if (height, width) == problem.shape else problem.cropped(middle)
    is_present = np.ones(part.measured.shape, bool) if part.missing is None else ~part.missing
    compression, rounding = compression_error(part.measured, is_present), grey_level(part.measured) / 12**0.5
    part = part.above(problem.black)
    if not (unit := float(np.abs(part.measured).max())):
        return Noise(0, 0)
    rounding = min(rounding, 0.01 * unit)  # a drawing has few levels, but is exact
    patches = Patches(part.measured, part.exact)
    flattest, line = patches.flattest(), patches.variance_line()
    white, excess = (flattest[0] ** 0.5, flattest[1]) if flattest else (math.nan, math.inf)
    colour = 1.0
    if flattest and is_narrow(problem.kernel):
        sigma = math.hypot(white, compression)
        compression = max(compression, 1.3 * rounding) if white < rounding else compression
    else:
        sigma = unit * (_floor(*_periodogram(part, unit)) / max(float(part.exact.mean()), 0.1)) ** 0.5
        colour = noise_colour(part)
        if flattest and not compression and not part.exact.all():  # the rim of a gap is as sharp as noise
            sigma = min(sigma, 2 * white)
        compression = compression if compression > 1.4 * rounding else 0
    sigma = max(sigma, rounding)
    is_compression = compression > 0.6 * sigma
    # Correlated noise is stronger where the image lies than at the high frequencies where sigma was read.
    strongest = sigma * math.sqrt(min(2 * colour, 30)) if colour >= CORRELATED_FROM else sigma
    if is_compression and colour < CORRELATED_FROM:
        strongest = 1.35 * max(sigma, compression)
    profile = None
    if line and not is_compression:
        level, floor, slope = line
        brightness = gaussian_filter(problem.filled - problem.black, 1, axes=(0, 1))
        variances = floor + slope * np.maximum(brightness - level, 0)
        sigma, profile = float(variances.mean()) ** 0.5, np.sqrt(variances / variances.mean())
        strongest = max(strongest, float(np.quantile(variances, 0.98)) ** 0.5)
    is_correlated = is_compression or colour >= CORRELATED_FROM
    return Noise(sigma, strongest, is_correlated, is_compression, excess < WHITE_UP_TO, profile, excess)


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


def _outer_power(problem: MriProblem, unit: float) -> float:
    """The variance of the outermost samples, less the image's share, judged by how much stronger inner ones are."""
    rows, columns = np.nonzero(problem.mask)
    radius = np.hypot(rows / problem.shape[0] - 0.5, columns / problem.shape[1] - 0.5)
    power = np.mean(np.abs(problem.measured[:, rows, columns] / unit) ** 2, 0)[np.argsort(radius)] / 2
    outer, inner = (power[int(low * len(power)) : math.ceil(high * len(power))].mean() for low, high in RINGS)
    return float(outer / np.clip(inner / outer, 1, 8) ** 0.6) if outer > 0 else 0.0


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
    return float(floors.flat[np.argmin(np.log(floors) + np.log(model) @ counts / counts.sum())])
