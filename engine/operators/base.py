"""What every forward model offers. Images are (..., channels, h, w) tensors; any leading axes are a batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np
import torch
from torch import Tensor

IMAGE_AXES = (-3, -2, -1)


class Operator(ABC):
    """A = observed . predict: a model of every value that could be measured, and a mask of those that were."""

    observed: Tensor  # 1 or 0 for each measurement
    steps: int  # of conjugate gradients, where `solve` has no closed form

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
    def hiding(self, seed: int) -> tuple[Self, Tensor]:
        """This operator with some measurements hidden, and the weights (of sum 1) that score their prediction."""

    @abstractmethod
    def weighted_product(self, a: Tensor, b: Tensor) -> Tensor:
        """Re <a, W b> over the measurements, with the W that makes a residual track the image's error."""

    @abstractmethod
    def weighted_count(self) -> Tensor:
        """The trace of W over the observed measurements."""

    def forward(self, x: Tensor) -> Tensor:
        return self.observed * self.predict(x)

    def crop(self, x: Tensor) -> Tensor:
        """The part of an iterate that the user sees."""
        return x

    def tightened(self, y: Tensor, x: Tensor) -> Self:
        """The operator for the next data step, given the iterate x: it differs only where the sensor clipped."""
        return self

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
    steps: int,
    precondition: Callable[[Tensor], Tensor] = lambda r: r,
) -> Tensor:
    """Solve apply(e) = residual from e = 0 for each image of a batch. A fixed number of steps never waits on a GPU."""

    def ratio(top: Tensor, bottom: Tensor) -> Tensor:
        return torch.where(bottom > 0, top / bottom, 0)[..., None, None, None]

    direction = precondition(residual)
    size = dot(residual, direction)
    # Steps taken once only rounding error is left would amplify it.
    negligible = size * (10 * torch.finfo(size.dtype).eps) ** 2
    solution = torch.zeros_like(residual)
    for step in range(steps):
        applied = apply(direction)
        length = ratio(size * (size > negligible), dot(direction, applied))
        solution.addcmul_(length, direction)
        if step < steps - 1:
            residual = residual.addcmul(length, applied, value=-1)
            scaled = precondition(residual)
            size, previous = dot(residual, scaled), size
            direction = scaled.addcmul(ratio(size, previous), direction)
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
    return torch.tensor(np.moveaxis(np.atleast_3d(image), -1, 0).copy(), dtype=dtype, device=device)
