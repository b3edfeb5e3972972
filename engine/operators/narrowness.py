"""How much a kernel blurs."""

import numpy as np

STOP_BAND_GAIN = 0.008  # a kernel has a stop band if a quarter of |H|^2 lies under this
NARROW_SHARE = 0.5  # of a narrow kernel's light falls on 3x3 pixels
SHARP_GAIN = 0.25  # with |H|^2 above this everywhere, no inverse even doubles the noise


def is_narrow(kernel: np.ndarray) -> bool:
    """Whether the kernel has no stop band in which to read the noise, and does not reach across a hidden block."""
    from scipy.ndimage import uniform_filter

    is_compact = 9 * uniform_filter(kernel, 3, mode="constant").max() >= NARROW_SHARE * kernel.sum()
    return bool(is_compact and np.quantile(_gain(kernel), 0.25) > STOP_BAND_GAIN)


def is_sharp(kernel: np.ndarray) -> bool:
    """Whether the kernel blurs so little that the problem is one of denoising."""
    return is_narrow(kernel) and bool(_gain(kernel).min() > SHARP_GAIN)


def _gain(kernel: np.ndarray) -> np.ndarray:
    return np.abs(np.fft.fft2(kernel, np.maximum(kernel.shape, 64))) ** 2
