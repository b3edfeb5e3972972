"""Solutions at the speed of a slider: everything that does not depend on lambda is done once."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from engine.methods.steps import finish
from engine.methods.tikhonov.search import LambdaSearch
from engine.methods.tikhonov.spectrum import Spectrum
from engine.models import model_of
from engine.models.protocol import ForwardModel
from engine.operators.bases import as_image
from engine.operators.regularisers import norm
from engine.problem import Problem, Region

MOST_VALUES = 1 << 22  # of a larger image only the centre is previewed
CENTRE_SIDE, CHOICE_SIDE = 1024, 384


class Preview:
    """Exact where a transform diagonalises the problem, and close to it under true borders."""

    def __init__(self, problem: Problem, regularisers: Sequence[str] = ("gradient",)) -> None:
        self.problem, self.regularisers = problem, tuple(regularisers)
        model, is_large = model_of(problem), problem.measured.size > MOST_VALUES
        self.region = _centre(model, CENTRE_SIDE) if is_large else None
        model = model.cropped(self.region)
        self._shape, self._stored = model.problem.shape, model.stored
        self.spectrum = spectrum = _spectrum(model, regularisers)
        # Single precision halves the time of every redraw.
        self._basis = basis = copy(spectrum.basis)
        self._u = (spectrum.beta * basis.c.conj()).astype(
            np.complex64 if np.iscomplexobj(spectrum.beta) else np.float32
        )
        basis.c2, basis.powers = basis.c2.astype(np.float32), [power.astype(np.float32) for power in basis.powers]

        if np.prod(self._shape) > 2 * CHOICE_SIDE**2 and (centre := _centre(model, CHOICE_SIDE)):
            self.spectrum = _spectrum(model.cropped(centre), regularisers)
        choice = finish(LambdaSearch(self.spectrum, [1 / norm(name) for name in regularisers]).safe_pick())
        self.suggested, self.sigma = choice.lambdas, choice.variance**0.5
        self._last: tuple[tuple[float, ...], np.ndarray] | None = None

    @cached_property
    def suggested_image(self) -> np.ndarray:
        return self.image(self.suggested)

    def image(self, lambdas: Sequence[float]) -> np.ndarray:
        """The last one is remembered, since several views ask for it."""
        if self._last is None or self._last[0] != tuple(lambdas):
            self._last = tuple(lambdas), self._solve(lambdas)
        return self._last[1]

    def _solve(self, lambdas: Sequence[float]) -> np.ndarray:
        channels = self._basis.synthesise(self._u * self._basis.reciprocal(lambdas))
        image = self._stored(as_image(channels[:, : self._shape[0], : self._shape[1]]))
        if self.region is None:
            return image
        whole = model_of(self.problem).first_image().astype(image.dtype)
        whole[self.region.slices] = image
        return whole

    def picard(self, lambdas: Sequence[float], groups: int = 80) -> dict[str, np.ndarray]:
        """The spectrum in order of falling |c| / |s|, as medians over equal groups.

        "index" is the place in the order, "c" is |c|, "data" is |beta|, "naive" is |beta / c|, "phi" the filter
        factor and "solution" phi |beta / c|.
        """
        basis = self.spectrum.basis
        seen = (basis.weights > 0) & (basis.c2 > 0)
        c, data = np.sqrt(basis.c2[seen]), np.sqrt(self.spectrum.energy[seen] / len(self.spectrum.y))
        phi = basis.filter_factors(lambdas)[seen]
        order = np.argsort(basis.penalty(lambdas if any(lambdas) else [1] * len(lambdas))[seen] / c**2)
        table = np.array([np.arange(1, len(c) + 1), *(row[order] for row in (c, data, data / c, phi, phi * data / c))])
        size = max(len(c) // groups, 1)
        medians = np.median(table[:, len(c) % size :].reshape(len(table), -1, size), axis=2)
        return dict(zip(("index", "c", "data", "naive", "phi", "solution"), medians, strict=True))


def _spectrum(model: ForwardModel, regularisers: Sequence[str]) -> Spectrum:
    stand_in = model.diagonal_stand_in()
    return Spectrum(stand_in.basis(regularisers), stand_in.planes())


def _centre(model: ForwardModel, side: int) -> Region | None:
    """None if the problem cannot be cut."""
    if model.tiling is None:
        return None
    shape = model.problem.shape
    height, width = (min(max(side, 2 * model.tiling.reach), whole) for whole in shape)
    return Region((shape[0] - height) // 2, (shape[1] - width) // 2, height, width)
