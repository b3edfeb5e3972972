"""The level and colour of the noise, from the measurement's spectrum alone."""

import math

import numpy as np

from engine.problem import BlurProblem, MriProblem, Problem

SAMPLE_SIDE = 512  # a larger image is judged by its middle
LOWEST_FREQUENCY = 0.08  # cycles a pixel: below this, images follow no law and noise does not show
FEWEST_FREQUENCIES = 300  # in a band, for its floor to mean something
RINGS = (0.95, 1), (0.7, 0.9)  # of k-space samples, ranked by their distance from the centre
SLOPES = np.linspace(1.5, 5, 15)


def estimate_sigma(problem: Problem) -> float:
    """The deviation of white noise, in the data's units; for MRI, that of the real and of the imaginary part."""
    unit = float(np.abs(problem.measured).max())
    if unit == 0:
        return 0.0
    if isinstance(problem, MriProblem):
        return unit * _outer_power(problem, unit) ** 0.5
    return unit * _floor(*_periodogram(problem, unit)) ** 0.5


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
    shape = tuple(
        min(side, max(SAMPLE_SIDE, size)) for side, size in zip(problem.shape, problem.kernel.shape, strict=True)
    )
    middle = tuple(
        slice((side - part) // 2, (side + part) // 2) for side, part in zip(problem.shape, shape, strict=True)
    )
    pixels = np.moveaxis(np.atleast_3d(problem.measured[middle] / unit), -1, 0).astype(float)
    gain = np.abs(np.fft.rfft2(problem.kernel, shape)) ** 2
    if problem.borders != "periodic" or shape != problem.shape:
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
