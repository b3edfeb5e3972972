"""Cartesian MRI with one coil or several."""

import math
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor
from torch.fft import fft2, fftshift, ifft2, ifftshift

from engine.operators.base import Operator, centred_at_origin, dot
from engine.operators.unexplained import with_unexplained
from engine.problem import MriProblem

HIDDEN_SHARE = 0.1
KEPT_CENTRE = 0.04  # cycles a pixel: these few samples carry the contrast, and nothing could predict them
DENSITY_WIDTH = 6  # samples
PLANE = (-2, -1)


class Mri(Operator):
    """A x = mask . F(maps . x). Measurements are kept as plain FFTs of centred images, so no step shifts anything."""

    steps, tolerance = 24, 3e-3

    def __init__(self, problem: MriProblem, device: torch.device | str, dtype: torch.dtype = torch.float32) -> None:
        self.device, self.dtype, self.shape = device, dtype, problem.shape
        self.mask, self.readout = np.fft.ifftshift(problem.mask), problem.readout_axis()
        self.observed = self._real(self.mask).expand(problem.measured.shape)
        self.maps = None if problem.maps is None else self._complex(problem.maps)
        self.completes_coils = problem.completes_coils

    def _real(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=self.dtype, device=self.device)

    def _complex(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array.copy(), dtype=self.dtype.to_complex(), device=self.device)

    def _centring(self) -> Tensor:
        """The phase that moving the image's centre from the corner to `size // 2` puts on k-space."""
        phases = (np.exp(-2j * np.pi * np.fft.fftfreq(side) * (side // 2)) for side in self.shape)
        return torch.outer(*map(self._complex, phases))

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

    def result(self, y: Tensor, x: Tensor) -> Tensor:
        """With several coils, x and what the maps cannot explain, such as signal folded in from outside.

        Either only what stands above the noise; or all of it, as a scanner combines coils: keep the samples, fill in
        the rest, and take the root-sum-of-squares. The phase is that of x.
        """
        if self.maps is None:
            return x
        if self.completes_coils is None:
            return with_unexplained(x, self.observed * (y - self.predict(x)), self.maps, self.observed[0])
        if not self.completes_coils:
            return x
        coils = ifft2(torch.where(self.observed > 0, y, self.predict(x)), norm="ortho")
        power, sensitivity = (each.abs().square().sum(-3, keepdim=True) for each in (coils, self.maps))
        return torch.polar(torch.where(sensitivity > 0, power / sensitivity, 0).sqrt(), x.angle())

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
        return self._solve_normal(y, x, z, lambda v: scale(v, weights), lambda r: scale(r, 1 / (1 + weights)))

    def hiding(self, seed: int, lines: bool = False) -> tuple[Self, Tensor]:
        rows, columns = np.meshgrid(*map(np.fft.fftfreq, self.shape), indexing="ij")
        if lines and self.readout is not None:
            across = rows if self.readout == 1 else columns
            units, distance = np.unique(across, return_inverse=True)[1].reshape(self.shape), np.abs(across)
        else:
            units, distance = np.arange(self.mask.size).reshape(self.shape), np.hypot(rows, columns)
        choices = np.unique(units[self.mask & (distance > KEPT_CENTRE)])
        chosen = np.random.default_rng(seed).permutation(choices)[: math.ceil(HIDDEN_SHARE * len(choices))]
        scored = self._real(self.mask & np.isin(units, chosen)).expand_as(self.observed)
        weights = scored * self._sparseness
        return self.changed(observed=self.observed - scored), weights / weights.sum().clamp_min(1)

    @cached_property
    def _sparseness(self) -> Tensor:
        """W = 1 / (the mask's local density): a sample speaks for the unsampled values around it too."""
        return self._real(1 / gaussian_filter(self.mask.astype(float), DENSITY_WIDTH, mode="wrap").clip(0.02))

    def weighted_product(self, a: Tensor, b: Tensor) -> Tensor:
        return dot(a, self._sparseness * b)

    def weighted_count(self) -> Tensor:
        return (self._sparseness * self.observed).sum()
