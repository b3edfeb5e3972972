"""Measures of a reconstruction's error, each a sum over its values of rho(|e|)."""

import math
from dataclasses import dataclass

import numpy as np

from engine.errors import InputError

HUBER_WIDTH = 0.01  # of white
MAX_POWER = 20


@dataclass(frozen=True)
class Norm:
    """rho = |e|^p."""

    p: float = 2

    def __str__(self) -> str:
        return f"{self.p:g}-norm"

    def rho(self, size: np.ndarray) -> np.ndarray:
        return size**self.p

    def weights(self, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """rho' / |e| and rho''. Below p = 2 the first stands in for the second, which is unbounded or zero."""
        slope = self.p * np.maximum(size, 1e-8) ** (self.p - 2)
        return slope, max(self.p - 1, 1) * slope


@dataclass(frozen=True)
class Huber:
    """rho = e^2 / (2 width) up to `width`, and |e| - width / 2 beyond."""

    width: float = HUBER_WIDTH

    def __str__(self) -> str:
        return "Huber" if self.width == HUBER_WIDTH else f"Huber ({self.width:g})"

    def rho(self, size: np.ndarray) -> np.ndarray:
        inner = np.minimum(size, self.width)
        return inner * (size - inner / 2) / self.width

    def weights(self, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """rho' / |e| and rho'', the second kept a little above zero so that a Newton step always exists."""
        slope = 1 / np.maximum(size, self.width)
        return slope, np.where(size < self.width, slope, 0.01 * slope)


Loss = Norm | Huber


def parse_loss(text: str) -> Loss:
    """From a power such as "2" or "5", or from "huber" or "huber:WIDTH"."""
    name, _, width = text.strip().lower().partition(":")
    try:
        if name == "huber" and 0 < float(width or HUBER_WIDTH) < math.inf:
            return Huber(float(width or HUBER_WIDTH))
        if 1 <= float(text) <= MAX_POWER:
            return Norm(float(text))
    except ValueError:
        pass
    raise InputError(f"{text}: a loss is a power from 1 to {MAX_POWER}, huber, or huber:WIDTH")
