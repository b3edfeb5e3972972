"""The levels at which a landscape with cliffs and gaps is contoured, on screen and on paper."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

DROPS = (1, 0.5, 0.25, 0.1, 0.04, 0.012)  # of each level below the best value, as parts of a typical drop


@dataclass(frozen=True)
class Bands:
    """Levels that crowd towards the best value: evenly spaced ones would show the cliffs and not the hilltop."""

    best: float
    levels: tuple[float, ...]  # from worst to best

    @classmethod
    def of(cls, values: np.ndarray, higher_is_better: bool) -> "Bands | None":
        sign = 1 if higher_is_better else -1
        heights = sign * values[np.isfinite(values)]
        if not heights.size:
            return None
        top = float(heights.max())
        drops = top - heights[heights < top - 1e-9 * abs(top)]
        # Where most of the plane lies below a cliff, the few points on the hill still set the scale.
        typical = min(np.percentile(drops, 70), 30 * np.percentile(drops, 10) + 0.1 * abs(top)) if drops.size else 0
        levels = {_rounded_down(top - part * typical, part * typical) for part in DROPS if typical}
        return cls(sign * top, tuple(sign * level for level in sorted(levels)))

    def depth(self, values: Any) -> np.ndarray:
        """The logarithm of the drop from the best value, in which a cliff is gentle enough to interpolate."""
        soft = abs(self.best - self.levels[-1]) if self.levels else 1
        return np.log(np.abs(self.best - np.asarray(values, float)) + 4 * soft)

    def band(self, value: float) -> int:
        return sum(abs(value - self.best) <= abs(level - self.best) for level in self.levels)


def _rounded_down(value: float, error: float) -> float:
    """The roundest number that lies below `value` by less than about half of `error`."""
    step = 10.0 ** math.floor(math.log10(error / 2))
    step *= 5 if 10 * step <= error else 1
    return float(f"{math.floor(value / step) * step:.12g}")


def bridged(xs: np.ndarray, ys: np.ndarray, values: np.ndarray, tried: np.ndarray) -> np.ndarray:
    """Fill each untried point that lies between tried ones in its row or column. A diverged point stays a gap."""
    values, tried = values.copy(), tried.copy()
    for grid, known, along in ((values, tried, xs), (values.T, tried.T, ys), (values, tried, xs)):
        for row in np.flatnonzero((known.sum(axis=1) > 1) & ~known.all(axis=1)):
            there = known[row].copy()
            between = (along > along[there][0]) & (along < along[there][-1]) & ~there
            grid[row, between] = np.interp(along[between], along[there], grid[row, there])
            known[row] |= between
    return values
