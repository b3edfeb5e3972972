"""Solutions at the speed of a slider: everything that does not depend on lambda is done once."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from engine.problem import BlurProblem, Problem, Region
from engine.tikhonov.bases import as_image, basis_for, planes
from engine.tikhonov.choice import Search
from engine.tikhonov.extension import diagonal_stand_in
from engine.tikhonov.matrices import Deconvolution
from engine.tikhonov.regularisers import norm
from engine.tikhonov.spectrum import Spectrum
from engine.tikhonov.steps import finish

MOST_VALUES = 1 << 22  # of a larger image only the centre is previewed
CENTRE_SIDE, CHOICE_SIDE, SIGNAL_SIZE = 1024, 384, 256


class Preview:
    """Exact where a transform diagonalises the problem, and close to it under true borders."""

    def __init__(self, problem: Problem, regularisers: Sequence[str] = ("gradient",)) -> None:
        self.problem, self.regularisers = problem, tuple(regularisers)
        self.region: Region | None = None
        if isinstance(problem, BlurProblem) and problem.measured.size > MOST_VALUES:
            self.region = _centre(problem, CENTRE_SIDE)
            problem = problem.cropped(self.region)
        self._shape = problem.shape
        self.spectrum = spectrum = _spectrum(problem, regularisers)
        # Single precision halves the time of every redraw.
        self._basis = basis = copy(spectrum.basis)
        self._u = (spectrum.beta * basis.c.conj()).astype(
            np.complex64 if np.iscomplexobj(spectrum.beta) else np.float32
        )
        basis.c2, basis.powers = basis.c2.astype(np.float32), [power.astype(np.float32) for power in basis.powers]

        if isinstance(problem, BlurProblem) and np.prod(problem.shape) > 2 * CHOICE_SIDE**2:
            self.spectrum = _spectrum(problem.cropped(_centre(problem, CHOICE_SIDE)), regularisers)
        choice = finish(Search(self.spectrum, [1 / norm(name) for name in regularisers]).safe_choice())
        self.suggested, self._sigma = choice.lambdas, choice.variance**0.5
        self._last: tuple[tuple[float, ...], np.ndarray] | None = None
        self._deconvolution: Deconvolution | None = None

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
        image = as_image(channels[:, : self._shape[0], : self._shape[1]])
        if self.region is None:
            return image
        whole = self.problem.measured.astype(np.float32)
        whole[self.region.slices] = image
        return whole

    def as_signal(self, row: np.ndarray, lam: float) -> dict[str, np.ndarray]:
        """The middle of a sharp row as a problem of its own, under this one's horizontal blur and noise level."""
        assert isinstance(self.problem, BlurProblem)
        sharp = row[max(len(row) - SIGNAL_SIZE, 0) // 2 :][:SIGNAL_SIZE]
        if self._deconvolution is None:
            self._deconvolution = Deconvolution(self.problem.kernel.sum(axis=0), len(sharp), self._sigma)
        return self._deconvolution.run(sharp, lam)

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


def _spectrum(problem: Problem, regularisers: Sequence[str]) -> Spectrum:
    stand_in = diagonal_stand_in(problem)
    return Spectrum(basis_for(stand_in, regularisers), planes(stand_in))


def _centre(problem: BlurProblem, side: int) -> Region:
    height, width = (
        min(max(side, 2 * reach), whole) for reach, whole in zip(problem.kernel.shape, problem.shape, strict=True)
    )
    return Region((problem.shape[0] - height) // 2, (problem.shape[1] - width) // 2, height, width)
