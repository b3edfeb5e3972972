"""Measurements made from a sharp image, which is then their truth; and the operator applied to plain arrays."""

from dataclasses import replace

import numpy as np
import torch

from engine.errors import InputError
from engine.operators.base import to_array, to_tensor
from engine.operators.factory import operator_for
from engine.problem import BlurProblem, Borders, MriProblem, Problem


def blurred(
    sharp: np.ndarray, kernel: np.ndarray, borders: Borders, noise: float, seed: int = 0
) -> tuple[BlurProblem, np.ndarray]:
    """With real borders only the pixels whose whole neighbourhood is known are kept, so both come out smaller."""
    clean = BlurProblem(sharp, kernel, "reflexive" if borders == "reflexive" else "periodic")
    measured = predicted(clean, sharp)
    if borders == "real":
        measured, sharp = measured[inner_pixels(clean)], sharp[inner_pixels(clean)]
    return BlurProblem(measured + _noise(noise, measured.shape, seed), kernel, borders, clips_at=np.inf), sharp


def inner_pixels(problem: BlurProblem) -> tuple[slice, ...]:
    """Those whose whole neighbourhood, as far as the kernel reaches, lies within the image."""
    sizes = zip(problem.shape, problem.kernel.shape, strict=True)
    return tuple(slice((size - 1) // 2, side - size // 2) for side, size in sizes)


def sampled(image: np.ndarray, mask: np.ndarray, noise: float, seed: int = 0) -> tuple[MriProblem, np.ndarray]:
    """Noise of deviation `noise` in each of the real and imaginary parts goes on the sampled values only."""
    empty = MriProblem(np.zeros((1, *image.shape), np.complex64), mask)
    real, imaginary = _noise(noise, (2, *image.shape), seed)
    return replace(empty, measured=predicted(empty, image) + mask * (real + 1j * imaginary)), image


def zero_filled(problem: MriProblem) -> np.ndarray:
    """A'y."""
    operator = operator_for(problem)
    return to_array(operator.adjoint(operator.load(problem.measured)))


def predicted(problem: Problem, image: np.ndarray) -> np.ndarray:
    """A x, shaped like the measurement. Under real borders the image's edge pixels stand in for what lies beyond."""
    operator = operator_for(problem)
    if isinstance(problem, MriProblem):
        return operator.unload(operator.forward(to_tensor(image, "cpu", torch.complex64)))
    channels = operator.load(image).split(1)  # one at a time, which bounds the memory that a large image takes
    return operator.unload(torch.cat([operator.predict(operator.start(channel)) for channel in channels]))


def _noise(deviation: float, shape: tuple[int, ...], seed: int) -> np.ndarray:
    if not 0 <= deviation < np.inf:
        raise InputError("the noise level must be zero or positive, and finite")
    return np.float32(deviation) * np.random.default_rng(seed).standard_normal(shape, np.float32)
