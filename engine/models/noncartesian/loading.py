"""A scan with its trajectory, size and coil maps; or an image with the trajectory to simulate a scan along."""

import math
from functools import partial

import numpy as np

from engine.errors import CoilError, InputError
from engine.limits import MAX_KSPACE_VALUES, MAX_NONCARTESIAN_PIXELS
from engine.models.cartesian.coils import prewhiten
from engine.models.cartesian.kspace_files import read_maps, read_mri
from engine.models.noncartesian import calibration, geometry
from engine.models.noncartesian.geometry import PER_FIELD, UNITS, Shape
from engine.models.noncartesian.phases import readout_phases
from engine.models.noncartesian.problem import NonCartesianProblem
from engine.models.noncartesian.scan_files import NO_TRAJECTORY, holds_scan, misfit, peaks_off_centre, read_scan
from engine.models.noncartesian.trajectories import TRAJECTORIES, build_trajectory, spread_readouts
from engine.models.noncartesian.trajectory_files import read_trajectory
from engine.problem import check_size, size_text
from engine.reading.arrays import naming
from engine.reading.builders import is_spec
from engine.reading.entries import Loaded, Reading
from engine.reading.sources import Pattern, Sources

TRAJECTORY = Pattern("trajectory", TRAJECTORIES, "golden:64")


def read_data(sources: Sources) -> Loaded:
    """An image or a scan. Which of a scan's axes are samples, readouts and coils follows from the trajectory's."""
    text = sources.options["trajectory"]

    def read(file: str, reading: Reading) -> Loaded:
        if not holds_scan(file):
            return read_mri(file, reading)
        _refuse_spec(file, text)
        trajectory = read_trajectory(text, Reading(dict(sources.choices), "trajectory")).array if text else None
        source = read_scan(file, reading, trajectory)
        if "trajectory" in source.extras:
            _choose_units(source.extras["trajectory"], reading, is_used=not text)
        return source

    return sources.read("source", read)


def readouts_in(source: Loaded) -> int | None:
    """How many a measured scan has. None for an image."""
    return source.array.shape[1] if np.iscomplexobj(source.array) else None


def blank_scan(sources: Sources, shape: Shape) -> NonCartesianProblem:
    """One coil's scan of an image of this shape, with nothing measured yet."""
    if not sources.options["trajectory"]:
        raise InputError(f"a simulation needs a trajectory, such as {TRAJECTORY.example}")
    with naming(sources.options["source"]):
        check_size(shape, MAX_NONCARTESIAN_PIXELS)
        if sources.options["size"] not in (None, shape) or sources.options["maps"]:
            raise InputError(f"a simulated scan has one coil and its image's size, which is {size_text(shape)}")
    trajectory = sources.pattern(TRAJECTORY, partial(build_trajectory, shape=shape), _read_with_units)
    if read := sources.inputs.get("trajectory"):
        trajectory = _in_cycles(trajectory, _chosen(read, "units"), shape)
    trajectory = trajectory[_kept(sources, trajectory)]
    mask = _usable(sources, trajectory, shape, np.ones(trajectory.shape[:2], bool))
    return NonCartesianProblem(np.zeros((1, *mask.shape), np.complex64), trajectory.astype(np.float32), shape, mask)


def load_scan(sources: Sources, source: Loaded) -> NonCartesianProblem:
    trajectory, units = _scans_trajectory(sources, source)
    with naming(sources.options["source"]):
        shape = _image_size(sources, source, trajectory, units)
        kept = _kept(sources, trajectory)
        measured, trajectory = source.array[:, kept], _in_cycles(trajectory[kept], units, shape).astype(np.float32)
        mask = _usable(sources, trajectory, shape, _acquired(measured))
        measured = measured * mask
    support = geometry.find_support(measured, trajectory, mask, shape)
    field = support or shape
    if support:
        sources.notes.append(f"The object lies within the middle {size_text(support)}, and the rest is left empty")
    phases = readout_phases(measured, trajectory, mask, field) if _chosen(source, "phases") == "align" else None
    if phases is not None:
        measured = measured * np.exp(-1j * phases[:, None]).astype(np.complex64)
        spread = np.degrees(np.ptp(phases))
        sources.notes.append(f"The readouts' phases differ by {spread:.0f}° at the centre, and are aligned")
    measured, maps = _with_coils(sources, source, measured, trajectory, mask, shape, field)
    return NonCartesianProblem(measured, trajectory, shape, mask, maps, support)


def _scans_trajectory(sources: Sources, source: Loaded) -> tuple[np.ndarray, str]:
    """In the file's units, and which those are."""
    file, text = sources.options["source"], sources.options["trajectory"]
    _refuse_spec(file, text)
    if not text and "trajectory" not in source.extras:
        raise InputError(f"{file}: {NO_TRAJECTORY}")
    holder = sources.read("trajectory", _read_with_units) if text else source
    trajectory = holder.array if text else source.extras["trajectory"]
    if trajectory.shape[:2] != source.array.shape[1:]:
        raise InputError(f"{file}: {misfit(source.array.shape[::-1], trajectory.shape)}")
    if peaks_off_centre(source.array, trajectory):
        raise InputError(f"{file}: the data do not fit the trajectory: their strongest samples lie off its centre")
    return trajectory, _chosen(holder, "units")


