"""Preconditioned conjugate gradients for a batch of images."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from engine.operators.tensors import dot

ROUND = 4  # steps between two looks at their progress, for each of which a GPU must be waited for


class Accuracy(NamedTuple):
    steps: int  # at most
    tolerance: float  # an image is done once the objective falls by less than this share in `ROUND` steps


def conjugate_gradients(
    apply: Callable[[Tensor], Tensor],
    residual: Tensor,
    objective: Tensor,
    accuracy: Accuracy,
    precondition: Callable[[Tensor], Tensor] = lambda r: r,
    length_of_round: int = ROUND,
) -> Tensor:
    """Solve apply(e) = residual from e = 0, for each image of a batch on its own.

    The equation minimises a quadratic whose value at e = 0 is `objective`.
    """

    def ratio(top: Tensor, bottom: Tensor) -> Tensor:
        return torch.where(bottom > 0, top / bottom, 0)

    direction = precondition(residual)
    size = dot(residual, direction)
    # Steps taken once only rounding error is left would amplify it.
    negligible = size * (10 * torch.finfo(size.dtype).eps) ** 2
    solution, before = torch.zeros_like(residual), objective
    tolerance = accuracy.tolerance * length_of_round / ROUND
    for step in range(1, accuracy.steps + 1):
        applied = apply(direction)
        length = ratio(size * (size > negligible), dot(direction, applied))
        solution.addcmul_(length[..., None, None, None], direction)
        objective = objective - length * size
        if step % length_of_round == 0:
            done = ~(before - objective > tolerance * objective.abs())
            if done.all():
                break
            negligible, before = negligible.masked_fill(done, torch.inf), objective
        residual = residual.addcmul(length[..., None, None, None], applied, value=-1)
        scaled = precondition(residual)
        size, previous = dot(residual, scaled), size
        direction = scaled.addcmul(ratio(size, previous)[..., None, None, None], direction)
    return solution
