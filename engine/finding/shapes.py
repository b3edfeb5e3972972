"""Disks, Gaussians and streaks: sized from the zeros that they leave in the spectrum, or like a free-form kernel."""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage, special

from engine.finding.support import covariance_of, spread_of
from engine.models.blur.kernels import KERNELS, build_kernel
from engine.reading.builders import format_spec

LOWEST, HIGHEST = 2.5, 0.4  # in cycles across the picture, and in cycles a pixel
SMALLEST_RADIUS, RADIUS_STEP = 1.3, 1.007
LARGEST_RADIUS, LONGEST_STREAK = 0.1, 0.4  # of the picture's side
LEAK = 0.02  # of a disk's mean gain, that is left in its zeros
LAW_ERROR = 0.08  # by which a ring's log power departs from any smooth law
FIT_STEPS, DAMPING = 40, 0.7
SLOPE = 2.4  # of a photograph's power law
FIRMNESS = np.array([0.05, 0.5, 3, 0.5, 2])  # with which each number of the law is held to what is expected
CLEAR_ZEROS = 1.2  # how many times better a disk must explain the rings than no disk
CLEAR_DIP, LUCKY_DIP = 5.8, 1 / 60  # times the cepstrum's mean size there; and more for each pixel, where more dips lie
NEAR = 0.2  # two sizes within this share are one guess
STREAK_FROM = 2.0  # a kernel's length over its width
SHORTEST_STREAK, FINER = 3.5, 4  # pixels; the cepstrum's samples to a pixel
NOISE_QUANTILE = 0.3
SMOOTH_BAND = 0.04  # cycles a pixel, over which the spectrum's own shape is read


class Shape(NamedTuple):
    name: str
    values: tuple[float, ...]  # its size first

    @property
    def spec(self) -> str:
        return format_spec(self.name, self.values)

    @property
    def kernel(self) -> np.ndarray:
        return build_kernel(self.spec)

    @property
    def label(self) -> str:
        size, *rest = self.values
        if self.name == "motion":
            return f"Straight motion of {size:.1f} pixels at {rest[0]:.0f}°"
        return f"{KERNELS[self.name].label} of {KERNELS[self.name].arguments[0].name} {size:.1f}"

    def is_near(self, other: "Shape") -> bool:
        return self.name == other.name and abs(math.log(self.values[0] / other.values[0])) < NEAR

    def resized(self, size: float) -> "Shape":
        argument = KERNELS[self.name].arguments[0]
        return Shape(self.name, (round(min(max(size, argument.low), argument.high), 2), *self.values[1:]))


