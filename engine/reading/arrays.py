"""From a file to one plane of numbers: pick the format by the ending, then an array, its axes and a slice."""

import importlib
import logging
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from engine.errors import BlankError, CoilError, InputError
from engine.limits import MAX_COILS, MAX_KSPACE_VALUES, MAX_SLICES
from engine.operators.fourier import to_image
from engine.problem import size_text
from engine.reading.endings import INPUT_ENDINGS, ending, format_of, locate
from engine.reading.entries import Entry, Index, Loaded, Reading, check_unpacked, choice_key
from engine.reading.origin import Origin

# The axes that stay, in the order in which they come out. "part" is real and imaginary.
_KEPT = ("coil", "y", "x", "colour", "part")

for _library in ("imagecodecs", "tifffile", "nibabel.global", "pydicom"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)  # a bad file gets one message: ours


@contextmanager
def naming(file: str | Path) -> Iterator[None]:
    """Put the file's name in front of any complaint."""
    try:
        yield
    except InputError as error:
        raise error.about(file) from error


@contextmanager
def opened(file: str | Path, reading: Reading) -> Iterator[list[Entry]]:
    """The file's arrays of numbers. Whatever goes wrong with it, here or inside the block, is an InputError."""
    path, end = locate(file), ending(locate(file))
    with naming(file), warnings.catch_warnings(action="ignore"):
        try:
            with ExitStack() as files:
                if (kept := reading.open_files) is None:
                    yield _numeric_entries(path, reading, files)
                    return
                if (key := (reading.role, str(file))) not in kept.entries:
                    kept.entries[key] = _numeric_entries(path, reading, kept)
                yield kept.entries[key]
        except (InputError, ImportError):
            raise
        except FileNotFoundError as error:
            raise InputError(f"the other file of its pair is missing: {Path(error.filename or '').name}") from error
        except PermissionError as error:
            raise InputError("no permission to read it") from error
        except MemoryError as error:
            raise InputError("there is not enough memory to read it, or its header is damaged") from error
        except Exception as error:  # each library fails in many ways of its own
            detail = " ".join(str(error).replace(str(path), path.name).split())[:120]
            raise InputError(f"damaged, cut short, or not a {end or 'DICOM'} file ({detail})") from error


def _numeric_entries(path: Path, reading: Reading, files: ExitStack) -> list[Entry]:
    if not (path.is_file() or path.is_dir()):
        raise InputError("this is a device, not a file" if path.exists() else "no such file")
    if path.is_file() and not path.stat().st_size:
        raise InputError("the file is empty")
    if (name := format_of(path)) is None:
        raise InputError(f"{ending(path)} files are not supported; use one of {' '.join(INPUT_ENDINGS)}")
    module = importlib.import_module(f"engine.reading.formats.{name}")
    entries = files.enter_context(module.open_entries(path, reading))
    numeric = [entry for entry in entries if entry.dtype.kind in "biufc" and min(entry.shape, default=0) > 0]
    if not numeric:
        raise InputError("it holds no array of numbers")
    return numeric


def choose_entry(
    entries: list[Entry], reading: Reading, names: Sequence[str], fitness: Callable[[Entry], tuple[float, ...]]
) -> Entry:
    """By default the fittest array; among equals one with a customary name, and then the first."""
    entries = [entry for entry in entries if math.prod(entry.shape) > 1] or entries

    def rank(entry: Entry) -> tuple[float, ...]:
        suits, *others = fitness(entry)
        name = entry.name.lower()
        return suits, entry.is_primary, -names.index(name) if name in names else -len(names), *others

    return entries[reading.choose("array", [e.name for e in entries], entries.index(max(entries, key=rank)))]


def read_plane(entry: Entry, reading: Reading, layouts: Sequence[str], kept: Sequence[str] = ("colour",)) -> Loaded:
    """The values as stored, with axes y, x and those in `kept`. Of each other axis one place is chosen."""
    axes = _choose_axes(entry, reading, layouts)
    sizes = dict(zip(axes, entry.shape, strict=True))
    order = [axis for axis in _KEPT if axis in axes and axis in ("y", "x", *kept)]
    plane = sizes.get("y", 1), sizes["x"]
    reading.check_pixels(plane)
    _take_slice_for_a_page(reading, [axis for axis in axes if axis not in order and sizes[axis] > 1])
    index: Index = tuple(
        slice(None) if axis in (*order, "kz") else _choose_place(reading, axis, size)
        for axis, size in zip(axes, entry.shape, strict=True)
    )
    if "coil" in order:
        coils = _choose_coils(reading, sizes["coil"], plane)
        index = tuple(coils if axis == "coil" else place for axis, place in zip(axes, index, strict=True))
        sizes["coil"] = coils.stop - coils.start
    left = [axis for axis in axes if axis in (*order, "kz")]
    check_unpacked(tuple(sizes[axis] for axis in left))
    array = np.asarray(entry.read(index))
    if "kz" in left:  # a 3-D scan: one row of the inverse FFT along this axis gives one slice
        depth = _choose_place(reading, "slice", sizes["kz"])
        index = tuple(depth if axis == "kz" else place for axis, place in zip(axes, index, strict=True))
        row = to_image(np.arange(sizes["kz"]) == depth, (0,))
        array = np.tensordot(row.astype(np.complex64), array, (0, left.index("kz")))
        left.remove("kz")
    array = np.atleast_2d(array.transpose([left.index(axis) for axis in order]))
    if "part" in order:
        array = array[..., 0] + 1j * array[..., 1]
    if array.dtype.kind in "fc" and not (np.any if reading.takes_gaps else np.all)(np.isfinite(array)):
        message = f"{np.count_nonzero(~np.isfinite(array)):,} of its values are not finite (NaN or infinite)"
        raise InputError(message) if np.isfinite(array).any() else BlankError(message, np.nan)
    extras = {name: extra for name, read in entry.extras.items() if (extra := read(index)) is not None}
    return Loaded(array, extras, origin=Origin(entry.name, tuple(axes), entry.header))


