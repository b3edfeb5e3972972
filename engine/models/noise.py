"""What is known of a measurement's noise, and noise for simulations."""

from dataclasses import dataclass

import numpy as np

from engine.errors import InputError


@dataclass(frozen=True, eq=False)
class Noise:
    sigma: float  # in the data's units; for complex data, of the real and of the imaginary part
    strongest: float  # the deviation that a search starts from: in the bright parts, at the picture's frequencies
    profile: np.ndarray | None = None  # each value's deviation over sigma, unless they are all alike


def white_noise(like: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Of deviation 1, in each of the real and the imaginary part if `like` is complex."""
    precision = np.finfo(like.dtype).dtype
    if not np.iscomplexobj(like):
        return random.standard_normal(like.shape, precision)
    real, imaginary = random.standard_normal((2, *like.shape), precision)
    return real + 1j * imaginary


def with_noise(clean: np.ndarray, deviation: float, seed: int, sampled: np.ndarray | bool = True) -> np.ndarray:
    if not 0 <= deviation < np.inf:
        raise InputError("the noise level must be zero or positive, and finite")
    return clean + np.float32(deviation) * (sampled * white_noise(clean, np.random.default_rng(seed)))