class Spectrum:
    def __init__(self, grey: np.ndarray) -> None:
        self.side = min(grey.shape)
        fade = np.outer(*(np.hanning(side + 2)[1:-1] for side in grey.shape))
        power = np.abs(fft.fft2(fade * (grey - np.average(grey, weights=fade)))) ** 2
        self.power = power / (power.mean() or 1) + 1e-12
        self.radius = np.hypot(fft.fftfreq(grey.shape[0])[:, None], fft.fftfreq(grey.shape[1]))
        rings = np.rint(self.side * self.radius).astype(int).ravel()
        counts = np.bincount(rings).clip(1)
        used = slice(math.ceil(LOWEST), max(int(HIGHEST * self.side), math.ceil(LOWEST) + 1))
        # Logarithms are averaged, so that a few strong straight edges do not speak for a whole ring.
        self.profile, self.frequencies = (
            (np.bincount(rings, each.ravel()) / counts)[used] for each in (np.log(self.power), self.radius)
        )
        self.weights = 1 / np.sqrt(LAW_ERROR**2 + 6 / counts[used])

    def disk(self) -> Shape | None:
        largest = max(min(LARGEST_RADIUS * self.side, 100), 2 * SMALLEST_RADIUS)
        radii = np.exp(np.arange(math.log(SMALLEST_RADIUS), math.log(largest), math.log(RADIUS_STEP)))
        # |H| = 2 J1(x) / x, with x = 2 pi r f, smeared by the window over neighbouring rings.
        x = 2 * np.pi * radii[:, None, None] * (self.frequencies[:, None] + np.array([-0.8, 0, 0.8]) / self.side)
        gains = ((2 * special.j1(x) / x) ** 2 + LEAK / (1 + x**3)) @ np.array([0.25, 0.5, 0.25])
        *misfits, without_zeros = self._misfits(np.vstack([gains, np.ones_like(gains[0])]))
        return (
            Shape("disk", ()).resized(radii[np.argmin(misfits)]) if CLEAR_ZEROS * min(misfits) < without_zeros else None
        )

    def _misfits(self, gains: np.ndarray) -> np.ndarray:
        """For each row of `gains`, that of the best: power = gain a f^-p exp(-u f^2) + b exp(-v f^2)."""
        f = self.frequencies
        terms = np.stack([np.ones_like(f), -((2 * np.pi * f) ** 2), -np.log(f / f[0])], 1)
        expected = np.array([self.profile[0], 0.3, SLOPE, self.profile.min() + 1, 0.2])  # log a, u, p, log b, v
        fit, least = np.tile(expected, (len(gains), 1)), np.full(len(gains), np.inf)
        for _ in range(FIT_STEPS):  # Gauss-Newton
            signal = np.log(gains) + fit[:, :3] @ terms.T
            model = np.logaddexp(signal, fit[:, 3:] @ terms[:, :2].T)
            share = np.exp(signal - model)[..., None]
            jacobian = self.weights[:, None] * np.concatenate([share * terms, (1 - share) * terms[:, :2]], -1)
            misfit, doubt = self.weights * (self.profile - model), FIRMNESS * (expected - fit)
            normal = jacobian.swapaxes(1, 2) @ jacobian + np.diag(FIRMNESS**2)
            descent = np.einsum("rfp,rf->rp", jacobian, misfit) + FIRMNESS * doubt
            least = np.minimum(least, (misfit**2).sum(1) + (doubt**2).sum(1))
            step = np.linalg.solve(normal, descent[..., None])[..., 0]
            fit += DAMPING * step / np.maximum(np.abs(step).max(1, keepdims=True), 1)
            fit[:, [1, 4]] = fit[:, [1, 4]].clip(0)
        return least

    def motion(self) -> Shape | None:
        """A streak's evenly spaced zeros make a dip in the cepstrum, as far from its origin as the streak is long."""
        logs = np.log(self.power)
        smooth = ndimage.gaussian_filter(logs, SMOOTH_BAND * np.array(logs.shape), mode="wrap")
        # A frequency counts as far as it stands above the noise.
        ripple = (logs - smooth) * np.square(np.expm1(-(smooth - np.quantile(smooth, NOISE_QUANTILE)).clip(0)))
        reach = max(min(LONGEST_STREAK * self.side, 200), 2 * SHORTEST_STREAK)
        down, across = np.arange(0, reach, 1 / FINER), np.arange(-reach, reach, 1 / FINER)
        waves = [
            np.exp(2j * np.pi * np.outer(lags, fft.fftfreq(size))).astype(np.complex64)
            for lags, size in zip((down, across), logs.shape, strict=True)
        ]
        cepstrum = (waves[0] @ ripple.astype(np.complex64) @ waves[1].T).real
        lengths = np.hypot(down[:, None], across)
        rings = lengths.astype(int)  # the picture's own cepstrum is strong near the origin
        scatter = np.bincount(rings.ravel(), np.abs(cepstrum).ravel()) / np.bincount(rings.ravel())
        depths = -cepstrum / (ndimage.gaussian_filter1d(scatter, 2)[rings] + 1e-30) - LUCKY_DIP * lengths
        is_dip = (cepstrum == ndimage.minimum_filter(cepstrum, 3)) & (lengths >= SHORTEST_STREAK) & (lengths <= reach)
        row, column = np.unravel_index((is_dip * depths).argmax(), lengths.shape)
        if not depths[row, column] > CLEAR_DIP:
            return None
        return _streak(float(lengths[row, column]), float(down[row]), float(across[column]))


def shape_like(kernel: np.ndarray, name: str) -> Shape:
    """The one that spreads its light as far as a free-form kernel does."""
    (short, long), axes = np.linalg.eigh(covariance_of(kernel))
    if name == "motion":
        return _streak(math.sqrt(12 * (long - short) + 1), *axes[:, 1].tolist())
    return Shape(name, ()).resized((2 if name == "disk" else 1) * spread_of(kernel))


def is_streak(kernel: np.ndarray) -> bool:
    short, long = np.linalg.eigvalsh(covariance_of(kernel))
    return bool(long > STREAK_FROM**2 * short)


def _streak(length: float, down: float, across: float) -> Shape:
    return Shape("motion", (0, round(math.degrees(math.atan2(-down, across)) % 180, 1))).resized(length)
