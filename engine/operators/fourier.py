"""Fourier transforms of plain arrays: the centred orthonormal FFT, and a convolution's transfer function."""

from collections.abc import Callable, Sequence

import numpy as np


def to_kspace(image: np.ndarray, axes: tuple[int, ...] = (-2, -1)) -> np.ndarray:
    from scipy.fft import fftn

    return _centred(fftn, image, axes)


def to_image(kspace: np.ndarray, axes: tuple[int, ...] = (-2, -1)) -> np.ndarray:
    from scipy.fft import ifftn

    return _centred(ifftn, kspace, axes)


def _centred(transform: Callable[..., np.ndarray], array: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    shifted = np.fft.ifftshift(array, axes)  # a copy, which the transform may overwrite
    return np.fft.fftshift(transform(shifted, axes=axes, norm="ortho", overwrite_x=True, workers=-1), axes)


def nonzero(kspace: np.ndarray) -> np.ndarray:
    """Where any coil holds a value."""
    return np.asarray(kspace.reshape(-1, *kspace.shape[-2:]).any(axis=0))


def response(stencil: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """What convolving with `stencil`, centred at `size // 2`, multiplies each pair of angular frequencies by."""
    rows, columns = (np.arange(size) - size // 2 for size in stencil.shape)
    return np.exp(-1j * np.outer(down, rows)) @ (stencil @ np.exp(-1j * np.outer(columns, across)))


def frequencies(shape: Sequence[int], half: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The angular frequencies of an FFT's rows and columns: those of a real image's `half` spectrum, or all."""
    return 2 * np.pi * np.fft.fftfreq(shape[0]), 2 * np.pi * (np.fft.rfftfreq if half else np.fft.fftfreq)(shape[1])
