"""A trajectory's units, and the size of the image that goes with it."""

import math
from typing import NamedTuple

import numpy as np

from engine.limits import MIN_SIDE
from engine.models.noncartesian.oversampling import lies_within
from engine.models.noncartesian.trajectories import radii

Shape = tuple[int, int]


class Unit(NamedTuple):
    edge: float  # the coordinate of the image's highest frequency
    label: str


PER_FIELD = "1/FOV"
UNITS = {
    "cycles": Unit(0.5, "cycles a pixel"),
    "nyquist": Unit(1, "fractions of the highest frequency"),
    "radians": Unit(math.pi, "radians a pixel"),
}
OVERSHOOT = 1.05  # gradient delays carry a trajectory a little past its edge
USUAL_STEP = 0.9  # a quantile: a spiral starts slowly, and a list of points jumps between readouts
SUPPORT_MARGIN = 8  # pixels on each side, since spokes place the object's edge no more finely
STRAIGHT = 1e-3  # radians a sample
MATCH = 0.1  # the share by which two accounts of the image's size may differ


def likely_units(trajectory: np.ndarray) -> str:
    reach = float(np.abs(trajectory).max())
    if reach <= OVERSHOOT * UNITS["cycles"].edge:
        return "cycles"
    if 1 / OVERSHOOT <= reach <= OVERSHOOT:
        return "nyquist"
    return "radians" if reach <= OVERSHOOT * UNITS["radians"].edge else PER_FIELD


def size_from_reach(trajectory: np.ndarray, matrix: Shape | None) -> Shape:
    """For a trajectory in 1/FOV: twice its largest coordinate, or a header's `matrix` if that is what it fills."""
    reach = 2 * np.abs(trajectory).reshape(-1, 2).max(0)
    if matrix and np.allclose(reach, matrix, rtol=MATCH):
        return matrix
    return _square(float(reach.max()))


def size_from_steps(measured: np.ndarray, trajectory: np.ndarray, mask: np.ndarray) -> Shape:
    """For one in cycles a pixel: the field that it resolves, or half of it if the rest is empty."""
    step = float(np.quantile(radii(np.diff(trajectory, axis=1)), USUAL_STEP))
    if not 0 < step < 1 / (2 * MIN_SIDE):  # scattered points are taken to sample the image about once
        return _square(math.sqrt(mask.sum()))
    fields = _fields_of_turns(trajectory)
    if math.isclose(fields.max(), 0.5 / step, rel_tol=MATCH):  # a spiral made for half the field of its readouts
        return _square(0.5 / step)
    side = np.clip(np.median(fields), 1 / step, 2 / step)
    return _square(side / 2 if find_support(measured, trajectory, mask, _square(side)) else side)


def find_support(measured: np.ndarray, trajectory: np.ndarray, mask: np.ndarray, shape: Shape) -> Shape | None:
    """The middle half of the image and a margin, if the object lies within it, as under twofold oversampling."""
    height, width = shape[0] // 2, shape[1] // 2
    if min(height, width) <= 2 * SUPPORT_MARGIN or not lies_within(measured, trajectory, mask, (height, width)):
        return None
    return height + 2 * SUPPORT_MARGIN, width + 2 * SUPPORT_MARGIN


def within_band(trajectory: np.ndarray, shape: Shape) -> np.ndarray:
    """The samples at frequencies that the image has, give or take a cell and a half."""
    return np.asarray((np.abs(trajectory) <= 0.5 + 1.5 / np.array(shape)).all(-1))


def _fields_of_turns(trajectory: np.ndarray) -> np.ndarray:
    """1 / (the gap between a spiral's arms) = arms (d angle / d radius) / 2 pi. Spokes do not turn, and give 0."""
    arm = trajectory[0, radii(trajectory[0]) > 0]  # the centre has no angle
    turn, growth = np.diff(np.unwrap(np.arctan2(*arm.T))), np.diff(radii(arm))
    rates = np.divide(turn, growth, out=np.zeros_like(turn), where=growth != 0)
    is_straight = np.median(np.abs(turn)) < STRAIGHT if len(turn) else True
    return np.zeros(1) if is_straight else len(trajectory) * np.abs(rates) / (2 * math.pi)


def _square(side: float) -> Shape:
    even = 2 * round(side / 2)
    return even, even
