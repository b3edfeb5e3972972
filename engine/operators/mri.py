"""Cartesian MRI with one coil or several."""

from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.fft import fft2, fftshift, ifft2, ifftshift

from engine.operators.base import Operator, centred_at_origin, conjugate_gradients, dot
from engine.problem import MriProblem

HIDDEN_SHARE = 0.1
KEPT_CENTRE = 0.04  # cycles a pixel: these few samples carry the contrast, and nothing could predict them
PLANE = (-2, -1)


class Mri(Operator):
    """A x = mask . F(maps . x). Measurements are kept as plain FFTs of centred images, so no step shifts anything."""

    steps = 8

    def __init__(self, problem: MriProblem, device: torch.device | str, dtype: torch.dtype = torch.float32) -> None:
        self.device, self.dtype, self.shape = device, dtype, problem.shape
        self.mask = np.fft.ifftshift(problem.mask)
        self.observed = self._real(self.mask).expand(problem.measured.shape)
        self.maps = None if problem.maps is None else self._complex(problem.maps)

    def _real(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=self.dtype, device=self.device)

    def _complex(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array.copy(), dtype=self.dtype.to_complex(), device=self.device)

    def _centring(self) -> Tensor:
        """The phase that moving the image's centre from the corner to `size // 2` puts on k-space."""
        rows, columns = (np.fft.fftfreq(side) * (side // 2) for side in self.shape)
        return self._complex(np.exp(-2j * np.pi * np.add.outer(rows, columns)))

    def load(self, measured: np.ndarray) -> Tensor:
        return ifftshift(self._complex(measured), PLANE) * self._centring()

    def unload(self, y: Tensor) -> np.ndarray:
        return fftshift(y * self._centring().conj(), PLANE).cpu().numpy()

    def predict(self, x: Tensor) -> Tensor:
        return fft2(x if self.maps is None else self.maps * x, norm="ortho")

    def adjoint(self, y: Tensor) -> Tensor:
        images = ifft2(self.observed * y, norm="ortho")
        return images if self.maps is None else (self.maps.conj() * images).sum(-3, keepdim=True)

    def start(self, y: Tensor) -> Tensor:
        return self.adjoint(y)

    def power(self, stencil: np.ndarray) -> Tensor:
        return self._real(np.abs(np.fft.fft2(centred_at_origin(stencil, self.shape))) ** 2)

    def solve(self, y: Tensor, x: Tensor, penalty: Tensor | float, guess: Tensor | None = None) -> Tensor:
        weights = penalty if isinstance(penalty, Tensor) else self._real(np.array(penalty))
        if self.maps is None:
            # Each sampled frequency moves towards its measurement by 1 / (1 + P); the others stay.
            spectrum = self.predict(x)
            return ifft2(spectrum + self.observed / (1 + weights) * (y - spectrum), norm="ortho")
        is_scalar = weights.shape[-1:].numel() == 1

        def scale(v: Tensor, factors: Tensor) -> Tensor:
            return factors * v if is_scalar else ifft2(factors * fft2(v))

        z = x if guess is None else guess
        return z + conjugate_gradients(
            lambda v: self.adjoint(self.predict(v)) + scale(v, weights),
            self.adjoint(y - self.predict(z)) + scale(x - z, weights),
            self.steps,
            lambda r: scale(r, 1 / (1 + weights)),
        )

    def hiding(self, seed: int) -> tuple[Self, Tensor]:
        rows, columns = np.meshgrid(*map(np.fft.fftfreq, self.shape), indexing="ij")
        outside = self.mask & (np.hypot(rows, columns) > KEPT_CENTRE)
        choices = np.flatnonzero(outside)
        hidden = np.zeros(self.shape, bool)
        hidden.flat[np.random.default_rng(seed).permutation(choices)[: -(-len(choices) // round(1 / HIDDEN_SHARE))]] = (
            True
        )
        scored = self._real(hidden).expand_as(self.observed)
        return self.changed(observed=self.observed - scored), scored / scored.sum().clamp_min(1)

    def weighted_product(self, a: Tensor, b: Tensor) -> Tensor:
        return dot(a, b)

    def weighted_count(self) -> Tensor:
        return self.observed.sum()