def _refuse_spec(file: str, text: str | None) -> None:
    if text and is_spec(text, TRAJECTORIES):
        raise InputError(f"{file}: measured data need the trajectory that they were taken along, not {text}")


def _read_with_units(file: str, reading: Reading) -> Loaded:
    loaded = read_trajectory(file, reading)
    _choose_units(loaded.array, reading)
    return loaded


def _choose_units(trajectory: np.ndarray, reading: Reading, is_used: bool = True) -> None:
    options, likely = [PER_FIELD, *UNITS], geometry.likely_units(trajectory)
    reading.choose("units", options, options.index(likely), quiet=likely == PER_FIELD or not is_used)


def _chosen(loaded: Loaded, name: str) -> str:
    return next((choice.chosen for choice in loaded.choices if choice.key.endswith(name)), "")


def _in_cycles(trajectory: np.ndarray, units: str, shape: Shape) -> np.ndarray:
    return trajectory / (np.array(shape) if units == PER_FIELD else 2 * UNITS[units].edge)


def _image_size(sources: Sources, source: Loaded, trajectory: np.ndarray, units: str) -> Shape:
    height, width = map(int, source.extras.get("matrix", (0, 0)))
    matrix = (height, width) if min(height, width) > 1 else None
    if sources.options["size"]:
        height, width = sources.options["size"]
        shape = height, width
    elif units == PER_FIELD:
        shape = geometry.size_from_reach(trajectory, matrix)
    elif matrix:
        shape = matrix
    else:
        shape = geometry.size_from_steps(source.array, trajectory / (2 * UNITS[units].edge), _acquired(source.array))
        sources.notes.append(
            f"A trajectory in {UNITS[units].label} does not give the image's size: {size_text(shape)} is assumed from"
            " the spacing of its samples, and --size sets another"
        )
    check_size(shape, MAX_NONCARTESIAN_PIXELS)
    if (coils := len(source.array)) * math.prod(shape) > MAX_KSPACE_VALUES:
        raise InputError(f"{coils} coils of {size_text(shape)} are past the limit of {MAX_KSPACE_VALUES:,} values")
    return shape


def _kept(sources: Sources, trajectory: np.ndarray) -> np.ndarray | slice:
    count = sources.options["spokes"]
    if count in (None, len(trajectory)):
        return slice(None)
    kept = spread_readouts(trajectory, count)
    sources.notes.append(f"{count} of {len(trajectory)} readouts are kept")
    return kept


def _acquired(measured: np.ndarray) -> np.ndarray:
    """Exact zeros are padding, or readouts that were struck out."""
    return np.asarray(measured.any(0))


def _usable(sources: Sources, trajectory: np.ndarray, shape: Shape, acquired: np.ndarray) -> np.ndarray:
    mask = acquired & geometry.within_band(trajectory, shape)
    if not mask.any():
        raise InputError(f"no sample lies within the k-space of a {size_text(shape)} image; check the units")
    if beyond := np.count_nonzero(acquired & ~mask):
        sources.notes.append(f"{beyond:,} samples lie past the resolution of {size_text(shape)}, and are left out")
    return mask


def _with_coils(
    sources: Sources,
    source: Loaded,
    measured: np.ndarray,
    trajectory: np.ndarray,
    mask: np.ndarray,
    shape: Shape,
    field: Shape,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The measurement and its maps, both mixed alike, so that the image stays what it was. One coil needs no maps."""
    coils, maps = len(measured), sources.read("maps", read_maps).array if sources.options["maps"] else None
    if maps is not None and maps.shape != (coils, *shape):
        wanted = size_text((coils, *shape))
        raise InputError(f"{sources.options['maps']}: the coil maps are {size_text(maps.shape)}, not {wanted}")
    if coils == 1:
        return measured, maps

    covariance, origin = source.extras.get("covariance"), "the noise scan"
    if covariance is None or not (np.isfinite(covariance).all() and covariance.any()):
        covariance, origin = calibration.uneven_noise(measured, trajectory, mask, field), "the readouts' oversampling"
    if maps is None:
        if not calibration.has_centre(trajectory, mask, field):
            cause = "too few samples lie at the centre of k-space to estimate coil maps from; supply the maps"
            raise CoilError(f"{sources.options['source']}: {cause}")
        maps = calibration.estimate_maps(measured, trajectory, mask, shape, field, covariance)
        sources.notes.append(f"Maps of {coils} coils by ESPIRiT, from the centre of k-space")
    if covariance is not None:
        measured, maps = prewhiten(measured, maps, covariance)
        sources.notes.append(f"The coils are prewhitened from {origin}")
    if (count := int((_chosen(source, "compression") or str(coils)).split()[0])) < coils:
        measured, maps, share = calibration.compressed(measured, maps, count)
        sources.notes.append(f"{coils} coils are compressed to {count}, which hold {share:.1%} of the energy")
    return measured, maps
