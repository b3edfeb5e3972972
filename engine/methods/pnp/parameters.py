"""The numbers that PnP's search chooses. All are in the data's own units."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

from engine.errors import InputError
from engine.limits import MAX_ITERATIONS
from engine.models.starts import QUIETEST
from engine.problem import check_literals
from engine.settings import Algorithm, Level, Parameters

Axis = Literal["iterations", "mu0", "alpha", "lam"]
Schedule = tuple[float, float, float, Algorithm, bool]
AXES: tuple[Axis, ...] = ("iterations", "mu0", "alpha", "lam")


@dataclass(frozen=True)
class PnpParameters(Parameters):
    """Iteration k = 1..K has the penalty mu = mu0 alpha^(k-1) and the denoiser strength tau = sqrt(lam / mu)."""

    method = "pnp"

    iterations: int
    mu0: float
    alpha: float
    lam: float
    algorithm: Algorithm = "hqs"
    turning: bool = False  # whether the denoiser sees the image in another of its eight orientations each iteration

    def __post_init__(self) -> None:
        if not 1 <= self.iterations <= MAX_ITERATIONS:
            raise InputError(f"K must be between 1 and {MAX_ITERATIONS}")
        if not all(0 < value < math.inf for value in (self.mu0, self.alpha, self.lam)):
            raise InputError("mu0, alpha and lambda must be positive and finite")
        check_literals(self)

    @classmethod
    def falling(
        cls, lam: float, first_tau: float, last_tau: float, iterations: int, algorithm: Algorithm = "hqs"
    ) -> "PnpParameters":
        """The parameters under which tau moves geometrically from `first_tau` to `last_tau`."""
        alpha = (first_tau / last_tau) ** (2 / max(iterations - 1, 1))
        return cls(iterations, lam / first_tau**2, alpha, lam, algorithm)

    @classmethod
    def dpir(cls, sigma: float, white: float = 1.0, algorithm: Algorithm = "hqs") -> "PnpParameters":
        """DPIR's hand-tuned schedule (Zhang et al. 2022), for an image whose white is `white`."""
        sigma = max(sigma, QUIETEST * white)
        return cls.falling(0.23 * sigma**2, 49 / 255 * white, sigma, 8, algorithm)

    def tau(self, iteration: int) -> float:
        return math.exp((math.log(self.lam / self.mu0) - (iteration - 1) * math.log(self.alpha)) / 2)

    @property
    def schedule(self) -> Schedule:
        """What all the iterations of one candidate share."""
        return self.mu0, self.alpha, self.lam, self.algorithm, self.turning

    def moved(self, tuned_at: Level, level: Level) -> Self:
        """lam is the noise's variance times the prior's weight. The penalties stay, so each tau follows the noise."""
        return replace(self, lam=self.lam * (level.noise / tuned_at.noise) ** 2)

    def describe(self) -> str:
        weights = f"μ₀ = {self.mu0:.3g}, α = {self.alpha:.3g}, λ = {self.lam:.3g}"
        return f"{self.algorithm.upper()}, K = {self.iterations}, {weights}"
