"""How well a kernel's ripples show in a picture's spectrum.

A blur multiplies the spectrum by |H|^2, whose ridges and zeros no scene has. Every pixel testifies to them, so they
tell kernels apart under noise that drowns the few hidden ones. They show best in the light in which the blur acted.
They say nothing of a smooth kernel, nor of which way round one lies.
"""

import numpy as np
from scipy import fft

from engine.finding.shapes import SLOPE

TAPER = 0.3  # the share of a side over which the picture fades out, at each end
LOWEST, ANCHOR = 3, 0.06  # in cycles across the picture; and in cycles a pixel, up to which noise does not show
SCENE_BAND, NOISE_BAND = 0.03, 0.06  # cycles a pixel, over which the scene's and the noise's own spectra may change
DIRECTIONS = 48  # each with a level of its own, since a straight edge is a ray in the spectrum
LEAK, LEAK_BAND = 0.03, 0.3  # of the gain around a zero that is left in it; around, in cycles across the kernel
QUIET_QUANTILE = 0.1
ROUNDS, DAMPING, FIRMNESS = 5, 0.8, 0.05
# The log of a periodogram has the variance pi^2 / 6. Each frequency is there twice, and the taper ties neighbours.
SQUARES_TO_A_NAT = 2 * np.pi**2 / 6 * 2 * 1.4


class Fingerprint:
    def __init__(self, grey: np.ndarray) -> None:
        self.shape = grey.shape
        depths = (0.5 - np.abs(np.linspace(-0.5, 0.5, side, dtype=np.float32)) for side in grey.shape)
        fade = np.outer(*(np.sin(np.pi / 2 * np.minimum(depth / TAPER, 1)) ** 2 for depth in depths))
        down, across = np.meshgrid(*(fft.fftfreq(side).astype(np.float32) for side in grey.shape), indexing="ij")
        radius = np.hypot(down, across).clip(1 / max(grey.shape))
        # From differences, whose spectrum is nearly flat and so does not leak into the zeros.
        differences = (np.diff(grey, axis=axis, append=grey.take([-1], axis)) for axis in (0, 1))
        power = sum(np.abs(fft.fft2(fade * each)) ** 2 for each in differences)
        laplacian = 4 * (np.sin(np.pi * down) ** 2 + np.sin(np.pi * across) ** 2).clip(radius.min() ** 2)
        self.logs = np.log(power / (np.mean(power) or 1) / laplacian + 1e-12)
        self.law = -SLOPE * np.log(radius)
        self.used = (radius > LOWEST / min(grey.shape)).astype(np.float32)
        self.anchor = self.used * (radius < max(ANCHOR, 2 * LOWEST / min(grey.shape)))
        self.directions = np.rint(np.arctan2(down, across) / np.pi * DIRECTIONS).astype(int) % DIRECTIONS
        self.overlap = fft.irfft2(np.abs(fft.rfft2(fade)) ** 2, grey.shape) / np.sum(fade**2)
        lags = [fft.fftfreq(grey.shape[0], 1 / grey.shape[0]), fft.rfftfreq(grey.shape[1], 1 / grey.shape[1])]
        self.squared_lags = np.add.outer(*(each.astype(np.float32) ** 2 for each in lags))
        self.floor = np.quantile(self._smoothed(self.logs, SCENE_BAND), QUIET_QUANTILE)
        self.plain_misfit = self._misfit(np.ones(grey.shape, np.float32))
        self._known: dict[tuple[tuple[int, ...], bytes], float] = {}

    def evidence(self, kernel: np.ndarray) -> float:
        """The log of the factor by which the spectrum is likelier with this kernel's ripples than with none."""
        kernel = kernel.astype(np.float32)
        if (key := (kernel.shape, kernel.tobytes())) not in self._known:
            self._known[key] = (self.plain_misfit - self._misfit(self._gains(kernel))) / SQUARES_TO_A_NAT
        return self._known[key]

    def _gains(self, kernel: np.ndarray) -> np.ndarray:
        """|H|^2 as the taper smears it, with a little left in its zeros."""
        lags = fft.ifft2(np.abs(fft.fft2(kernel, self.shape)) ** 2).real
        gains = fft.fft2(lags * self.overlap).real.clip(0)
        gains += LEAK * self._smoothed(gains, LEAK_BAND / max(kernel.shape)).clip(1e-7)
        return gains

    def _misfit(self, gains: np.ndarray) -> float:
        """Of the log power, by the best gains x scene + noise whose scene and noise are smooth."""
        scene = np.log(gains) + self.law
        scene += np.average(self.logs - scene, weights=self.anchor)
        noise = np.full_like(scene, self.floor)

        def linearised() -> tuple[np.ndarray, np.ndarray]:
            """The misfit, and the scene's share of the power."""
            share = 1 / (1 + np.exp((noise - scene).clip(-30, 30)))
            return self.logs - np.maximum(scene, noise) + np.log(np.maximum(share, 1 - share)), share

        for _ in range(ROUNDS):  # Gauss-Newton, on one part of the model at a time
            misfit, share = linearised()
            scene += DAMPING * self._along_rays(misfit, self.used * share)
            misfit, share = linearised()
            scene += DAMPING * self._locally(misfit, self.used * share, SCENE_BAND)
            misfit, share = linearised()
            noise += DAMPING * self._locally(misfit, self.used * (1 - share), NOISE_BAND)
        misfit, _ = linearised()
        return float(np.sum(self.used * (misfit - self._locally(misfit, self.used, SCENE_BAND)) ** 2))

    def _along_rays(self, misfit: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        top, bottom = (np.bincount(self.directions.ravel(), (slopes * each).ravel()) for each in (misfit, slopes))
        return (top / (bottom + 100 * FIRMNESS)).astype(np.float32)[self.directions]

    def _locally(self, misfit: np.ndarray, slopes: np.ndarray, band: float) -> np.ndarray:
        """The smooth change c that makes slopes x c most like the misfit."""
        return self._smoothed(slopes * misfit, band) / (self._smoothed(slopes**2, band) + FIRMNESS)

    def _smoothed(self, spectrum: np.ndarray, band: float) -> np.ndarray:
        gaussian = np.exp(-np.minimum(2 * (np.pi * band) ** 2 * self.squared_lags, 30))
        return fft.irfft2(fft.rfft2(spectrum) * gaussian, self.shape)
