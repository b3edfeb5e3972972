"""MAT files up to version 7.3. Arrays in cells and structs are named as MATLAB would: kernels{3}, scan.data."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.sparse

from engine.files.entries import Entry, Index, Reading, in_memory, read_whole
from engine.files.formats.hdf5 import dataset_entry
from engine.limits import MAX_UNPACKED_VALUES


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            yield [entry for name in file if not name.startswith("#") for entry in _stored(name, file[name])]
    else:
        yield [entry for variable in scipy.io.whosmat(path) for entry in _variable(path, reading, *variable)]


def _variable(path: Path, reading: Reading, name: str, shape: tuple[int, ...], kind: str) -> Iterator[Entry]:
    if math.prod(shape) > MAX_UNPACKED_VALUES or math.prod(sorted(shape)[-2:]) > reading.most_pixels:
        yield Entry(name, shape, np.dtype(float), read_whole(shape, partial(_load, path, name, kind)))
    else:  # only loading tells whether it is complex, or what a cell holds
        yield from _nested(name, _load(path, name, kind))


def _load(path: Path, name: str, kind: str) -> np.ndarray:
    value = scipy.io.loadmat(path, variable_names=[name])[name]
    # MATLAB stores whole-numbered doubles as small integers. SciPy's `mat_dtype` undoes that but drops imaginary parts.
    return value.astype(kind) if kind in ("double", "single") and value.dtype.kind in "iu" else value


def _nested(name: str, value: np.ndarray | scipy.sparse.spmatrix) -> Iterator[Entry]:
    if not isinstance(value, np.ndarray):
        if scipy.sparse.issparse(value):
            yield Entry(name, value.shape, value.dtype, read_whole(value.shape, value.toarray))
    elif value.dtype.names:
        for number, item in enumerate(value.ravel("F"), 1):
            for field in value.dtype.names:
                yield from _nested(f"{name}({number}).{field}" if value.size > 1 else f"{name}.{field}", item[field])
    elif value.dtype.hasobject:
        for number, item in enumerate(value.ravel("F"), 1):
            yield from _nested(f"{name}{{{number}}}", item)
    else:
        yield in_memory(name, value)


def _stored(name: str, node: h5py.Group | h5py.Dataset) -> Iterator[Entry]:
    if {"MATLAB_empty", "MATLAB_sparse"} & set(node.attrs) or node.attrs.get("MATLAB_class") == b"char":
        return
    if isinstance(node, h5py.Group):
        for field in node:
            yield from _stored(f"{name}.{field}", node[field])
    elif node.dtype == h5py.ref_dtype:
        for number, reference in enumerate(node[()].ravel(), 1):
            yield from _stored(f"{name}{{{number}}}", node.file[reference])
    else:
        entry = dataset_entry(name, node)

        def read(index: Index) -> np.ndarray:  # HDF5 lists MATLAB's axes backwards
            return entry.read(index[::-1]).T

        yield Entry(name, entry.shape[::-1], entry.dtype, read)
