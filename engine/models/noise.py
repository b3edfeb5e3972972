"""What is known of a measurement's noise, and noise for simulations."""

import math
from dataclasses import dataclass

import numpy as np

from engine.errors import InputError

RINGS = (0.95, 1), (0.7, 0.9)  # of k-space samples, ranked by their distance from the centre
STEEPEST_FALL, FALL_EXPONENT = 8, 0.6  # from the inner ring's power to the outer's


@dataclass(frozen=True, eq=False)
class Noise:
    sigma: float  # in the data's units; for complex data, of the real and of the imaginary part
    strongest: float  # the deviation that a search starts from: in the bright parts, at the picture's frequencies
    profile: np.ndarray | None = None  # each value's deviation over sigma, unless they are all alike


def outer_noise(samples: np.ndarray, radius: np.ndarray) -> float:
    """Sigma of k-space samples, (coils, n), at these distances from the centre.

    From the outermost ones, less the image's share, judged by how much stronger inner ones are.
    """
    unit = float(np.abs(samples).max()) or 1.0
    power = np.mean(np.abs(samples / unit) ** 2, 0)[np.argsort(radius)] / 2
    outer, inner = (power[int(low * len(power)) : math.ceil(high * len(power))].mean() for low, high in RINGS)
    variance = float(outer / np.clip(inner / outer, 1, STEEPEST_FALL) ** FALL_EXPONENT) if outer > 0 else 0.0
    return unit * variance**0.5


def white_noise(like: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Of deviation 1, in each of the real and the imaginary part if `like` is complex."""
    precision = np.finfo(like.dtype).dtype
    if not np.iscomplexobj(like):
        return random.standard_normal(like.shape, precision)
    noise = np.empty(like.shape, like.dtype)
    noise.real, noise.imag = random.standard_normal((2, *like.shape), precision)
    return noise


def with_noise(clean: np.ndarray, deviation: float, seed: int, sampled: np.ndarray | bool = True) -> np.ndarray:
    if not 0 <= deviation < np.inf:
        raise InputError("the noise level must be zero or positive, and finite")
    noisy = white_noise(clean, np.random.default_rng(seed))
    noisy *= np.float32(deviation) * sampled
    return np.add(noisy, clean, out=noisy)
