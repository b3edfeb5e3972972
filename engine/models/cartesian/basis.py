"""The transform that makes one coil's scan diagonal."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from engine.operators import regularisers
from engine.operators.bases import Basis
from engine.operators.fourier import to_image, to_kspace


class Sampling(Basis):
    """Single-coil MRI: the measurements are centred Fourier coefficients already."""

    precision = np.float32  # no gain exceeds 1, so no rounding is amplified

    def __init__(self, mask: np.ndarray, names: Sequence[str]) -> None:
        down, across = (2 * np.pi * fft.fftshift(fft.fftfreq(size)) for size in mask.shape)
        self.c = self.c2 = self.weights = mask.astype(float)
        self.powers = [regularisers.power(name, down, across) for name in names]

    def analyse(self, y: np.ndarray) -> np.ndarray:
        return y

    def synthesise(self, coefficients: np.ndarray) -> np.ndarray:
        return to_image(coefficients)

    def project(self, x: np.ndarray) -> np.ndarray:
        return to_kspace(x)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.c * to_kspace(x)
