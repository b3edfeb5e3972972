"""F'M F, for a non-uniform transform F, is a convolution with the point-spread function t of the samples in M.

On a grid of twice the image's size that convolution is periodic, so it takes two plain FFTs (Fessler et al. 2005).
"""

import numpy as np
from scipy import fft
from torch import Tensor
from torch.fft import fft2, ifft2


def embedded_gains(spread: np.ndarray) -> np.ndarray:
    """The eigenvalues of a periodic convolution that acts as t does on an image padded with zeros."""
    sides = [side // 2 for side in spread.shape]
    lengths = [fft.next_fast_len(2 * side - 1, real=True) for side in sides]  # only factors of 2, 3 and 5
    kernel = np.zeros(lengths, complex)
    kernel[np.ix_(*(np.arange(1 - side, side) for side in sides))] = spread[1:, 1:]
    return fft.fft2(kernel).real


def convolved(images: Tensor, gains: Tensor) -> Tensor:
    height, width = images.shape[-2:]
    return ifft2(fft2(images, gains.shape).mul_(gains))[..., :height, :width]


def circulant_gains(spread: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """The diagonal of A'M A in the image's own Fourier basis: the periodic convolution that is nearest to it.

    That is t, weighted at each shift by how much the maps overlap themselves, and wrapped around the image.
    It is the density of the samples, as blurred by the coils.
    """
    height, width = (side // 2 for side in spread.shape)
    power = sum(np.abs(fft.fft2(each.conj(), spread.shape)) ** 2 for each in maps)
    overlap = fft.fftshift(fft.ifft2(power)) / (height * width)
    return fft.fft2((spread * overlap).reshape(2, height, 2, width).sum((0, 2))).real
