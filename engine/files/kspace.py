"""MRI data from any supported file, brought to one convention: image = fftshift(ifft2(ifftshift(k), norm="ortho"))."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.files.entries import Entry, Loaded, Reading
from engine.files.images import CENTRES, TRUTH_NAMES, grey, image_of, is_plane
from engine.files.reading import choose_entry, opened, read_plane, single_precision
from engine.limits import MAX_KSPACE_PIXELS, MIN_SIDE
from engine.operators.coils import nonzero, root_sum_of_squares
from engine.operators.fourier import to_image, to_kspace
from engine.problem import size_text

_LAYOUTS = (
    "coil,y,x",
    "y,x,coil",
    "slice,y,x",
    "y,x,slice",
    "kz,y,x",
    "y,x,kz",
    "slice,coil,y,x",
    "coil,slice,y,x",
    "y,x,coil,slice",
    "y,x,slice,coil",
    "slice,y,x,coil",
    "coil,y,x,slice",
    "coil,kz,y,x",
    "kz,y,x,coil",
    "volume,slice,coil,y,x",
    "y,x,coil,slice,volume",
)
KSPACE_NAMES = ("kspace", "ksp", "kdata", "k", "measured", "data", "y")
_MAPS_NAMES = ("maps", "mps", "sens", "smaps", "csm", "sensitivities")


def holds_complex(file: str | Path) -> bool:
    with opened(file, Reading()) as entries:
        return any(_is_complex(entry) and is_plane(entry) for entry in entries)


def read_mri(file: str | Path, reading: Reading | None = None) -> Loaded:
    """Real data give a grey image, (H, W). Complex data give k-space, (coils, H, W), and where it was acquired."""
    reading = replace(reading or Reading(), most_pixels=MAX_KSPACE_PIXELS)
    is_truth = reading.role == "truth"
    with opened(file, reading) as entries:
        names = (*TRUTH_NAMES, *KSPACE_NAMES) if is_truth else KSPACE_NAMES
        entry = choose_entry(
            entries,
            reading,
            names,
            lambda e: (is_plane(e) + (_is_complex(e) and not is_truth), _is_complex(e), math.prod(e.shape)),
        )
        if _is_complex(entry):
            scan = _conventional(_read_coils(entry, reading), reading)
            if len(scan.array) > 1 and not is_truth:
                reading.choose("combine", ("rss", "sense"), quiet=True)
            return scan
        image = image_of(entry, reading)
        return replace(image, array=grey(image.array))


def read_maps(file: str | Path, reading: Reading | None = None) -> Loaded:
    """(coils, H, W), scaled to a root-sum-of-squares of 1 wherever they are not zero."""
    reading = replace(reading or Reading(role="maps"), most_pixels=MAX_KSPACE_PIXELS)
    with opened(file, reading) as entries:
        entry = choose_entry(entries, reading, _MAPS_NAMES, lambda e: (is_plane(e) + _is_complex(e),))
        maps = _read_coils(entry, reading).array
        size = root_sum_of_squares(maps)
        if not size.any():
            raise InputError("the coil maps are all zero")
        return Loaded(maps / np.where(size > 0, size, 1))


def is_fully_sampled(acquired: np.ndarray) -> bool:
    """Padding at the edges does not count against it, and nor do the corners that an elliptical scan leaves out."""
    inside = acquired[tuple(slice(places.min(), places.max() + 1) for places in np.nonzero(acquired))]
    rows, columns = (np.linspace(-1, 1, side) for side in inside.shape)
    return 4 * inside.size > acquired.size and bool(inside[np.hypot(rows[:, None], columns) < 0.95].mean() > 0.99)


def _is_complex(entry: Entry) -> bool:
    """Real and imaginary parts on a last axis of two count, as PyTorch code often saves them."""
    in_parts = entry.dtype.kind == "f" and not entry.layouts and len(entry.shape) > 2 and entry.shape[-1] == 2
    return entry.dtype.kind == "c" or in_parts


def _read_coils(entry: Entry, reading: Reading) -> Loaded:
    in_parts = _is_complex(entry) and entry.dtype.kind != "c"
    layouts = [f"{layout},part" for layout in ("y,x", *_LAYOUTS)] if in_parts else _LAYOUTS
    plane = read_plane(entry, reading, layouts, ("coil", "part"))
    shape = plane.array.shape[-2:]
    if min(shape) < MIN_SIDE:
        raise InputError(f"{size_text(shape)} is too small: each side needs at least {MIN_SIDE} pixels")
    return replace(plane, array=single_precision(plane.array + np.complex64(0)).reshape(-1, *shape))


def _conventional(stored: Loaded, reading: Reading) -> Loaded:
    values = stored.array
    if not values.any():
        raise InputError("every value is zero: no k-space value is sampled")
    size = root_sum_of_squares(values)
    in_middle, in_corner = _central_share(size), _central_share(np.fft.fftshift(size))
    # Whichever of the data and their transform is the more sharply peaked is the k-space.
    is_image = _central_share(root_sum_of_squares(to_image(values))) > max(2 * max(in_middle, in_corner), 0.25)
    if reading.choose("domain", ("k-space", "image"), is_image, quiet=not is_image):
        return Loaded(to_kspace(values), stored.extras | {"acquired": np.ones(size.shape, bool)})

    uncentred = in_corner > max(2 * in_middle, 0.1)
    if uncentred := bool(reading.choose("centre", CENTRES, uncentred, quiet=not uncentred)):
        values = np.fft.fftshift(values, (1, 2))
    # k = fft2(image) has the image's origin in the corner too; a shifted copy of centred k-space does not.
    image = root_sum_of_squares(to_image(values))
    edge_moved = _edge_likeness(np.fft.ifftshift(image)) / _edge_likeness(image)
    from_corner = uncentred and edge_moved > 1
    if reading.choose("origin", CENTRES, from_corner, quiet=not uncentred):
        rows, columns = ((np.arange(side) - side // 2) * (side // 2) / side for side in size.shape)
        values = values * np.exp(2j * np.pi * np.add.outer(rows, columns)).astype(np.complex64)
    elif edge_moved > 4:
        reading.notes.append("the image seems to be split over its corners; origin=corner brings it to the middle")
    return Loaded(values, stored.extras | {"acquired": _acquired(values)})


def _central_share(size: np.ndarray) -> float:
    """The share of the energy that lies in the middle eighth of each side."""
    energy = (size / size.max()) ** 2
    middle = tuple(slice(side // 2 - side // 16 - 1, side // 2 + side // 16 + 2) for side in size.shape)
    return float(energy[middle].sum() / energy.sum())


def _edge_likeness(image: np.ndarray) -> float:
    """A picture's true edge is dark, or does not match the opposite one. A cut through its middle is neither."""
    lines = np.hstack([image[[-2, -1, 0, 1]], image.T[[-2, -1, 0, 1]]]) / image.max()
    before, across, after = np.abs(np.diff(lines, axis=0)).mean(axis=1) + 1e-3
    return float((2 * across / (before + after)) ** 2 / (lines.mean() + 1e-3))


def _acquired(kspace: np.ndarray) -> np.ndarray:
    """Where it is not zero; but a stray zero on otherwise whole lines is a measurement."""
    filled = nonzero(kspace)
    lines = np.outer(filled.any(axis=1), filled.any(axis=0))
    return lines if filled.sum() >= 0.999 * lines.sum() else filled
