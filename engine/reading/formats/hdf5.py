"""HDF5: raw ISMRMRD data, the fastMRI layout, or any plain arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from engine.reading.entries import Entry, Index, ReadExtra, Reading
from engine.reading.formats.ismrmrd import Encoding, raw_entry
from engine.reading.formats.ismrmrd_readouts import has_trajectory, readouts_entry
from engine.reading.images import FASTMRI_TARGETS


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        datasets = {name: file[name] for name in names if isinstance(file[name], h5py.Dataset) and file[name].shape}
        yield [_entry(name, dataset, reading) for name, dataset in datasets.items()]


def dataset_entry(name: str, dataset: h5py.Dataset) -> Entry:
    if dataset.dtype.names != ("real", "imag"):
        return Entry(name, dataset.shape, dataset.dtype, dataset.__getitem__)

    def read(index: Index) -> np.ndarray:
        parts = dataset[index]
        return parts["real"] + 1j * parts["imag"]

    return Entry(name, dataset.shape, np.dtype(complex), read)


def _entry(name: str, dataset: h5py.Dataset, reading: Reading) -> Entry:
    if dataset.dtype.names == ("head", "traj", "data"):
        is_wanted = reading.takes_readouts and has_trajectory(dataset)
        return readouts_entry(dataset) if is_wanted else raw_entry(dataset, reading)
    entry = dataset_entry(name, dataset)
    targets = [dataset.file[each] for each in FASTMRI_TARGETS if each in dataset.file]
    if not (targets or "ismrmrd_header" in dataset.file) or dataset.ndim not in (3, 4):
        return entry
    # fastMRI scores on the middle of the field, of the size of its target.
    extras: dict[str, ReadExtra] = {"target": lambda _: np.array(targets[0].shape[-2:]) if targets else None}
    entry = replace(entry, layouts=("slice,y,x" if dataset.ndim == 3 else "slice,coil,y,x",), extras=extras)
    if name != "kspace" or "ismrmrd_header" not in dataset.file:
        return entry
    encoding, read = Encoding(dataset.file["ismrmrd_header"]), entry.read
    extras["spacing"] = lambda _: encoding.spacing((*dataset.shape[-2:], 1))
    return replace(entry, read=lambda index: encoding.without_oversampling(read(index), reading))
