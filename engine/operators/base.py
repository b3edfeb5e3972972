"""What every forward model offers. Images are (..., channels, h, w) tensors; any leading axes are a batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np
import torch
from torch import Tensor

IMAGE_AXES = (-3, -2, -1)
ROUND = 4  # steps of conjugate gradients between two looks at their progress


class Operator(ABC):
    """A = observed . predict: a model of every value that could be measured, and a mask of those that were."""

    observed: Tensor  # 1 or 0 for each measurement
    # Where `solve` has no closed form: the most steps of conjugate gradients, and when they end sooner.
    steps: int
    tolerance: float
    error_power = 2  # p in the held-out error, (mean |e|^p)^(2/p)
    penalty_share = 1.0  # of a candidate's penalty that gives this operator the same balance as the complete one

    @abstractmethod
    def load(self, measured: np.ndarray) -> Tensor:
        """A problem's measurement in this operator's layout, precision and device."""

    @abstractmethod
    def unload(self, y: Tensor) -> np.ndarray:
        """The inverse of `load`."""

    @abstractmethod
    def predict(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def adjoint(self, y: Tensor) -> Tensor: ...

    @abstractmethod
    def start(self, y: Tensor) -> Tensor:
        """The first iterate. It is linear in y and reads no hidden value."""

    @abstractmethod
    def solve(self, y: Tensor, x: Tensor, penalty: Tensor | float, guess: Tensor | None = None) -> Tensor:
        """argmin_z |A z - y|^2 + (z - x)' P (z - x), where P is mu I or a sum of multiples of `power(stencil)`.

        An iterative solve starts from `guess`, or else from x.
        """

    @abstractmethod
    def power(self, stencil: np.ndarray) -> Tensor:
        """The eigenvalues of L'L, where L convolves with `stencil`, laid out as `solve` takes them."""

    @abstractmethod
    def hiding(self, seed: int, lines: bool = False) -> tuple[Self, Tensor]:
        """This operator with some measurements hidden, and the weights (of sum 1) that score their prediction.

        `lines` hides whole lines of k-space, where the mask is made of them.
        """

    @abstractmethod
    def weighted_product(self, a: Tensor, b: Tensor) -> Tensor:
        """Re <a, W b> over the measurements, with the W that makes a residual track the image's error."""

    @abstractmethod
    def weighted_count(self) -> Tensor:
        """The trace of W over the observed measurements."""

    def forward(self, x: Tensor) -> Tensor:
        return self.observed * self.predict(x)

    def crop(self, x: Tensor) -> Tensor:
        """The part of an iterate that lies within the image."""
        return x

    def result(self, y: Tensor, x: Tensor) -> Tensor:
        """The image that an iterate stands for."""
        return self.crop(x)

    def tightened(self, y: Tensor, x: Tensor) -> Self:
        """The operator for the next data step, given the iterate x: it differs only where the sensor clipped."""
        return self

    def _solve_normal(
        self,
        y: Tensor,
        x: Tensor,
        z: Tensor,
        penalise: Callable[[Tensor], Tensor],
        precondition: Callable[[Tensor], Tensor],
    ) -> Tensor:
        """(A'A + P) z = A'y + P x, improving on the given z."""
        misfit, pull = self.observed * y - self.forward(z), penalise(x - z)
        return z + conjugate_gradients(
            lambda v: self.adjoint(self.predict(v)) + penalise(v),
            self.adjoint(misfit) + pull,
            dot(misfit, misfit) + dot(x - z, pull),
            self.steps,
            self.tolerance,
            precondition,
        )

    def changed(self, **attributes: object) -> Self:
        twin = copy(self)
        vars(twin).update(attributes)
        return twin


def dot(a: Tensor, b: Tensor) -> Tensor:
    """Re <a, b> for each image of a batch."""
    if a.is_complex():
        return (torch.view_as_real(a) * torch.view_as_real(b)).sum((-4, -3, -2, -1))
    return (a * b).sum(IMAGE_AXES)


def conjugate_gradients(
    apply: Callable[[Tensor], Tensor],
    residual: Tensor,
    objective: Tensor,
    steps: int,
    tolerance: float,
    precondition: Callable[[Tensor], Tensor] = lambda r: r,
) -> Tensor:
    """Solve apply(e) = residual from e = 0, for each image of a batch on its own.

    The equation minimises a quadratic whose value at e = 0 is `objective`. An image is done once a round of steps
    lowers that by less than the share `tolerance`. A GPU is waited for only between rounds.
    """

    def ratio(top: Tensor, bottom: Tensor) -> Tensor:
        return torch.where(bottom > 0, top / bottom, 0)

    direction = precondition(residual)
    size = dot(residual, direction)
    # Steps taken once only rounding error is left would amplify it.
    negligible = size * (10 * torch.finfo(size.dtype).eps) ** 2
    solution, before = torch.zeros_like(residual), objective
    for step in range(1, steps + 1):
        applied = apply(direction)
        length = ratio(size * (size > negligible), dot(direction, applied))
        solution.addcmul_(length[..., None, None, None], direction)
        objective = objective - length * size
        if step % ROUND == 0:
            done = ~(before - objective > tolerance * objective.abs())
            if done.all():
                break
            negligible, before = negligible.masked_fill(done, torch.inf), objective
        residual = residual.addcmul(length[..., None, None, None], applied, value=-1)
        scaled = precondition(residual)
        size, previous = dot(residual, scaled), size
        direction = scaled.addcmul(ratio(size, previous)[..., None, None, None], direction)
    return solution


def centred_at_origin(stencil: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """`stencil` on a periodic grid, with its element `size // 2` at the origin."""
    grid = np.zeros(shape)
    rows, columns = ((np.arange(size) - size // 2) % side for size, side in zip(stencil.shape, shape, strict=True))
    np.add.at(grid, np.ix_(rows, columns), stencil)
    return grid


def to_array(image: Tensor) -> np.ndarray:
    """A copy of one (channels, H, W) image as (H, W) or (H, W, 3)."""
    return image.movedim(0, -1).squeeze(-1).cpu().numpy().copy()


def to_tensor(image: np.ndarray, device: torch.device | str, dtype: torch.dtype | None = None) -> Tensor:
    """The inverse of `to_array`."""
    return torch.from_numpy(np.moveaxis(np.atleast_3d(image), -1, 0).copy()).to(dtype=dtype).to(device)
