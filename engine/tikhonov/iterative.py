"""Problems that no transform diagonalises: true borders, reflexive ones under a lopsided kernel, and coils."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from engine.devices import describe_device
from engine.operators.base import Operator, dot, to_array
from engine.operators.factory import operator_for
from engine.problem import BlurProblem, Problem
from engine.settings import Span
from engine.tikhonov.choice import COARSE, Fit
from engine.tikhonov.regularisers import stencils
from engine.tikhonov.steps import Steps

MOST_ROUNDS, ROUND_STEPS = 8, 48


class Iterative:
    """Candidates run with some measurements hidden, so that one solve serves every criterion."""

    sweep = Span(1e-3, 10, 13)
    tolerance = COARSE

    def __init__(
        self,
        problem: Problem,
        names: Sequence[str],
        seed: int = 0,
        lines: bool = False,
        device: torch.device | str = "cpu",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.names, self.device_name = names, describe_device(torch.device(device))
        self.problem = problem
        problem = problem.above(0) if isinstance(problem, BlurProblem) else problem
        self.operator = operator_for(problem, device, dtype)
        self.unit = float(np.abs(problem.measured).max()) or 1.0  # keeps float32's squares within range
        self.y = self.operator.load(problem.measured / self.unit)
        self.powers = [sum(map(self.operator.power, stencils(name))) for name in names]
        self.edges = "reflect" if isinstance(problem, BlurProblem) and problem.borders == "reflexive" else "wrap"
        self.partial, self.scored = self.operator.hiding(seed, lines)
        signs = np.random.default_rng(seed).choice(np.array([-1, 1], np.float32), problem.measured.shape)
        self.probe = self.partial.observed * self.operator.load(signs)
        # Hidden values hardly move the objective, so they settle long after the traces do.
        thorough = self.partial.changed(steps=3 * self.partial.steps, tolerance=self.partial.tolerance / 500)
        self._candidate = lru_cache(1)(lambda lambdas: self._solve(thorough, self.y, lambdas))

    def fit(self, lambdas: Sequence[float]) -> Fit:
        operator = self.partial

        def hat(v: Tensor) -> Tensor:
            return operator.forward(self._solve(operator, v, lambdas))

        x = self._candidate(tuple(lambdas))
        residual, squared = operator.observed * self.y - operator.forward(x), self.unit**2
        return Fit(
            residual=squared * float(dot(residual, residual)),
            freedom=float(dot(self.probe, self.probe - hat(self.probe))),  # Hutchinson's estimate
            size=float(operator.observed.sum()),
            penalty=squared * self._penalty(x.cpu().numpy(), lambdas),
            slope=squared * float(dot(residual, hat(residual))),
        )

    def held_out(self, lambdas: Sequence[float]) -> float:
        errors = self.y - self.partial.predict(self._candidate(tuple(lambdas)))
        return self.unit**2 * float(dot(errors, self.scored * errors))

    def image(self, lambdas: Sequence[float]) -> np.ndarray:
        """The candidate, which has not seen the hidden measurements."""
        return self.unit * to_array(self.partial.result(self.y, self._candidate(tuple(lambdas))))

    def solve(self, lambdas: Sequence[float], tolerance: float = 1e-3) -> Steps[np.ndarray]:
        """The image from all the data, in rounds of conjugate gradients until it no longer changes."""
        operator = self.operator.changed(steps=ROUND_STEPS, tolerance=tolerance**2)
        x = self._solve(operator, self.y, lambdas)
        for _ in range(MOST_ROUNDS):
            yield
            previous, x = x, self._solve(operator.tightened(self.y, x), self.y, lambdas, x)
            if torch.dist(operator.crop(x), operator.crop(previous)) <= tolerance * operator.crop(x).norm():
                break
        image = self.unit * to_array(operator.result(self.y, x))
        return self.problem.with_flaws_kept(image) if isinstance(self.problem, BlurProblem) else image

    def _solve(self, operator: Operator, y: Tensor, lambdas: Sequence[float], guess: Tensor | None = None) -> Tensor:
        start = operator.start(y)
        penalty = sum(lam**2 * power for lam, power in zip(lambdas, self.powers, strict=True))
        return operator.solve(y, torch.zeros_like(start), penalty, start if guess is None else guess)

    def _penalty(self, x: np.ndarray, lambdas: Sequence[float]) -> float:
        return sum(
            lam**2 * float(np.linalg.norm(ndimage.convolve(x, stencil[None], mode=self.edges))) ** 2
            for lam, name in zip(lambdas, self.names, strict=True)
            for stencil in stencils(name)
        )
