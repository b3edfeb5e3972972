"""MRI data from any supported file, brought to one convention: image = fftshift(ifft2(ifftshift(k), norm="ortho"))."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.errors import BlankError, InputError
from engine.limits import MAX_KSPACE_PIXELS, MIN_SIDE
from engine.models.cartesian.coils import root_sum_of_squares
from engine.models.cartesian.faults.coverage import acquired_positions, round_off
from engine.models.cartesian.faults.echo import echo_offset, finely_centred, phase_ramp, with_real_echo
from engine.models.cartesian.faults.signs import SIGNS, alternated, split_axes
from engine.models.cartesian.faults.spikes import find_spikes
from engine.operators.fourier import nonzero, to_image, to_kspace
from engine.problem import size_text
from engine.reading.arrays import choose_entry, opened, read_plane, single_precision
from engine.reading.entries import Entry, Loaded, Reading, choice_key
from engine.reading.images import CENTRES, TRUTH_NAMES, grey, image_of, is_plane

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
COMBINATIONS = {"auto": None, "rss": True, "sense": False}  # as `MriProblem.completes_coils`
_MAPS_NAMES = ("maps", "mps", "sens", "smaps", "csm", "sensitivities")


def holds_complex(file: str | Path) -> bool:
    with opened(file, Reading()) as entries:
        return any(is_complex(entry) and is_plane(entry) for entry in entries)


def read_mri(file: str | Path, reading: Reading | None = None) -> Loaded:
    """Real data give a grey image, (H, W). Complex data give k-space, (coils, H, W), with these extras:

    acquired    where it holds a measurement
    spikes      where one was left out, if any was
    moved       by how many rows and columns of pixels the image was moved to bring it together, if it was
    echo        by how many rows and columns the file has the echo past the centre, if it was moved there
    """
    reading = replace(reading or Reading(), most_pixels=MAX_KSPACE_PIXELS)
    is_truth = reading.role == "truth"
    with opened(file, reading) as entries:
        names = (*TRUTH_NAMES, *KSPACE_NAMES) if is_truth else KSPACE_NAMES
        entry = choose_entry(
            entries,
            reading,
            names,
            lambda e: (is_plane(e) + (is_complex(e) and not is_truth), is_complex(e), math.prod(e.shape)),
        )
        if is_complex(entry):
            stored = _read_coils(entry, reading)
            scan = _conventional(stored, reading)
            if is_truth:
                return scan
            if len(scan.array) > 1:
                reading.choose("combine", tuple(COMBINATIONS), quiet=True)
            return replace(_with_echo_centred(scan, reading), origin=stored.origin)
        image = image_of(entry, reading)
        extras = {name: extra for name, extra in image.extras.items() if name != "alpha"}
        return replace(image, array=grey(image.array), extras=extras)


def read_maps(file: str | Path, reading: Reading | None = None) -> Loaded:
    """(coils, H, W), scaled to a root-sum-of-squares of 1 wherever they are not zero."""
    reading = replace(reading or Reading(role="maps"), most_pixels=MAX_KSPACE_PIXELS)
    with opened(file, reading) as entries:
        entry = choose_entry(entries, reading, _MAPS_NAMES, lambda e: (is_plane(e) + is_complex(e),))
        maps = _read_coils(entry, reading).array
        size = root_sum_of_squares(maps)
        if not size.any():
            raise InputError("the coil maps are all zero")
        return Loaded(maps / np.where(size > 0, size, 1))


def is_complex(entry: Entry) -> bool:
    """Real and imaginary parts on a last axis of two count, as PyTorch code often saves them."""
    in_parts = entry.dtype.kind == "f" and not entry.layouts and len(entry.shape) > 2 and entry.shape[-1] == 2
    return entry.dtype.kind == "c" or in_parts


def _read_coils(entry: Entry, reading: Reading) -> Loaded:
    in_parts = is_complex(entry) and entry.dtype.kind != "c"
    layouts = [f"{layout},part" for layout in ("y,x", *_LAYOUTS)] if in_parts else _LAYOUTS
    plane = read_plane(entry, reading, layouts, ("coil", "part"))
    shape = plane.array.shape[-2:]
    if min(shape) < MIN_SIDE:
        raise InputError(f"{size_text(shape)} is too small: each side needs at least {MIN_SIDE} pixels")
    return replace(plane, array=single_precision(plane.array + np.complex64(0)).reshape(-1, *shape))


def _conventional(stored: Loaded, reading: Reading) -> Loaded:
    values = stored.array
    if not values.any():
        raise BlankError("every value is zero: no k-space value is sampled")
    size = root_sum_of_squares(values)
    in_middle, in_corner = _central_share(size), _central_share(np.fft.fftshift(size))
    # Whichever of the data and their transform is the more sharply peaked is the k-space.
    is_image = _central_share(root_sum_of_squares(to_image(values))) > max(2 * max(in_middle, in_corner), 0.25)
    if reading.choose("domain", ("k-space", "image"), is_image, quiet=not is_image):
        kspace = to_kspace(values)
        everywhere = stored.extras | {"acquired": np.ones(size.shape, bool)}
        return _without_round_off(Loaded(kspace, everywhere), reading)

    uncentred = _peaks_in_corner(size) and _peaks_in_corner(_despiked(size))
    if uncentred := bool(reading.choose("centre", CENTRES, uncentred, quiet=not uncentred)):
        values = np.fft.fftshift(values, (1, 2))
    scan = Loaded(values, stored.extras | {"acquired": acquired_positions(nonzero(values))})
    scan = _without_spikes(_without_round_off(scan, reading), reading)
    return _in_one_piece(scan, uncentred, reading)


def _without_round_off(scan: Loaded, reading: Reading) -> Loaded:
    tiny = round_off(scan.array)
    if not tiny.any() or reading.choose("tiny", ("unsampled", "data"), quiet=True):
        return scan
    acquired = acquired_positions(nonzero(scan.array) & ~tiny)
    reading.notes.append(f"{np.count_nonzero(tiny & ~acquired):,} values are mere round-off, and are not samples")
    return Loaded(scan.array * acquired, scan.extras | {"acquired": acquired})


def _without_spikes(scan: Loaded, reading: Reading) -> Loaded:
    acquired = scan.extras["acquired"]
    spikes = find_spikes(root_sum_of_squares(scan.array), acquired)
    if not spikes.any() or reading.choose("spikes", ("drop", "keep"), quiet=True):
        return scan
    count = np.count_nonzero(spikes)
    reading.notes.append("1 spike in k-space is left out" if count == 1 else f"{count} spikes in k-space are left out")
    return Loaded(scan.array * ~spikes, scan.extras | {"acquired": acquired & ~spikes, "spikes": spikes})


def _in_one_piece(scan: Loaded, uncentred: bool, reading: Reading) -> Loaded:
    """With the image in the middle of the field, and not split over its borders."""
    values, shape = scan.array, np.array(scan.array.shape[1:])
    coils = to_image(values)
    image = root_sum_of_squares(coils)
    split = split_axes(coils)
    is_settled = choice_key(reading.role, "signs") in reading.given
    if uncentred:
        # k = fft2(image) has the image's origin in the corner too; a shifted copy of centred k-space does not.
        from_corner = _edge_likeness(np.fft.ifftshift(image)) > _edge_likeness(image)
    else:
        from_corner = not is_settled and split == SIGNS["both"] and _moves_by_whole_pixels(values, image)
    moved = np.zeros(2)
    if reading.choose("origin", CENTRES, from_corner, quiet=not (uncentred or from_corner)):
        values = values * phase_ramp(image.shape, shape // 2)
        moved -= shape // 2
        split = split_axes(np.fft.ifftshift(coils, (1, 2)))

    split = () if choice_key(reading.role, "origin") in reading.given else split
    options = list(SIGNS.values())
    axes = options[reading.choose("signs", tuple(SIGNS), options.index(split), quiet=True)]
    if axes and not is_settled:
        parts = " and ".join(("top to bottom", "left to right")[axis] for axis in axes)
        reading.notes.append(f"the image was split from {parts}, and is joined; signs=steady leaves it as it is")
    moved[list(axes)] -= shape[list(axes)] / 2
    return Loaded(alternated(values, axes), scan.extras | ({"moved": moved} if moved.any() else {}))


def _moves_by_whole_pixels(values: np.ndarray, image: np.ndarray) -> bool:
    """On an odd side, alternating signs and an origin in the corner differ by half a pixel. The wrong one rings."""
    if not any(side % 2 for side in image.shape):
        return True

    def variation(each: np.ndarray) -> float:
        return sum(float(np.abs(each - np.roll(each, 1, axis)).sum()) for axis in (0, 1))

    return variation(image) <= variation(root_sum_of_squares(to_image(alternated(values, SIGNS["both"]))))


def _with_echo_centred(scan: Loaded, reading: Reading) -> Loaded:
    offset = echo_offset(root_sum_of_squares(scan.array))
    # The maps of several coils take up a small offset, and the coils' own phases make one.
    smallest = 1 if len(scan.array) == 1 else 2
    if max(map(abs, offset)) < smallest or reading.choose("echo", ("centre", "keep"), quiet=True):
        return scan
    reading.notes.append(
        f"the echo is moved to the centre from ({offset[0]:+}, {offset[1]:+}), which changes the phase"
    )
    echo = np.array(offset)
    planes = {name: np.roll(scan.extras[name], -echo, (0, 1)) for name in ("acquired", "spikes") if name in scan.extras}
    values = np.roll(scan.array, -echo, (1, 2))
    if len(values) == 1:
        values = with_real_echo(finely_centred(values, planes["acquired"]))
    return Loaded(values, scan.extras | planes | {"echo": echo})


def _peaks_in_corner(size: np.ndarray) -> bool:
    return _central_share(np.fft.fftshift(size)) > max(2 * _central_share(size), 0.1)


def _despiked(size: np.ndarray) -> np.ndarray:
    """Of k-space that seems uncentred: a spike near a corner can outweigh the echo."""
    shifted = np.fft.fftshift(size)
    return np.fft.ifftshift(shifted * ~find_spikes(shifted, shifted > 0))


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
