"""A forward model's linear operator, and the data term that joins it to the values that were measured."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.fft import fft2, ifft2

from engine.operators.conjugate_gradients import Accuracy, conjugate_gradients
from engine.operators.fourier import frequencies, response
from engine.operators.tensors import dot, to_array, to_tensor

BOUND_SLACK = 0.02  # a clipped value binds once the prediction falls this share short of it

Penalty = Tensor | float  # mu, which may differ across a batch, or a sum of multiples of `Operator.power`


class Operator(ABC):
    """A: from an image, (..., channels, h, w), to every value that could be measured. A subclass needs two methods."""

    accuracy = Accuracy(24, 3e-3)  # of `solve`, where it is iterative
    warm_accuracy: Accuracy | None = None  # if less will do within an iteration, where each solve goes on from the last

    def __init__(self, shape: tuple[int, int], device: torch.device | str, dtype: torch.dtype | None = None) -> None:
        self.shape, self.device, self.dtype = shape, device, dtype or torch.float32

    @abstractmethod
    def forward(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def adjoint(self, y: Tensor) -> Tensor: ...

    def load(self, measured: np.ndarray) -> Tensor:
        """A measurement in this operator's layout, precision and device: three axes, by default those of an image."""
        return to_tensor(measured, self.device, self.dtype.to_complex() if np.iscomplexobj(measured) else self.dtype)

    def load_weights(self, weights: np.ndarray) -> Tensor:
        """A real number for each measured value, laid out as `load` lays those out."""
        return self.load(weights)

    def unload(self, y: Tensor) -> np.ndarray:
        """The inverse of `load`."""
        return to_array(y)

    def start(self, y: Tensor, observed: Tensor, hidden: Tensor | None = None) -> Tensor:
        """The first iterate. It is linear in y, and reads no `hidden` value."""
        return self.adjoint(observed * y)

    def crop(self, x: Tensor) -> Tensor:
        """An iterate on the image's own pixels: by cutting off its border, or by filling in an empty one."""
        return x

    def extend(self, image: Tensor) -> Tensor:
        """An iterate that `crop` takes to `image`."""
        return image

    def image(self, y: Tensor, observed: Tensor, x: Tensor) -> Tensor:
        """The result that an iterate stands for."""
        return self.crop(x)

    def power(self, stencil: np.ndarray) -> Tensor:
        """The eigenvalues of L'L, where L convolves with `stencil`, laid out as `filter` takes them."""
        gains = np.abs(response(stencil, *frequencies(self.shape, half=False))) ** 2
        return torch.tensor(gains, dtype=self.dtype, device=self.device)

    def filter(self, x: Tensor, gains: Tensor) -> Tensor:
        """An iterate with each of its frequencies scaled."""
        filtered = ifft2(gains * fft2(x))
        return filtered if x.is_complex() else filtered.real

    def normal(self, x: Tensor, observed: Tensor | None) -> Tensor:
        """A'M A x, where M keeps the `observed` values, or all."""
        return self.adjoint(_masked(self.forward(x), observed))

    def misfit(self, y: Tensor, observed: Tensor | None, x: Tensor) -> tuple[Tensor, Tensor]:
        """A'r and |r|^2, for r = M (y - A x)."""
        residual = _masked(y - self.forward(x), observed)
        return self.adjoint(residual), dot(residual, residual)

    def normal_gains(self, observed: Tensor | None) -> Tensor | float:
        """A filter, or a number, that is roughly A'M A. It preconditions `solve`."""
        return 1.0

    def next_guess(self, z: Tensor, x: Tensor, earlier_x: Tensor) -> Tensor:
        """Where `solve` should start for x, given that it found z for `earlier_x`."""
        return z

    def solve(
        self, y: Tensor, observed: Tensor | None, x: Tensor, penalty: Penalty, guess: Tensor, accuracy: Accuracy
    ) -> Tensor:
        """argmin_z |M (A z - y)|^2 + (z - x)' P (z - x), where M keeps the `observed` values, or all.

        By default, conjugate gradients on (A'M A + P) z = A'M y + P x, from `guess`.
        """
        weights = torch.as_tensor(penalty, dtype=self.dtype, device=self.device)
        inverse = 1 / (self.normal_gains(observed) + weights)

        def scaled(image: Tensor, gains: Tensor) -> Tensor:
            return gains * image if gains.shape[-1:].numel() == 1 else self.filter(image, gains)

        (descent, misfit), pull = self.misfit(y, observed, guess), scaled(x - guess, weights)
        return guess + conjugate_gradients(
            lambda v: self.normal(v, observed) + scaled(v, weights),
            descent + pull,
            misfit + dot(x - guess, pull),
            accuracy,
            lambda r: scaled(r, inverse),
        )


@dataclass(frozen=True, eq=False)
class DataTerm:
    """|M (A x - y)|^2, where the mask M keeps the values that count. Masks are 1 or 0 for each measured value."""

    operator: Operator
    observed: Tensor
    is_complete: bool  # whether `observed` is all ones, which may allow a closed form
    accuracy: Accuracy
    clipped: Tensor | None = None  # not observed, but known to be at least as high as measured
    hidden: Tensor | None = None  # measured, but held out

    def forward(self, x: Tensor) -> Tensor:
        return self.observed * self.operator.forward(x)

    def start(self, y: Tensor) -> Tensor:
        return self.operator.start(y, self.observed, self.hidden)

    def image(self, y: Tensor, x: Tensor) -> Tensor:
        return self.operator.image(y, self.observed, x)

    def solve(self, y: Tensor, x: Tensor, penalty: Penalty, guess: Tensor | None = None) -> Tensor:
        """The data step. An iterative one starts from `guess`, or else from x."""
        observed = None if self.is_complete else self.observed
        return self.operator.solve(y, observed, x, penalty, x if guess is None else guess, self.accuracy)

    def warm_started(self) -> "DataTerm":
        """For an iteration, in which each data step goes on from the last."""
        return replace(self, accuracy=self.operator.warm_accuracy or self.accuracy)

    def hiding(self, values: np.ndarray) -> "DataTerm":
        hidden = self.operator.load_weights(values)
        clipped = None if self.clipped is None else self.clipped * (1 - hidden)
        return replace(self, observed=self.observed * (1 - hidden), is_complete=False, clipped=clipped, hidden=hidden)

    def with_active_bounds(self, y: Tensor, x: Tensor) -> "DataTerm":
        """For the next data step: a clipped value counts where the iterate x predicts less."""
        if self.clipped is None:
            return self
        falls_short = self.operator.forward(x) < (1 - BOUND_SLACK) * y
        return replace(self, observed=self.observed + self.clipped * falls_short)


class Weights(NamedTuple):
    """A matrix W over the measured values, under which a residual tracks the image's error."""

    apply: Callable[[Tensor], Tensor]
    diagonal: Tensor | float


def _masked(values: Tensor, observed: Tensor | None) -> Tensor:
    return values if observed is None else observed * values
