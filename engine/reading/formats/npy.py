"""NumPy's NPY and NPZ. Nothing is ever unpickled."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from engine.errors import InputError
from engine.reading.entries import Entry, Reading, read_whole


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            shape, dtype = _header(file)
        if dtype.hasobject:
            raise InputError("it holds pickled Python objects, which are never loaded; save a plain array")
        yield [Entry("array", shape, dtype, lambda index: np.load(path, mmap_mode="r")[index])]
    else:
        with zipfile.ZipFile(path) as archive:
            yield [_member(archive, name) for name in archive.namelist() if name.endswith(".npy")]


def _member(archive: zipfile.ZipFile, name: str) -> Entry:
    with archive.open(name) as file:
        shape, dtype = _header(file)
    return Entry(name.removesuffix(".npy"), shape, dtype, read_whole(shape, partial(_unpack, archive, name)))


def _unpack(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as file:
        return npy.read_array(file, allow_pickle=False)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype
