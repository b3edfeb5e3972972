"""Problems that no transform diagonalises: true borders, reflexive ones under a lopsided kernel, and coils."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor

from engine.judging.holdout import HoldOut
from engine.methods.steps import Steps
from engine.methods.tikhonov.search import COARSE, Fit
from engine.models.protocol import ForwardModel
from engine.operators.conjugate_gradients import Accuracy
from engine.operators.linear import DataTerm
from engine.operators.regularisers import stencils
from engine.operators.tensors import IMAGE_AXES, dot, to_array
from engine.settings import Span

MOST_ROUNDS, ROUND_STEPS = 8, 48
MORE_STEPS, FINER_TOLERANCE = 3, 300  # for a candidate, than for a trace


class Iterative:
    """Candidates run with some measurements hidden, so that one solve serves every criterion."""

    sweep = Span(1e-3, 10, 13)
    tolerance = COARSE

    def __init__(
        self,
        model: ForwardModel,
        names: Sequence[str],
        seed: int = 0,
        lines: bool = False,
        device: torch.device | str = "cpu",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.model, self.seed, self.lines = model, seed, lines
        self.term = model.data_term(device, dtype)
        self.operator, data = self.term.operator, model.data()
        self.unit = float(np.abs(data).max()) or 1.0  # keeps float32's squares within range
        self.y = self.operator.load(data / self.unit)
        self.powers = [torch.stack([*map(self.operator.power, stencils(name))]).sum(0) for name in names]
        self._candidate = lru_cache(1)(self._thoroughly)

    def fit(self, lambdas: Sequence[float]) -> Fit:
        partial, probe = self._partial, self._probe

        def hat(v: Tensor) -> Tensor:
            return partial.forward(self._solve(partial, v, lambdas))

        x = self._candidate(tuple(lambdas))
        residual, squared = partial.observed * self.y - partial.forward(x), self.unit**2
        varying = x if self._penalty(lambdas).flatten()[0] else x - x.mean(IMAGE_AXES, keepdim=True)  # spares rounding
        return Fit(
            residual=squared * float(dot(residual, residual)),
            freedom=float(dot(probe, probe - hat(probe))),  # Hutchinson's estimate
            size=float(partial.observed.sum()),
            penalty=squared * float(dot(varying, self.operator.filter(varying, self._penalty(lambdas)))),
            slope=squared * float(dot(residual, hat(residual))),
        )

    def held_out(self, lambdas: Sequence[float]) -> float:
        errors = self.y - self.operator.forward(self._candidate(tuple(lambdas)))
        return self.unit**2 * float(dot(errors, self._scored * errors))

    def image(self, lambdas: Sequence[float]) -> np.ndarray:
        """The candidate, which has not seen the hidden measurements."""
        return self.unit * to_array(self._partial.image(self.y, self._candidate(tuple(lambdas))))

    def solve(self, lambdas: Sequence[float], tolerance: float = 1e-3) -> Steps[np.ndarray]:
        """The image from all the data, in rounds of conjugate gradients until it no longer changes."""
        term, crop = replace(self.term, accuracy=Accuracy(ROUND_STEPS, tolerance**2)), self.operator.crop
        x = self._solve(term, self.y, lambdas)
        for _ in range(MOST_ROUNDS):
            yield
            previous, x = x, self._solve(term.with_active_bounds(self.y, x), self.y, lambdas, x)
            if torch.dist(crop(x), crop(previous)) <= tolerance * (crop(x) - self.model.black / self.unit).norm():
                break
        return self.unit * to_array(term.image(self.y, x))

    @cached_property
    def _hold_out(self) -> HoldOut:
        return self.model.hold_out(self.seed, self.lines)

    @cached_property
    def _partial(self) -> DataTerm:
        return self.term.hiding(self._hold_out.hidden)

    @cached_property
    def _scored(self) -> Tensor:
        return self.operator.load_weights(self._hold_out.weights)

    @cached_property
    def _probe(self) -> Tensor:
        signs = np.random.default_rng(self.seed).choice(np.array([-1, 1], np.float32), self.model.exact.shape)
        return self._partial.observed * self.operator.load(signs)

    def _thoroughly(self, lambdas: Sequence[float]) -> Tensor:
        """Hidden values hardly move the objective, so they settle long after the traces do."""
        steps, tolerance = self._partial.accuracy
        accuracy = Accuracy(MORE_STEPS * steps, tolerance / FINER_TOLERANCE)
        return self._solve(replace(self._partial, accuracy=accuracy), self.y, lambdas)

    def _solve(self, term: DataTerm, y: Tensor, lambdas: Sequence[float], guess: Tensor | None = None) -> Tensor:
        start = term.start(y)
        return term.solve(y, torch.zeros_like(start), self._penalty(lambdas), start if guess is None else guess)

    def _penalty(self, lambdas: Sequence[float]) -> Tensor:
        return torch.stack([lam**2 * power for lam, power in zip(lambdas, self.powers, strict=True)]).sum(0)
