"""Centred k-space sampling masks from a spec.

Each pattern ranks all positions (or all columns) and takes the best, so it reaches its rate to within one of them.
"""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from engine.operators.bands import bands
from engine.reading.builders import SEED, Argument, Builder, parse_spec

Shape = tuple[int, int]
Cost = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of radii and angles


def radial(shape: Shape, rate: float) -> np.ndarray:
    core = _core_radius(shape, rate)
    spokes = max(round(np.pi * core), 1)

    def distance(radius: np.ndarray, angle: np.ndarray) -> np.ndarray:
        return radius * np.sin(_off_whole(angle * (spokes / np.pi)) * (np.pi / spokes))

    return _around_core(shape, rate, core, distance)


def spiral(shape: Shape, rate: float) -> np.ndarray:
    """One arm whose turns lie radius / core pixels apart."""
    core = _core_radius(shape, rate)

    def distance(radius: np.ndarray, angle: np.ndarray) -> np.ndarray:
        pitch = np.maximum(radius / core, 1)
        return pitch * _off_whole(core * np.log(pitch) - angle / (2 * np.pi))

    return _around_core(shape, rate, core, distance)


def variable_density(shape: Shape, rate: float, decay: float, seed: int) -> np.ndarray:
    """Points with probability min(1, c / radius^decay), around a full centre that holds a tenth of them."""
    core, random = math.sqrt(0.1 * rate * math.prod(shape) / np.pi), np.random.default_rng(seed)
    return _around_core(shape, rate, core, lambda radius, _: random.random(radius.shape, np.float32) * radius**decay)


def random_lines(shape: Shape, rate: float, centre: float, seed: int) -> np.ndarray:
    columns, missing = _central_columns(shape[1], rate, centre)
    columns[np.random.default_rng(seed).permutation(np.flatnonzero(~columns))[:missing]] = True
    return np.tile(columns, (shape[0], 1))


def equispaced_lines(shape: Shape, rate: float, centre: float) -> np.ndarray:
    columns, missing = _central_columns(shape[1], rate, centre)
    free = np.flatnonzero(~columns)
    columns[free[(2 * np.arange(missing) + 1) * len(free) // max(2 * missing, 1)]] = True
    return np.tile(columns, (shape[0], 1))


_RATE = Argument("rate", 0.3, 0.01, 1, "The fraction of k-space that is sampled")
_CENTRE = Argument("centre", 0.08, 0, 1, "The width of the fully sampled band, as a fraction of all columns")
_DECAY = Argument("decay", 2, 0, 6, "How fast the density falls away from the centre; 0 is uniform")

MASKS = {
    "radial": Builder("Radial", "Spokes through the centre of k-space", (_RATE,), radial),
    "spiral": Builder("Spiral", "A spiral that opens out from the centre", (_RATE,), spiral),
    "lines": Builder("Random lines", "Random columns and a central band", (_RATE, _CENTRE, SEED), random_lines),
    "equispaced": Builder(
        "Equispaced lines", "Evenly spaced columns and a central band", (_RATE, _CENTRE), equispaced_lines
    ),
    "density": Builder(
        "Variable density", "Random points, denser towards the centre", (_RATE, _DECAY, SEED), variable_density
    ),
}


def build_mask(spec: str, shape: Shape) -> np.ndarray:
    name, values = parse_spec(spec, MASKS)
    return MASKS[name].make(shape, *values)


def describe_rate(mask: np.ndarray) -> str:
    rate = mask.mean()
    return f"{rate:.1%} of k-space is sampled" + (f" ({1 / rate:.1f}-fold acceleration)" if 0 < rate < 0.95 else "")


def _offsets(shape: Shape) -> list[np.ndarray]:
    return [np.arange(side, dtype=np.float32) - side // 2 for side in shape]


def _around_core(shape: Shape, rate: float, core: float, cost_at: Cost) -> np.ndarray:
    """A full core, and the positions of least cost outside it."""
    (rows, columns), cost = _offsets(shape), np.empty(shape, np.float32)
    for band in bands(shape):
        radius, angle = np.hypot(rows[band, None], columns), np.arctan2(rows[band, None], columns)
        cost[band] = np.where(radius < core, radius - core, cost_at(radius, angle))
    return _lowest(cost, rate)


def _core_radius(shape: Shape, rate: float) -> float:
    """The c for which curves one pixel wide, covering min(1, c / radius) of each ring, reach the rate."""
    (rows, columns), step = _offsets(shape), max(min(shape) // 256, 1)
    radii = np.maximum(np.hypot(rows[::step, None], columns[::step]), 0.5)
    cores = np.geomspace(0.01, radii.max(), 4096)
    return float(cores[bisect_left(cores[:-1], rate, key=lambda core: np.minimum(core / radii, 1).mean())])


def _off_whole(values: np.ndarray) -> np.ndarray:
    return np.abs(values - np.round(values))


def _count(rate: float, total: int) -> int:
    return math.ceil(round(rate * total, 6))


def _lowest(cost: np.ndarray, rate: float) -> np.ndarray:
    count = _count(rate, cost.size)
    mask = np.zeros(cost.shape, bool)
    mask.flat[np.argpartition(cost, count - 1, axis=None)[:count]] = True
    return mask


def _central_columns(width: int, rate: float, centre: float) -> tuple[np.ndarray, int]:
    """The central band, and how many more columns the rate asks for."""
    total = _count(rate, width)
    band = min(max(round(centre * width), 1), total)
    first = width // 2 - band // 2
    columns = np.zeros(width, bool)
    columns[first : first + band] = True
    return columns, total - band
