"""The coordinates in which the automatic search moves, and where it starts.

A point is (log lambda, log of the first tau, log of the iterations that mu takes to arrive). Good parameters
lie along a curved ridge in (mu0, alpha, lambda), but nearly along the axes here, and a move along either of the first
two leaves the length of a run as it is.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.noise import Noise
from engine.operators.narrowness import is_narrow, is_sharp
from engine.parameters import Algorithm, PnpParameters
from engine.pnp.choice import Choice
from engine.problem import BlurProblem, Problem
from engine.records import Evaluation, loss

Point = tuple[float, ...]


class Pace(NamedTuple):
    """How an algorithm's runs go. mu = lambda / tau^2 has no unit, and says how far a run has come."""

    earliest_end: float  # mu
    arrival: float  # the mu near which the best iterate lies
    latest_end: float
    patience: int  # a run ends after this many iterations without progress
    progress: float  # the least fall of a criterion that counts, as a share of it


PACES: dict[Algorithm, Pace] = {"hqs": Pace(0.006, 0.06, 0.6, 2, 2e-3), "admm": Pace(0.25, 0.4, 0.8, 3, 0)}
LONGEST_RUN = 100
QUIETEST = 3e-4  # noise-free data start as if this share of their contrast were noise


@dataclass(frozen=True)
class Space:
    algorithm: Algorithm
    start: Point
    steps: Point  # the first move along each axis
    contrast: float
    budget: int  # iterations that a search spends one candidate at a time
    watched: tuple[str, ...]
    lowest: float = -math.inf  # log lambda

    def moved(self, point: Point, offsets: Sequence[float]) -> Point:
        """`point`, plus `offsets` times the first steps, kept within what float32 and the denoiser can do."""
        unit = math.log(self.contrast)
        low, high = (max(2 * unit - 28, self.lowest), unit - 9, math.log(2)), (2 * unit + 2, unit + 0.6, math.log(50))
        return tuple(np.clip(np.add(point, np.multiply(offsets, self.steps)), low, high).round(9).tolist())

    def parameters(self, point: Point) -> PnpParameters:
        lam, tau, length = map(math.exp, point)
        mu0 = lam / tau**2
        alpha = max(PACES[self.algorithm].arrival / mu0, 2) ** (1 / (length - 1))
        return PnpParameters(LONGEST_RUN, mu0, alpha, lam, self.algorithm, turning=True)

    def has_ended(self, run: Sequence[Evaluation]) -> bool:
        """Whether further iterations are unlikely to lower any watched criterion."""
        last = run[-1].parameters
        assert isinstance(last, PnpParameters)
        mu, pace = last.mu0 * last.alpha ** (last.iterations - 1), PACES[self.algorithm]
        if len(run) <= pace.patience or mu < pace.earliest_end:
            return False

        def has_fallen(name: str) -> bool:
            losses = [loss(each, name) for each in run]
            before, now = min(losses[: -pace.patience]), min(losses[-pace.patience :])
            return before - now > pace.progress * abs(now)

        return mu >= pace.latest_end or not any(map(has_fallen, self.watched))


def space_for(
    problem: Problem, first_image: np.ndarray, sigma: float, noise: Noise, choice: Choice, algorithm: Algorithm
) -> Space:
    """The starting values were fitted to fine grids on photographs and MR slices; docs/methods.md has the reasons."""
    magnitude = np.abs(first_image).astype(float)
    peak = float(magnitude.max()) or 1.0
    contrast = float(np.clip(5 * magnitude.std(), 0.01 * peak, 1.2 * peak))
    sigma = max(sigma, QUIETEST * contrast)
    lowest = -math.inf
    if isinstance(problem, BlurProblem):
        noisiness, amplification = sigma / contrast / 0.03, _amplification(problem.kernel) / 0.1
        weight, budget = 0.165 * amplification**0.31, 180 if choice.on_trial else 130 if choice.held_out else 115
        if choice.held_out:  # a lower first tau keeps mu0, and so the iterative data step, well conditioned
            tau, length = min(0.55 * contrast, 100 * sigma), 10 * noisiness**-0.2
        else:
            tau, length = 0.8 * contrast * noisiness**0.09, 8.2 * noisiness**-0.13 * amplification**-0.14
        # Under correlated noise no criterion ranks the schedules better than this start does.
        steps = (0.5, 0.0, 0.0) if noise.is_correlated else (0.25, 0.7, 0.35)
        if is_narrow(problem.kernel):
            steps, budget = (0, 0, 0) if noise.is_compression else (0.4, 0.7, 0), 80
            lowest = math.log(0.85 * weight * sigma**2) if noise.is_certain and noise.profile is None else lowest
            if is_sharp(problem.kernel) and not (noise.is_certain or noise.is_compression):
                sigma, steps = max(sigma / noise.whiteness**2, QUIETEST * contrast), (0, 0, 0)
                start = (math.log(weight * sigma**2), math.log(sigma), math.log(4))
                return Space(algorithm, start, steps, contrast, budget, choice.watched)
    else:
        noisiness = sigma / contrast / 0.03
        weight, tau, length = 0.8, 0.5 * contrast, min(24 * noisiness**-0.12, 27)
        # A longer run is always a little better, so the length is not searched. Nor is the first tau under a mask of
        # lines: a high one removes their ghosts, which hidden samples on those same lines cannot see.
        budget, steps = 100, (0.4, 0.7 if problem.readout_axis() is None else 0.0, 0.0)
    if algorithm != natural_algorithm(problem):
        weight, length = (0.8, 16) if algorithm == "admm" else (0.05, 30)
        budget *= 2
    start = (math.log(weight * sigma**2), math.log(max(tau, 4 * sigma)), math.log(max(length, 4)))
    return Space(algorithm, start, steps, contrast, budget, choice.watched, lowest)


def natural_algorithm(problem: Problem) -> Algorithm:
    """HQS is the better on blur. On MRI, ADMM passes in 12 iterations what HQS reaches in 48."""
    return "hqs" if isinstance(problem, BlurProblem) else "admm"


def _amplification(kernel: np.ndarray) -> float:
    """The largest (noise in z / tau)^2 lambda / sigma^2 of a run: max over mu of mean(mu |H|^2 / (|H|^2 + mu)^2).

    A denoiser that is told less than the noise it is given lets the noise through, and the run collapses; so the best
    lambda / sigma^2 rises with this number.
    """
    gain = np.abs(np.fft.fft2(kernel, [max(128, size) for size in kernel.shape])) ** 2
    return max(float(np.mean(mu * gain / (gain + mu) ** 2)) for mu in np.geomspace(1e-4, 1, 13))
