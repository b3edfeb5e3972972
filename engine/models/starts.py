"""Where PnP's automatic search starts. The constants were fitted to fine grids; docs/methods.md has the reasons."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from engine.settings import Algorithm

TYPICAL_NOISE = 0.03  # of the contrast
QUIETEST = 3e-4  # of the contrast: the denoiser's own error, below which a weaker tau changes nothing


class PowerLaw(NamedTuple):
    """factor (sigma / contrast / TYPICAL_NOISE)^exponent."""

    factor: float
    exponent: float = 0.0

    def at(self, relative_noise: float) -> float:
        return self.factor * (relative_noise / TYPICAL_NOISE) ** self.exponent


class Strides(NamedTuple):
    """The first move in the logarithm of each. An axis with 0 is not searched."""

    lam: float
    first_tau: float
    length: float


@dataclass(frozen=True)
class SearchStart:
    algorithm: Algorithm
    weight: float  # lambda / sigma^2
    first_tau: PowerLaw  # as a share of the contrast
    length: PowerLaw  # the iterations that mu takes to arrive
    strides: Strides
    budget: int  # iterations that a search spends one candidate at a time
    tau_range: tuple[float, float] = (4, math.inf)  # of the first tau, in noise deviations
    longest: float = math.inf
    least_weight: float = 0.0  # as a share of `weight`
    concession: float = 1.0  # the factor on that share, once a step down to it has clearly gained
    gain: float = 1.0  # of A'A where it sees the image. A run has arrived once mu stands in the usual ratio to it.
    quietest: float = QUIETEST  # the least noise that lambda follows, as a share of the contrast
    has_cliff: bool = False  # whether the best lambda lies just above a collapse, which draws a parabola's vertex away


# For an operator that misses part of the image altogether. There ADMM passes in 12 iterations what HQS reaches in 48,
# and a longer run is always a little better, so the length is not searched.
UNDERSAMPLED = SearchStart("admm", 0.8, PowerLaw(0.5), PowerLaw(24, -0.12), Strides(0.4, 0.7, 0), 100, longest=27)
# The weight and the length of each algorithm where the other one suits the problem better.
SECOND_CHOICE: dict[Algorithm, tuple[float, PowerLaw]] = {"admm": (0.8, PowerLaw(16)), "hqs": (0.05, PowerLaw(30))}


def with_algorithm(start: SearchStart, algorithm: Algorithm) -> SearchStart:
    if algorithm == start.algorithm:
        return start
    weight, length = SECOND_CHOICE[algorithm]
    return replace(start, algorithm=algorithm, weight=weight, length=length, budget=2 * start.budget, longest=math.inf)
