"""BART's pair of files: a text header of dimensions, and complex64 values in column-major order."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.problem import size_text
from engine.reading.entries import Entry, Index, Reading
from engine.reading.origin import Header

_DIMENSIONS = re.compile(r"^#\s*Dimensions\s+(\d{1,10}(?:[ \t]+\d{1,10}){0,31})[ \t]*$", re.MULTILINE | re.ASCII)
AXES = {3: "coil", 4: "set", 5: "echo", 10: "time", 13: "slice", 14: "average"}


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    header, data = path.with_suffix(".hdr"), path.with_suffix(".cfl")
    if not (header.is_file() and data.is_file()):
        raise InputError(f"BART data needs both {header.name} and {data.name}")
    with header.open(encoding="utf-8-sig", errors="replace") as file:
        found = _DIMENSIONS.search(file.read(65536))
    if not found:
        raise InputError(f'{header.name} has no line of whole numbers under "# Dimensions"')
    dimensions = [*map(int, found[1].split()), 1, 1]
    expected, size = 8 * math.prod(dimensions), data.stat().st_size
    long = [axis for axis, length in enumerate(dimensions) if length != 1]
    if size != expected:
        described = size_text(tuple(dimensions[axis] for axis in long))
        raise InputError(f"{data.name} has {size:,} bytes, but its header's {described} takes {expected:,}")

    space = [axis for axis in long if axis < 3]
    space = space if len(space) > 1 else [0, 2 if 2 in space else 1]
    others = [axis for axis in long if axis >= 3]
    shape = tuple(dimensions[axis] for axis in (*space, *others))
    names = ["y", "x", *(AXES.get(axis, f"axis{axis}") for axis in others)]
    # Three dimensions of space are a 3-D scan in k-space, but slices in an image or in coil maps.
    firsts = [[]] if len(space) == 2 else [["kz"], ["slice"]] if reading.role == "source" else [["slice"], ["kz"]]

    def read(index: Index) -> np.ndarray:
        return np.memmap(data, "<c8", "r", shape=shape, order="F")[index]

    layouts = tuple(",".join(first + names) for first in firsts)
    stored_at = Header("bart", json.dumps([*space, *others]).encode())  # BART's dimension for each of the axes
    yield [Entry("array", shape, np.dtype(np.complex64), read, layouts, header=stored_at)]
