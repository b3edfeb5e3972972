"""Non-Cartesian MRI with one coil or several. Its data step needs only torch's FFT, and so runs on any device."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from engine.models.noncartesian import nufft, toeplitz
from engine.models.noncartesian.density import point_spread, sample_areas
from engine.models.noncartesian.problem import NonCartesianProblem
from engine.operators.conjugate_gradients import Accuracy
from engine.operators.linear import Operator
from engine.operators.tensors import dot

# Of the density along a readout. A preconditioner that followed the gaps between readouts down to 0 would magnify
# what leaks into them, and a few steps would never take that out again.
LEAST_GAIN = 0.25
LONELY = 0.9  # the quantile of the samples' areas at which a readout has no neighbour
KEPT = 2  # of each thing that follows from a mask or from data: with and without hidden samples, y and a probe


class NonCartesianMri(Operator):
    """A x = NUFFT(maps . x), where x is the problem's support. `forward` and `adjoint` run on the CPU."""

    warm_accuracy = Accuracy(5, 0)

    def __init__(
        self, problem: NonCartesianProblem, device: torch.device | str, dtype: torch.dtype | None = None
    ) -> None:
        super().__init__(problem.solved_shape, device, dtype)
        self.problem = problem
        rows, columns = (
            slice(side // 2 - part // 2, side // 2 - part // 2 + part)
            for part, side in zip(self.shape, problem.shape, strict=True)
        )
        self._middle = ..., rows, columns
        # The NUFFT is scaled for the support, and the problem for the whole image. The maps take up the difference.
        maps = np.ones((1, *problem.shape)) if problem.maps is None else problem.maps
        self.maps = self.load(math.sqrt(problem.solved_share) * maps[self._middle])
        # An iteration passes the same tensors at every step, and a tensor's hash is its identity.
        self._gains = lru_cache(KEPT)(self._find_gains)
        self._areas = lru_cache(KEPT)(self._find_areas)
        self._areas_by_mask: dict[bytes, np.ndarray] = {}
        self._projected = lru_cache(KEPT)(self._project)

    def load(self, measured: np.ndarray) -> Tensor:
        return torch.tensor(np.ascontiguousarray(measured), dtype=self.dtype.to_complex(), device=self.device)

    def load_weights(self, weights: np.ndarray) -> Tensor:
        """Those of the first coil hold for all."""
        return self._real(weights[0]).expand(weights.shape)

    def unload(self, y: Tensor) -> np.ndarray:
        return y.resolve_conj().cpu().numpy()

    def forward(self, x: Tensor) -> Tensor:
        coils = (each * x for each in self.maps)  # one at a time bounds the memory
        return torch.cat([self.load(nufft.forward(self.unload(each), self.problem.trajectory)) for each in coils], -3)

    def adjoint(self, y: Tensor) -> Tensor:
        images = self.load(nufft.adjoint(self.unload(y), self.problem.trajectory, self.shape))
        return (self.maps.conj() * images).sum(-3, keepdim=True)

    def start(self, y: Tensor, observed: Tensor, hidden: Tensor | None = None) -> Tensor:
        """Gridding: the adjoint, with each sample weighted by the area that it stands for."""
        return self.adjoint(self._areas(observed) * y) / self.problem.solved_share

    def crop(self, x: Tensor) -> Tensor:
        image = x.new_zeros(*x.shape[:-2], *self.problem.shape)
        image[self._middle] = x
        return image

    def extend(self, image: Tensor) -> Tensor:
        return image[self._middle]

    def normal(self, x: Tensor, observed: Tensor | None) -> Tensor:
        gains, _ = self._gains(observed)
        total = torch.zeros_like(x)
        for each in self.maps:  # one padded coil fits in the processor's cache; all at once take 2.5 times as long
            total.addcmul_(each.conj(), toeplitz.convolved(each * x, gains))
        return total

    def misfit(self, y: Tensor, observed: Tensor | None, x: Tensor) -> tuple[Tensor, Tensor]:
        """A'r = A'M y - A'M A x, and |r|^2 = |M y|^2 - Re <x, A'M y + A'r>."""
        projection, energy = self._projected(y, observed)
        descent = projection - self.normal(x, observed)
        return descent, energy - dot(x, projection + descent)

    def next_guess(self, z: Tensor, x: Tensor, earlier_x: Tensor) -> Tensor:
        """In the gaps between readouts the solution is x itself, and a few steps could not move it there."""
        return z + (x - earlier_x)

    def normal_gains(self, observed: Tensor | None) -> Tensor:
        return self._gains(observed)[1]

    def _find_gains(self, observed: Tensor | None) -> tuple[Tensor, Tensor]:
        """Those of the exact convolution on the padded grid, and of the nearest periodic one."""
        trajectory, mask = self.problem.trajectory, self._mask(observed)
        spread = point_spread(trajectory, mask, self.shape)
        least = LEAST_GAIN * self.problem.solved_share / np.quantile(self._areas_of(mask)[mask], LONELY)
        periodic = toeplitz.circulant_gains(spread, self.unload(self.maps)).clip(least)
        return self.load(toeplitz.embedded_gains(spread)), self._real(periodic)

    def _find_areas(self, observed: Tensor) -> Tensor:
        return self._real(self._areas_of(self._mask(observed)))

    def _areas_of(self, mask: np.ndarray) -> np.ndarray:
        """The start and the preconditioner ask for the same ones, which are often the problem's own."""
        if self.shape == self.problem.shape and np.array_equal(mask, self.problem.mask):
            return self.problem.areas
        if (key := mask.tobytes()) not in self._areas_by_mask:
            self._areas_by_mask = {key: sample_areas(self.problem.trajectory, mask, self.shape)}
        return self._areas_by_mask[key]

    def _project(self, y: Tensor, observed: Tensor | None) -> tuple[Tensor, Tensor]:
        kept = y if observed is None else observed * y
        return self.adjoint(kept), dot(kept, kept)

    def _mask(self, observed: Tensor | None) -> np.ndarray:
        return np.ones_like(self.problem.mask) if observed is None else self.unload(observed[0] > 0)

    def _real(self, array: np.ndarray) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array), dtype=self.dtype, device=self.device)