def single_precision(array: np.ndarray) -> np.ndarray:
    """A copy of its own, so that the file can change or go."""
    single = array.astype(np.complex64 if np.iscomplexobj(array) else np.float32, order="C")
    if array.dtype.kind in "fc" and (np.isinf(single).sum() > np.isinf(array).sum() or single.any() != array.any()):
        raise InputError("its values are too large or too small for single precision; rescale them")
    return single


def _places(size: int) -> list[str]:
    if size > MAX_SLICES:
        raise InputError(f"{size:,} slices or coils are past the limit of {MAX_SLICES:,}")
    return [str(place) for place in range(size)]


def _choose_place(reading: Reading, axis: str, size: int) -> int:
    if not axis:
        return 0
    # One format's pages are another's slices, so an axis of the same length is followed whatever its name.
    alike = [place for place in reading.follows if len(place.options) == size]
    followed = [place for place in alike if place.key == axis] or alike
    default = int(followed[0].chosen) if followed else (size - 1) // 2 if axis == "slice" else 0
    return reading.choose(axis, _places(size), default)


def _take_slice_for_a_page(reading: Reading, stacked: list[str]) -> None:
    """Where no axis is called so, a slice that was asked for is a place on the first one."""
    key = choice_key(reading.role, "slice")
    if key in reading.given and stacked and not {"slice", "kz"} & set(stacked):
        reading.given.setdefault(choice_key(reading.role, stacked[0]), reading.given.pop(key))


def _choose_coils(reading: Reading, count: int, plane: tuple[int, int]) -> slice:
    if count > 1 and reading.role == "source" and (one := reading.choose("coil", ["all", *_places(count)], quiet=True)):
        return slice(one - 1, one)
    if count > MAX_COILS or count * math.prod(plane) > MAX_KSPACE_VALUES:
        raise CoilError(
            f"{count} coils of {size_text(plane)} are past the limit of {MAX_COILS} coils and"
            f" {MAX_KSPACE_VALUES:,} values; choose other axes if these are slices"
        )
    return slice(0, count)


def _choose_axes(entry: Entry, reading: Reading, layouts: Sequence[str]) -> list[str]:
    """A name for each axis. Where the format names none, the likeliest of `layouts`; "" for an axis of length 1."""
    if entry.layouts:
        return entry.layouts[reading.choose("axes", entry.layouts)].split(",")
    long = [axis for axis, size in enumerate(entry.shape) if size > 1]
    if len(long) < 2:
        long = list(range(len(entry.shape)))[max(min(long, default=0) - 1, 0) :][:2]
    shape = [entry.shape[axis] for axis in long]
    scores = {layout: _plausibility(layout.split(","), shape, entry.dtype) for layout in ("x", "y,x", *layouts)}
    fitting = sorted(filter(scores.__getitem__, scores), key=scores.__getitem__, reverse=True)
    if not fitting:
        raise InputError(f"an array of {size_text(entry.shape)} has too many axes; save one slice of it")
    chosen = fitting[reading.choose("axes", fitting, quiet=fitting[0] == "y,x,colour")]
    named = dict(zip(long, chosen.split(","), strict=True))
    return [named.get(axis, "") for axis in range(len(entry.shape))]


def _plausibility(axes: list[str], shape: list[int], dtype: np.dtype) -> tuple[int, ...]:
    """Empty if the layout cannot be. Otherwise colour wins, then a plane that is square, then a large one."""
    if len(axes) != len(shape):
        return ()
    sizes = dict(zip(axes, shape, strict=True))
    if sizes.get("colour", 3) not in ((3, 4) if axes[-1] == "colour" else (3,)) or sizes.get("part", 2) != 2:
        return ()
    height, width = sizes.get("y", 1), sizes["x"]
    # Four planes of anything but bytes are more often slices than RGBA, and as slices none of them goes unrestored.
    colour = 0 if "colour" not in axes else 1 if sizes["colour"] == 3 or dtype == np.uint8 else -1
    return colour, height == width >= 64, height * width
