"""The samples of a non-Cartesian scan from any supported file, laid out as its trajectory is."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np

from engine.errors import BlankError, InputError
from engine.models.cartesian.coils import root_sum_of_squares
from engine.models.cartesian.kspace_files import KSPACE_NAMES, is_complex
from engine.models.noncartesian.calibration import VIRTUAL_COILS
from engine.models.noncartesian.problem import check_values
from engine.models.noncartesian.trajectories import radii
from engine.models.noncartesian.trajectory_files import BART_ENDINGS, named_trajectories, points_of
from engine.problem import size_text
from engine.reading.arrays import choose_entry, opened, read_plane, single_precision
from engine.reading.endings import ending
from engine.reading.entries import Entry, Loaded, Reading
from engine.reading.origin import Origin

NO_TRAJECTORY = "radial or spiral k-space needs its trajectory: add --trajectory FILE, or open both files together"
CENTRAL_SHARE = 0.05  # of the samples, ranked by their distance from the centre
CLEAR_PEAK, LEAST_AT_CENTRE = 3, 0.25  # times the typical sample; of its excess over that
# Every spoke or arm passes the centre of k-space, so each has the same sharp peak at the same sample.
FEWEST_READOUTS, SHORTEST_READOUT = 4, 32
PEAKS_ALIKE, PEAK_OVER_REST = 0.4, 15
MOST_EXAMINED = 16_000_000  # values: a larger array is not read merely to see what it is
_PLANE = ("y", "x")  # as `read_plane` calls the readout and its samples


def read_scan(file: str | Path, reading: Reading, trajectory: np.ndarray | None) -> Loaded:
    """(coils, readouts, samples). Without a `trajectory` the file must hold its own, which is then an extra."""
    reading = replace(reading, takes_readouts=True)
    with opened(file, reading) as entries:
        own, taken = _own_trajectory(entries)
        points = own if trajectory is None else trajectory
        entries = [entry for entry in entries if entry is not taken]
        entries = [entry for entry in entries if is_complex(entry)] or entries
        entry = choose_entry(entries, reading, KSPACE_NAMES, lambda e: (_fits(e, points), math.prod(e.shape)))
        if "matrix" in entry.extras:  # raw data, which name their own axes
            scan = read_plane(entry, reading, (), ("coil",))
        elif points is None:
            raise InputError(NO_TRAJECTORY)
        else:
            scan = _laid_out(entry, reading, points, ending(file) in BART_ENDINGS)
        check_values(scan.array.size)
        if not scan.array.any():
            raise BlankError("every value is zero: no k-space value is sampled")
        if (coils := len(scan.array)) > VIRTUAL_COILS:
            counts = [f"{count} coils" for count in range(2, coils + 1)]
            reading.choose("compression", counts, VIRTUAL_COILS - 2, quiet=True)
        reading.choose("phases", ("align", "keep"), quiet=True)
        extras = scan.extras if own is None else scan.extras | {"trajectory": own}
        return replace(scan, array=single_precision(scan.array), extras=extras, origin=_of_the_image(scan.origin))


def holds_scan(file: str | Path) -> bool:
    """Or else only real images, to simulate one of."""
    with opened(file, Reading(takes_readouts=True)) as entries:
        return any(map(is_complex, entries))


def holds_readouts(file: str | Path) -> bool:
    """Whether a file has a trajectory with its data, or data that evidently need one."""
    with opened(file, Reading(takes_readouts=True)) as entries:
        if any("matrix" in entry.extras for entry in entries) or _own_trajectory(entries)[0] is not None:
            return True
        scans = [entry for entry in entries if is_complex(entry) and math.prod(entry.shape) <= MOST_EXAMINED]
        # Formats that name a coil axis of their own, BART's aside, hold Cartesian data.
        scans = [entry for entry in scans if not entry.layouts or ending(file) in BART_ENDINGS]
        return bool(scans) and _peaks_on_every_readout(max(scans, key=lambda entry: math.prod(entry.shape)))


def peaks_off_centre(samples: np.ndarray, trajectory: np.ndarray) -> bool:
    """Whether the data have a clear peak, and this trajectory does not put it at the centre of k-space."""
    peak = _gain(samples, -root_sum_of_squares(samples))
    return peak > CLEAR_PEAK and _gain(samples, radii(trajectory)) - 1 < LEAST_AT_CENTRE * (peak - 1)


def _gain(samples: np.ndarray, rank: np.ndarray) -> float:
    """How many times stronger the samples of the lowest `rank` are than the typical one."""
    size = root_sum_of_squares(samples)
    size, rank = size[size > 0], rank[size > 0]
    return float(size[rank <= np.quantile(rank, CENTRAL_SHARE)].mean() / np.median(size)) if size.size else 0


def _of_the_image(origin: Origin | None) -> Origin | None:
    """A result is laid out as its source was, but has rows and columns where that has its samples, in any order."""
    if origin is None:
        return None
    first = min(origin.axes.index(axis) for axis in _PLANE if axis in origin.axes)
    later = (axis for axis in origin.axes[first:] if axis not in _PLANE)
    return replace(origin, axes=(*origin.axes[:first], *_PLANE, *later))


def _own_trajectory(entries: list[Entry]) -> tuple[np.ndarray | None, Entry | None]:
    for entry in named_trajectories(entries):
        with suppress(InputError):  # "k" is as often the k-space itself
            points = points_of(entry, entries)
            if any(other is not entry and is_complex(other) and _fits(other, points) for other in entries):
                return points, entry
    return None, None


def _fits(entry: Entry, trajectory: np.ndarray | None) -> bool:
    return trajectory is not None and any(_layouts(entry, trajectory.shape[:2]))


def _laid_out(entry: Entry, reading: Reading, trajectory: np.ndarray, is_bart: bool) -> Loaded:
    """Where the lengths of the axes allow several readings, that which has the signal at the centre of k-space."""
    grid = trajectory.shape[:2]
    layouts = list(_layouts(entry, grid, entry.layouts[0].split(",") if is_bart else None))
    if not layouts:
        raise InputError(misfit(tuple(size for size in entry.shape if size > 1), grid))

    def read(options: list[str], how: Reading) -> Loaded:
        check_values(math.prod(grid))
        plane = read_plane(replace(entry, layouts=tuple(options)), how, (), ("coil", "part"))
        values = plane.array.reshape(-1, *plane.array.shape[-2:])
        if values.shape[1:] == grid:
            return replace(plane, array=values)
        # One of the two is a plain list, which may run along each readout in turn or across them.
        orders = [values.reshape(-1, *grid), values.reshape(-1, *grid[::-1]).mT, values.mT.reshape(-1, *grid)]
        return replace(plane, array=max(orders, key=lambda each: _gain(each, radii(trajectory))))

    def gain(layout: str) -> float:
        with suppress(InputError):  # such as too many coils, which another reading may not have
            return round(math.log2(1 + _gain(read([layout], Reading()).array, radii(trajectory))))
        return -1

    return read(sorted(layouts, key=gain, reverse=True) if len(layouts) > 1 else layouts, reading)


def misfit(shape: tuple[int, ...], grid: tuple[int, ...]) -> str:
    return f"the data, {size_text(shape)}, do not fit the trajectory, which has {grid[0]} readouts of {grid[1]} samples"


def _layouts(entry: Entry, grid: tuple[int, ...], named: list[str] | None = None) -> Iterator[str]:
    """Each naming of the axes under which they hold the trajectory's samples. Past the plane, `named` ones stand."""
    shape = entry.shape if entry.dtype.kind == "c" else entry.shape[:-1]
    part = ["part"] * (len(entry.shape) - len(shape))
    free = [axis for axis, size in enumerate(shape) if size > 1 and (not named or named[axis] in ("kz", *_PLANE))]
    planes: Sequence[tuple[int, ...]] = [
        pair for pair in permutations(free, 2) if (shape[pair[0]], shape[pair[1]]) == grid
    ]
    if not planes and grid[0] == 1:
        planes = [pair for pair in permutations(free, 2) if shape[pair[0]] * shape[pair[1]] == grid[1]][:1]
    planes = planes or [(axis,) for axis in free if shape[axis] == math.prod(grid)]
    for plane in planes:
        # In either order of storage the coil comes next to the samples, and the slice after it.
        others = sorted(set(free) - set(plane), key=lambda axis: abs(axis - plane[0]))
        if len(others) > (0 if named else 2):
            continue
        for order in permutations(others):
            names = dict(zip(order, ("coil", "slice"), strict=False)) | dict(zip(plane[::-1], "xy", strict=False))
            rest = [name if name not in _PLANE else "" for name in named or [""] * len(shape)]
            yield ",".join([*(names.get(axis, name) for axis, name in enumerate(rest)), *part])


