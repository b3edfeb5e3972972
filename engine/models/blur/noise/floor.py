"""The noise as the floor of a blurred image's spectrum."""

from typing import NamedTuple

import numpy as np

from engine.problem import BlurProblem

LOWEST_FREQUENCY = 0.08  # cycles a pixel: below this, images follow no law and noise does not show
FEWEST_FREQUENCIES = 300  # in a band, for its floor to mean something
SLOPES = np.linspace(0, 5, 21)  # that of point sources is 0
USUAL_SLOPE, SHALLOW_COST = 1.5, 0.03  # a shallower one must earn this in likelihood, or it would take in noise


class Floor(NamedTuple):
    variance: float
    evidence: float = 0.0  # the gain in log likelihood over no floor at all


def noise_floor(problem: BlurProblem) -> Floor:
    unit = float(np.abs(problem.measured).max())
    variance, evidence = _floor(*_periodogram(problem, unit))
    return Floor(unit**2 * variance, evidence)


def noise_colour(problem: BlurProblem) -> float:
    """How many times stronger the noise is at middle frequencies than at high ones: about 1 if it is white.

    Compression, demosaicing and resampling all raise it. Two pairs of bands must agree, because a band in which the
    image drowns the noise gives an arbitrary floor.
    """
    power, gain, radius = _periodogram(problem, float(np.abs(problem.measured).max()) or 1.0)

    def floor(low: float, high: float) -> float:
        band = (radius > low) & (radius < high)
        is_enough = band.sum() >= FEWEST_FREQUENCIES
        return _floor(power[band], gain[band], radius[band]).variance + 1e-30 if is_enough else np.nan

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


def _floor(power: np.ndarray, gain: np.ndarray, radius: np.ndarray) -> Floor:
    """The v that, with some a and p, best explains E power = gain a radius^-p + v (Whittle's likelihood)."""
    used = (radius >= min(LOWEST_FREQUENCY, radius.max() / 2)) & (radius > 0)
    if not power[used].any():
        return Floor(0.0)
    power, gain, radius = power[used], gain[used].clip(1e-12), radius[used]
    cells = (np.log2(gain) + 50).clip(0, 63).astype(int) * 64 + (60 * radius).astype(int)
    counts = np.bincount(cells)
    power, gain, radius = (np.bincount(cells, each)[counts > 0] / counts[counts > 0] for each in (power, gain, radius))
    counts = counts[counts > 0]
    # Given p and the ratio a / v, the best v is a mean; so search those two on a grid.
    signal = gain * radius ** -SLOPES[:, None]
    ratios = np.geomspace(1e-2, 1e13, 250)[:, None, None]
    model = 1 + ratios * signal / signal.max(-1, keepdims=True)
    floors = (power / model) @ counts / counts.sum()
    costs = np.log(floors) + np.log(model) @ counts / counts.sum() + SHALLOW_COST * (SLOPES < USUAL_SLOPE)
    return Floor(float(floors.flat[np.argmin(costs)]), float(counts.sum() * (costs[-1].min() - costs.min())))
