"""MAT files up to version 7.3. Arrays in cells and structs are named as MATLAB would: kernels{3}, scan.data."""

import math
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.sparse

from engine.limits import MAX_UNPACKED_VALUES
from engine.reading.entries import Entry, Index, Reading, in_memory, read_whole
from engine.reading.formats.hdf5 import dataset_entry

_OBJECT_NAMES = ("None", "")  # what SciPy calls an object, and the hidden variable that holds its contents
_LOADMAT = """
import pickle, sys
sys.path, path, names, nested = pickle.load(sys.stdin.buffer)
try:
    from scipy.io import loadmat
    answer = loadmat(path, variable_names=names), loadmat(path, variable_names=nested, mat_dtype=True)
except Exception as error:
    answer = error
pickle.dump(answer, sys.stdout.buffer, protocol=5)
"""


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            yield [entry for name in file if not name.startswith("#") for entry in _stored(name, file[name])]
    else:
        yield list(_variables(path, reading))


def _variables(path: Path, reading: Reading) -> Iterator[Entry]:
    variables = _listed(path)
    small = {  # only loading tells whether one is complex, or what a cell holds
        name: kind
        for name, shape, kind in variables
        if math.prod(shape) <= MAX_UNPACKED_VALUES and math.prod(sorted(shape)[-2:]) <= reading.most_pixels
    }
    values = _load(path, small) if small else {}

    def load_large(name: str, kind: str) -> np.ndarray:
        return _load(path, {name: kind})[name][0]

    for name, shape, kind in variables:
        if name in small:
            yield from _nested(name, *values[name])
        else:
            yield Entry(name, shape, np.dtype(float), read_whole(shape, partial(load_large, name, kind)))


def _listed(path: Path) -> list[tuple[str, tuple[int, ...], str]]:
    """Each variable's name, shape and class. SciPy can list no object, such as a string, a table or a datetime."""
    if scipy.io.matlab.matfile_version(path)[0] == 0:  # version 4 has none
        return scipy.io.whosmat(path)
    with path.open("rb") as file:
        singles = scipy.io.matlab.varmats_from_mat(file)
    return [scipy.io.whosmat(single)[0] for name, single in singles if name not in _OBJECT_NAMES]


def _load(path: Path, kinds: dict[str, str]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The named variables, each as stored and in MATLAB's classes.

    A wrong type tag crashes SciPy's compiled reader, so that runs in a process of its own.
    """
    nested = [name for name, kind in kinds.items() if kind in ("struct", "cell")]
    request = pickle.dumps((sys.path, str(path), list(kinds), nested))
    child = subprocess.run([sys.executable, "-P", "-c", _LOADMAT], input=request, capture_output=True)
    if child.returncode:
        raise ValueError("SciPy's reader crashed on it")
    answer = pickle.loads(child.stdout)  # the child's own pickle of arrays, never bytes of the user's file
    if isinstance(answer, Exception):
        raise answer
    values, classed = answer
    for name, kind in kinds.items():
        # MATLAB stores whole-numbered doubles as small integers. `mat_dtype` undoes that but drops imaginary parts.
        if kind in ("double", "single") and values[name].dtype.kind in "iu":
            values[name] = values[name].astype(kind)
    return {name: (values[name], classed.get(name, values[name])) for name in kinds}


def _dense(matrix: scipy.sparse.spmatrix) -> np.ndarray:
    matrix.tocsc().check_format(full_check=True)  # `toarray` would write wherever a damaged index points
    return matrix.toarray()


def _nested(name: str, value: np.ndarray | scipy.sparse.spmatrix, classed: np.ndarray) -> Iterator[Entry]:
    if isinstance(value, scipy.io.matlab.MatlabOpaque | scipy.io.matlab.MatlabFunction):
        return
    if not isinstance(value, np.ndarray):
        if scipy.sparse.issparse(value):
            yield Entry(name, value.shape, value.dtype, read_whole(value.shape, partial(_dense, value)))
    elif value.dtype.hasobject:
        for number, (item, twin) in enumerate(zip(value.ravel("F"), classed.ravel("F"), strict=True), 1):
            if not value.dtype.names:
                yield from _nested(f"{name}{{{number}}}", item, twin)
            for field in value.dtype.names or ():
                label = f"{name}({number}).{field}" if value.size > 1 else f"{name}.{field}"
                yield from _nested(label, item[field], twin[field])
    else:
        yield in_memory(name, classed if value.dtype.kind in "iu" else value)


def _stored(name: str, node: h5py.Group | h5py.Dataset) -> Iterator[Entry]:
    if {"MATLAB_empty", "MATLAB_sparse", "MATLAB_object_decode"} & set(node.attrs) or node.attrs.get(
        "MATLAB_class"
    ) == b"char":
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
