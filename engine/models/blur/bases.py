"""The transforms that make a blur diagonal."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from engine.operators import regularisers
from engine.operators.bases import Convolution, without_rounding
from engine.operators.fourier import frequencies, response

THREADED_SIZE = 200_000  # below this many values, starting threads costs more than it saves


class Fourier(Convolution):
    """Periodic borders: the DFT. Only half of the spectrum of a real image is kept."""

    def __init__(self, kernel: np.ndarray, shape: tuple[int, int], names: Sequence[str]) -> None:
        self.shape = shape
        self.down, self.across = frequencies(shape)
        self.c = without_rounding(response(kernel, self.down, self.across))
        self.powers = [regularisers.power(name, self.down, self.across) for name in names]
        twins = np.where(2 * np.arange(len(self.across)) % shape[1], 2.0, 1.0)
        self.weights = np.broadcast_to(twins, self.c.shape)
        self.shares, self.is_even = (np.full(shape[0], 1 / shape[0]), twins / shape[1]), False

    def analyse(self, y: np.ndarray) -> np.ndarray:
        return fft.rfft2(y, norm="ortho", workers=_workers(y))

    def synthesise(self, coefficients: np.ndarray) -> np.ndarray:
        return fft.irfft2(coefficients, self.shape, norm="ortho", workers=_workers(coefficients))


class Cosine(Convolution):
    """Reflexive borders and a doubly symmetric kernel: the DCT, which is the DFT of the image mirrored both ways.

    The mirrored image has nothing at its highest frequency. `lags` needs that frequency all the same, so it is kept
    as a last row and column of weight 0.
    """

    def __init__(self, kernel: np.ndarray, shape: tuple[int, int], names: Sequence[str]) -> None:
        self.down, self.across = down, across = [np.linspace(0, np.pi, size + 1) for size in shape]
        self.c = without_rounding(response(kernel, down, across).real)
        # Mirroring averages |L x|^2 over the stencil's flips, which changes nothing for the built-in ones.
        self.powers = [(regularisers.power(n, down, across) + regularisers.power(n, -down, across)) / 2 for n in names]
        self.weights = np.pad(np.ones(shape, bool), (0, 1))
        rows, columns = (np.pad(np.ones(size - 1), 1, constant_values=0.5) / size for size in shape)
        self.shares, self.is_even = (rows, columns), True

    def analyse(self, y: np.ndarray) -> np.ndarray:
        coefficients = fft.dctn(y, axes=(-2, -1), norm="ortho", workers=_workers(y))
        return np.pad(coefficients, [(0, 0)] * (y.ndim - 2) + [(0, 1)] * 2)

    def synthesise(self, coefficients: np.ndarray) -> np.ndarray:
        return fft.idctn(coefficients[..., :-1, :-1], axes=(-2, -1), norm="ortho", workers=_workers(coefficients))


def _workers(array: np.ndarray) -> int:
    return -1 if array.size > THREADED_SIZE else 1
