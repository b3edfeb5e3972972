"""How much a kernel blurs."""

import numpy as np

STOP_BAND_GAIN = 0.008  # a kernel has a stop band if a quarter of |H|^2 lies under this
DEEP_GAIN = 1e-6
COMPACT_SHARE = 0.5  # of a compact kernel's light falls on 3x3 pixels
SAMPLED_SIDE = 128  # frequencies
TYPICAL_NOISE_GAIN = 0.1
SHARP_GAIN = 0.25  # with |H|^2 above this everywhere, no inverse even doubles the noise


def is_compact(kernel: np.ndarray) -> bool:
    """Whether the kernel is too small to reach across a hidden block."""
    from scipy.ndimage import uniform_filter

    return bool(9 * uniform_filter(kernel, 3, mode="constant").max() >= COMPACT_SHARE * kernel.sum())


def is_narrow(kernel: np.ndarray) -> bool:
    """Whether a compact kernel also has no stop band in which to read the noise."""
    return is_compact(kernel) and bool(np.quantile(_gain(kernel), 0.25) > STOP_BAND_GAIN)


def has_deep_stop_band(kernel: np.ndarray) -> bool:
    """As a Gaussian has, unlike the thin zeros of a disk or a streak."""
    return bool(np.quantile(_gain(kernel), 0.25) < DEEP_GAIN)


def is_sharp(kernel: np.ndarray) -> bool:
    """Whether the kernel blurs so little that the problem is one of denoising."""
    return is_narrow(kernel) and bool(_gain(kernel).min() > SHARP_GAIN)


def noise_gain(kernel: np.ndarray) -> float:
    """The largest (noise in z / tau)^2 lambda / sigma^2 of a run, over that of a typical kernel.

    That is the maximum over mu of mean(mu |H|^2 / (|H|^2 + mu)^2). A denoiser that is told less than the noise it is
    given lets the noise through, and the run collapses; so the best lambda / sigma^2 rises with this number.
    """
    gain = _gain(kernel)
    return max(float(np.mean(mu * gain / (gain + mu) ** 2)) for mu in np.geomspace(1e-4, 1, 13)) / TYPICAL_NOISE_GAIN


def _gain(kernel: np.ndarray) -> np.ndarray:
    return np.abs(np.fft.fft2(kernel, [max(size, SAMPLED_SIDE) for size in kernel.shape])) ** 2
