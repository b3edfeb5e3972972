"""Trajectories to simulate with, (readouts, samples, 2) in cycles a pixel, and a part of one."""

import math

import numpy as np

from engine.errors import InputError
from engine.models.noncartesian.problem import check_values
from engine.reading.builders import Argument, Builder, parse_spec

Shape = tuple[int, int]

OVERSAMPLING = 2  # along a readout, as scanners have it
GOLDEN_ANGLE = math.pi * (math.sqrt(5) - 1) / 2  # 111.25 degrees (Winkelmann et al. 2007)
FULL_CENTRE = 0.1  # of a spiral's radius: within it the turns lie about one cell apart
_SPIRAL_POINTS = 8192  # at which its length is measured


def radial(shape: Shape, spokes: int) -> np.ndarray:
    return _spokes(shape, np.arange(spokes) * math.pi / spokes)


def golden(shape: Shape, spokes: int) -> np.ndarray:
    return _spokes(shape, np.arange(spokes) * GOLDEN_ANGLE)


def spiral(shape: Shape, interleaves: int, acceleration: float) -> np.ndarray:
    """Arms from the centre out, sampled at even steps. The gap between them grows from 1 cell to `acceleration`."""
    side = max(shape)
    radius = np.linspace(0, 0.5, _SPIRAL_POINTS)
    gap = np.interp(2 * radius, (FULL_CENTRE / 2, 3 * FULL_CENTRE), (1, acceleration)) / side
    turning = 2 * np.pi / (interleaves * gap)  # d angle / d radius
    angle, length = (_integral(rate, radius) for rate in (turning, np.hypot(1, radius * turning)))
    places = np.arange(0, length[-1], 1 / (OVERSAMPLING * side))
    check_values(interleaves * len(places))
    arm = np.interp(places, length, radius) * np.exp(1j * np.interp(places, length, angle))
    return as_pairs(np.outer(np.exp(2j * np.pi * np.arange(interleaves) / interleaves), arm))


_SPOKES = Argument("spokes", 64, 2, 1024, "Full sampling takes 1.57 spokes for each pixel of a side", integer=True)
_INTERLEAVES = Argument("arms", 16, 1, 256, "The number of interleaves", integer=True)
_ACCELERATION = Argument("acceleration", 3, 1, 16, "How far the outer turns lie apart; 1 is full sampling")

TRAJECTORIES = {
    "golden": Builder("Golden angle", "Spokes, each turned by 111.25° from the last", (_SPOKES,), golden),
    "radial": Builder("Radial", "Spokes at even angles", (_SPOKES,), radial),
    "spiral": Builder("Spiral", "Interleaved arms with a full centre", (_INTERLEAVES, _ACCELERATION), spiral),
}


def build_trajectory(spec: str, shape: Shape) -> np.ndarray:
    name, values = parse_spec(spec, TRAJECTORIES)
    return TRAJECTORIES[name].make(shape, *values)


def as_pairs(points: np.ndarray) -> np.ndarray:
    """Of complex coordinates, whose real part belongs to the image's first axis."""
    return np.stack([points.real, points.imag], -1)


def radii(points: np.ndarray) -> np.ndarray:
    return np.hypot(points[..., 0], points[..., 1])


def spread_readouts(trajectory: np.ndarray, count: int) -> np.ndarray:
    """Which readouts a shorter scan would have: the first, as under a golden angle, or else every so-manyth."""
    total = len(trajectory)
    if not 1 <= count <= total:
        raise InputError(f"the scan has {total} spokes, so from 1 to {total} can be kept, not {count}")
    far = radii(trajectory).mean(0).argmax()
    # A spoke through the centre covers two opposite directions.
    is_two_sided = np.sum(trajectory[:, 0] * trajectory[:, -1]) < -0.25 * np.sum(trajectory[:, far] ** 2)
    period = np.pi if is_two_sided and _is_straight(trajectory) else 2 * np.pi
    angles = np.arctan2(*trajectory[:, far].T) % period

    def unevenness(kept: np.ndarray) -> float:
        ordered = np.sort(angles[kept])
        return float(np.sum(np.diff(ordered, append=ordered[0] + period) ** 2))

    return min(np.arange(count), np.arange(count) * total // count, key=unevenness)


def _is_straight(trajectory: np.ndarray) -> bool:
    length = radii(np.diff(trajectory, axis=1)).sum()
    return bool(radii(trajectory[:, -1] - trajectory[:, 0]).sum() > 0.9 * length)


def _spokes(shape: Shape, angles: np.ndarray) -> np.ndarray:
    samples = OVERSAMPLING * max(shape)
    check_values(len(angles) * samples)
    return as_pairs(np.outer(np.exp(1j * angles), (np.arange(samples) + 0.5) / samples - 0.5))


def _integral(rate: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum((rate[1:] + rate[:-1]) / 2 * np.diff(places))])
