"""Cartesian MRI with one coil or several."""

from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.fft import fft2, fftshift, ifft2

from engine.models.cartesian.unexplained import with_unexplained
from engine.operators.conjugate_gradients import Accuracy
from engine.operators.linear import Operator, Penalty
from engine.problem import MriProblem

PLANE = (-2, -1)
NEGLIGIBLE = 0.03  # of the penalty: the data step leaves out virtual coils whose gains sum to less


class VirtualCoils(NamedTuple):
    """The maps' principal components, the strongest first."""

    mixing: Tensor
    maps: Tensor
    tails: Tensor  # the mean gain of each and all weaker ones


class Mri(Operator):
    """A x = F(maps . x). Measurements are kept as plain FFTs of centred images, so no step shifts anything."""

    def __init__(self, problem: MriProblem, device: torch.device | str, dtype: torch.dtype | None = None) -> None:
        super().__init__(problem.shape, device, dtype)
        self.maps = None if problem.maps is None else self._complex(problem.maps)
        self.completes_coils = problem.completes_coils

    def _complex(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array.copy(), dtype=self.dtype.to_complex(), device=self.device)

    def _centring(self) -> list[Tensor]:
        """The phases that moving the image's centre from the corner to `size // 2` puts on the rows and the columns."""
        return [self._complex(np.exp(-2j * np.pi * np.fft.fftfreq(side) * (side // 2))) for side in self.shape]

    def load(self, measured: np.ndarray) -> Tensor:
        down, across = self._centring()
        shifted = torch.from_numpy(np.fft.ifftshift(measured, PLANE)).to(self.device, self.dtype.to_complex())
        return shifted.mul_(down[:, None]).mul_(across)

    def load_weights(self, weights: np.ndarray) -> Tensor:
        """Those of the first coil hold for all."""
        plane = torch.tensor(np.fft.ifftshift(weights[0]), dtype=self.dtype, device=self.device)
        return plane.expand(weights.shape)

    def unload(self, y: Tensor) -> np.ndarray:
        down, across = (fftshift(each).conj() for each in self._centring())
        return fftshift(y, PLANE).mul_(down[:, None]).mul_(across).cpu().numpy()

    def forward(self, x: Tensor) -> Tensor:
        return fft2(x if self.maps is None else self.maps * x, norm="ortho")

    def adjoint(self, y: Tensor) -> Tensor:
        images = ifft2(y, norm="ortho")
        return images if self.maps is None else (self.maps.conj() * images).sum(-3, keepdim=True)

    def image(self, y: Tensor, observed: Tensor, x: Tensor) -> Tensor:
        """With several coils, x and what the maps cannot explain, such as signal folded in from outside.

        Either only what stands above the noise; or all of it, as a scanner combines coils: keep the samples, fill in
        the rest, and take the root-sum-of-squares. The phase is that of x.
        """
        if self.maps is None:
            return x
        if self.completes_coils is None:
            return with_unexplained(x, observed * (y - self.forward(x)), self.maps, observed[0])
        if not self.completes_coils:
            return x
        coils = ifft2(torch.where(observed > 0, y, self.forward(x)), norm="ortho")
        power, sensitivity = (each.abs().square().sum(-3, keepdim=True) for each in (coils, self.maps))
        return torch.polar(torch.where(sensitivity > 0, power / sensitivity, 0).sqrt(), x.angle())

    @cached_property
    def _coils(self) -> VirtualCoils:
        assert self.maps is not None
        flat = self.maps.flatten(1)
        gains, directions = torch.linalg.eigh((flat @ flat.mH).cpu() / flat.shape[1])  # not every device has eigh
        mixing = directions.flip(1).mH.resolve_conj().to(self.device)
        return VirtualCoils(mixing, (mixing @ flat).view(self.maps.shape), gains.cumsum(0).flip(0))

    def solve(
        self, y: Tensor, observed: Tensor | None, x: Tensor, penalty: Penalty, guess: Tensor, accuracy: Accuracy
    ) -> Tensor:
        if self.maps is not None:
            coils, fewer = self._coils, copy(self)
            kept = max(int((coils.tails > NEGLIGIBLE * float(torch.as_tensor(penalty).min())).sum()), 1)
            fewer.maps, mixed = coils.maps[:kept], (coils.mixing[:kept] @ y.flatten(-2)).unflatten(-1, self.shape)
            return Operator.solve(
                fewer, mixed, None if observed is None else observed[:kept], x, penalty, guess, accuracy
            )
        # Each sampled frequency moves towards its measurement by 1 / (1 + P); the others stay.
        spectrum, sampled = self.forward(x), 1 if observed is None else observed
        return ifft2(spectrum + sampled / (1 + penalty) * (y - spectrum), norm="ortho")