def _peaks_on_every_readout(entry: Entry) -> bool:
    size = np.abs(entry.read((slice(None),) * len(entry.shape))).squeeze()
    size = size if entry.dtype.kind == "c" else np.hypot.reduce(size, -1)
    if size.ndim < 2 or not np.isfinite(size).all():
        return False
    long = sorted(range(size.ndim), key=lambda axis: size.shape[axis])
    for along in long[-2:]:
        if size.shape[along] < SHORTEST_READOUT:
            continue
        readouts = np.moveaxis(size, along, -1)
        centre = int(readouts.reshape(-1, size.shape[along]).sum(0).argmax())
        peaks = readouts[..., max(centre - 2, 0) : centre + 3].max(-1)
        # Lines of Cartesian k-space weaken along one of the other axes, while coils and slices merely differ.
        means = [np.moveaxis(peaks, axis, 0).reshape(length, -1).mean(1) for axis, length in enumerate(peaks.shape)]
        many = [each for each in means if len(each) >= SHORTEST_READOUT] or [max(means, key=len)]
        are_alike = all(len(each) >= FEWEST_READOUTS and np.median(each) > PEAKS_ALIKE * each.max() for each in many)
        if are_alike and np.median(peaks) > PEAK_OVER_REST * np.median(readouts) > 0:
            return True
    return False
