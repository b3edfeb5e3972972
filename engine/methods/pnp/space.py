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

from engine.methods.pnp.parameters import PnpParameters
from engine.models.starts import QUIETEST, SearchStart
from engine.records import Evaluation, loss
from engine.settings import Algorithm

Point = tuple[float, ...]


class Pace(NamedTuple):
    """How an algorithm's runs go. mu = lambda / tau^2 has no unit, and says how far a run has come."""

    earliest_end: float  # mu
    least_growth: float  # of mu before a run may end: under heavy noise its first iterations are a plateau
    arrival: float  # the mu near which the best iterate lies
    latest_end: float
    patience: int  # a run ends after this many iterations without progress
    progress: float  # the least fall of a criterion that counts, as a share of it


PACES: dict[Algorithm, Pace] = {"hqs": Pace(0.006, 12, 0.06, 0.6, 2, 2e-3), "admm": Pace(0.25, 1, 0.4, 0.8, 2, 0)}
LONGEST_RUN = 100
PLATEAU = 0.02  # of the criterion
CONTRAST_DEVIATIONS = 5  # of the first image
CONTRAST_RANGE = 0.01, 1.2  # as shares of its peak
SHORTEST_RUN = 4
# Noise over contrast, where the criteria can rank schedules. Under less, hidden blocks reward only their filling in;
# under more, the criteria's own scatter outweighs what a schedule changes.
TELLING_NOISE = 0.002, 0.09
# What float32 and the denoiser can do: log lambda and log tau for a contrast of 1, and the log of the length.
LOWEST, HIGHEST = (-28, -9, math.log(2)), (2, 0.6, math.log(50))


@dataclass(frozen=True)
class Space:
    algorithm: Algorithm
    start: Point
    strides: Point  # the first move along each axis
    contrast: float
    budget: int  # iterations that a search spends one candidate at a time
    watched: tuple[str, ...]
    lowest: float = -math.inf  # log lambda
    gain: float = 1.0  # the unit of the mu in `PACES`
    has_cliff: bool = False
    concession: float = 1.0
    longest_run: int = LONGEST_RUN

    def moved(self, point: Point, offsets: Sequence[float]) -> Point:
        """`point`, plus `offsets` times the first strides, kept within bounds."""
        units = math.log(self.contrast) * np.array([2, 1, 0])
        low, high = np.maximum(units + LOWEST, (self.lowest, -math.inf, -math.inf)), units + HIGHEST
        return tuple(np.clip(np.add(point, np.multiply(offsets, self.strides)), low, high).round(9).tolist())

    def parameters(self, point: Point) -> PnpParameters:
        lam, tau, length = map(math.exp, point)
        mu0 = lam / tau**2
        alpha = max(self.gain * PACES[self.algorithm].arrival / mu0, 2) ** (1 / (length - 1))
        return PnpParameters(self.longest_run, mu0, alpha, lam, self.algorithm, turning=True)

    def has_ended(self, run: Sequence[Evaluation]) -> bool:
        """Whether further iterations are unlikely to lower any watched criterion."""
        last = run[-1].parameters
        assert isinstance(last, PnpParameters)
        first_mu, pace = last.mu0 / self.gain, PACES[self.algorithm]
        mu = first_mu * last.alpha ** (last.iterations - 1)
        earliest_end = min(max(pace.earliest_end, pace.least_growth * first_mu), pace.latest_end)
        if len(run) <= pace.patience or mu < earliest_end:
            return False

        def may_fall(name: str) -> bool:
            losses = [loss(each, name) for each in run]
            before, now = min(losses[: -pace.patience]), min(losses[-pace.patience :])
            is_plateau = now > losses[0] - PLATEAU * abs(losses[0])  # nothing has come out of the noise yet
            return is_plateau or before - now > pace.progress * abs(now)

        return mu >= pace.latest_end or not any(map(may_fall, self.watched))


def space_for(start: SearchStart, first_image: np.ndarray, sigma: float, watched: tuple[str, ...]) -> Space:
    magnitude = np.abs(first_image).astype(float)
    peak = float(magnitude.max()) or 1.0
    contrast = float(np.clip(CONTRAST_DEVIATIONS * magnitude.std(), *np.multiply(CONTRAST_RANGE, peak)))
    # Below the denoiser's own error lambda and mu fall together, so that tau keeps its schedule.
    followed, sigma = max(sigma, start.quietest * contrast), max(sigma, QUIETEST * contrast)
    lam, gain = start.weight * followed**2, start.gain * (followed / sigma) ** 2
    tau = float(np.clip(contrast * start.first_tau.at(sigma / contrast), *np.multiply(start.tau_range, sigma)))
    length = float(np.clip(start.length.at(sigma / contrast), SHORTEST_RUN, start.longest))
    lowest = math.log(start.least_weight * lam) if start.least_weight else -math.inf
    point = math.log(lam), math.log(tau), math.log(length)
    is_misleading = start.has_cliff and not TELLING_NOISE[0] < sigma / contrast < TELLING_NOISE[1]
    strides = start.strides._replace(first_tau=0, length=0) if is_misleading else start.strides
    if followed < sigma:  # the criteria see only that error
        strides = strides._replace(lam=0)
    habits = gain, start.has_cliff, start.concession
    return Space(start.algorithm, point, strides, contrast, start.budget, watched, lowest, *habits)
