"""Measured values that a candidate does not see, and how its prediction of them is scored."""

import math
from dataclasses import dataclass

import numpy as np

HIDDEN_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class HoldOut:
    """The held-out error is (sum of weights |error|^power)^(2 / power). The arrays are shaped like the measurement."""

    hidden: np.ndarray  # bool
    weights: np.ndarray  # positive where a value is scored, and summing to 1
    power: int = 2
    penalty_share: float = 1.0  # of a candidate's penalty that keeps the balance which it has on all the data

    @classmethod
    def scoring(cls, hidden: np.ndarray, weights: np.ndarray, power: int = 2, penalty_share: float = 1.0) -> "HoldOut":
        """From weights of any scale."""
        return cls(hidden, weights / (weights.sum() or 1), power, penalty_share)

    def error(self, differences: np.ndarray) -> float:
        return float(np.sum(self.weights * np.abs(differences).astype(float) ** self.power) ** (2 / self.power))


def random_share(units: np.ndarray, eligible: np.ndarray, seed: int) -> np.ndarray:
    """Hides a share of the units that have an `eligible` value. `units` numbers the values that hide together."""
    choices = np.unique(units[eligible])
    return np.isin(units, np.random.default_rng(seed).permutation(choices)[: math.ceil(HIDDEN_SHARE * len(choices))])
