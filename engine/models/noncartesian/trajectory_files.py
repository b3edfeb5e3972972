"""A trajectory from any supported file, as (readouts, samples, 2) in the file's own units."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.models.noncartesian.problem import check_values
from engine.models.noncartesian.trajectories import as_pairs, radii
from engine.problem import size_text
from engine.reading.arrays import choose_entry, opened, read_plane
from engine.reading.endings import ending
from engine.reading.entries import Entry, Loaded, Reading

NAMES = ("trajectory", "traj", "ktraj", "k_traj", "coord", "coords", "kloc", "kpos", "kxy", "kxky", "om", "k", "kx")
BART_ENDINGS = (".cfl", ".hdr")
FLAT = 1e-4  # of the largest coordinate: a third one that varies by less is no third dimension
JUMP = 8  # typical steps: a longer one starts another readout
# Half of any trajectory's points lie this far out, as a share of its reach. Half of k-space's values are far weaker.
LEAST_MEDIAN = 0.03


def read_trajectory(file: str | Path, reading: Reading) -> Loaded:
    reading = replace(reading, takes_readouts=True)
    with opened(file, reading) as entries:
        if own := next((entry for entry in entries if "trajectory" in entry.extras), None):
            return Loaded(read_plane(own, reading, (), ("coil",)).extras["trajectory"])
        entry = choose_entry(entries, reading, NAMES, lambda e: (_may_be_trajectory(e, entries), math.prod(e.shape)))
        if ending(file) in BART_ENDINGS:
            return Loaded(_checked(_bart_points(entry, reading)))
        return Loaded(points_of(entry, entries))


def named_trajectories(entries: list[Entry]) -> list[Entry]:
    """Those arrays that go by a trajectory's name and have the form of one, the likeliest first."""
    named = [entry for entry in entries if _short_name(entry) in NAMES and _may_be_trajectory(entry, entries)]
    return sorted(named, key=lambda entry: NAMES.index(_short_name(entry)))


def points_of(entry: Entry, entries: list[Entry]) -> np.ndarray:
    """From complex numbers, real pairs or triples along any axis, or `kx` with the `ky` beside it."""
    if not _may_be_trajectory(entry, entries):
        form = "samples by readouts, complex or with an axis of 2 coordinates"
        raise InputError(f"a trajectory is {form}; this array is {size_text(entry.shape)}")
    check_values(math.prod(entry.shape))
    values = _whole(entry)
    if second := _partner(entry, entries):
        return _checked(np.stack([values, _whole(second)], -1))
    if np.iscomplexobj(values) and values.ndim < 3 and values.imag.any():
        return _checked(as_pairs(values))
    axes = [axis for axis in (-1, 0, 1)[: values.ndim] if values.shape[axis] in (2, 3)]
    if not axes:
        raise InputError(f"this array of {size_text(entry.shape)} holds only one coordinate of a trajectory")
    return _checked(np.moveaxis(values.real, axes[0], -1))


def _bart_points(entry: Entry, reading: Reading) -> np.ndarray:
    """Its first dimensions are the coordinate, the sample and the readout. Frames and slices follow the data's."""
    axes = entry.layouts[0].split(",")
    if entry.shape[0] != 3:
        raise InputError(f"a BART trajectory is 3 x samples x spokes, not {size_text(entry.shape)}")
    space = axes.index("x") + 1
    layout = ",".join([*("colour", "x", "y")[:space], *axes[space:]])
    return read_plane(replace(entry, layouts=(layout,)), reading, ()).array.real


def _checked(points: np.ndarray) -> np.ndarray:
    """(..., 2 or 3), in any order of samples and readouts."""
    if not np.isfinite(points).all():
        raise InputError("the trajectory holds values that are not finite")
    points = points.astype(np.float64)
    reach = np.abs(points).max()
    if points.shape[-1] == 3:
        spans = np.ptp(points.reshape(-1, 3), axis=0)
        if spans.min() > FLAT * reach:
            raise InputError("this trajectory is 3-D; only 2-D ones are supported")
        points = np.delete(points, 2 - spans[::-1].argmin(), -1)
    radius = radii(points)
    if not np.median(radius) > LEAST_MEDIAN * radius.max():
        raise InputError("this is not a trajectory: most of its points lie at the centre")
    if points.ndim == 2:
        return _in_readouts(points)
    # The distance from the centre changes along a readout, and hardly from one readout to the next.
    return points if radius.std(1).mean() >= radius.std(0).mean() else points.swapaxes(0, 1)


def _in_readouts(points: np.ndarray) -> np.ndarray:
    """A plain list of points is cut where it jumps, if it does so at even intervals."""
    steps = radii(np.diff(points, axis=0))
    starts = np.flatnonzero(steps > JUMP * np.median(steps)) + 1
    length = int(np.gcd.reduce([len(points), *starts]))
    return points.reshape(-1, length if length > JUMP else len(points), 2)


def _may_be_trajectory(entry: Entry, entries: list[Entry]) -> bool:
    long = [size for size in entry.shape if size > 1]
    has_axis = len(long) in (2, 3) and bool({2, 3} & set(long))
    return has_axis or (len(long) in (1, 2) and (entry.dtype.kind == "c" or _partner(entry, entries) is not None))


def _partner(entry: Entry, entries: list[Entry]) -> Entry | None:
    wanted = entry.name.lower()[:-1] + "y" if _short_name(entry) == "kx" else None
    return next((other for other in entries if other.name.lower() == wanted and other.shape == entry.shape), None)


def _short_name(entry: Entry) -> str:
    return entry.name.lower().replace("/", ".").rpartition(".")[2]


def _whole(entry: Entry) -> np.ndarray:
    return np.asarray(entry.read((slice(None),) * len(entry.shape))).squeeze()
