"""NIfTI volumes. A slice keeps the file's order of axes, and its place in the scanner for saving."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nibabel
import numpy as np

from engine.reading.entries import Entry, Index, Reading

_FURTHER_AXES = ("volume", "component", "axis6", "axis7")


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    volume = nibabel.load(path, mmap=False)
    assert isinstance(volume, nibabel.Nifti1Image)
    shape = volume.shape
    planes = ["y,x"] if len(shape) == 2 else ["y,x,slice", "y,slice,x", "slice,y,x"]
    layouts = [",".join([plane, *_FURTHER_AXES[: max(len(shape) - 3, 0)]]) for plane in planes]
    if len(shape) > 2:
        layouts = [
            layout
            for layout in layouts
            if all(n > 1 for a, n in zip(layout.split(","), shape, strict=True) if a in "yx")
        ]

    def affine(index: Index) -> np.ndarray:
        places = [*index, 0][:3]
        across = next(axis for axis, place in enumerate(places) if isinstance(place, int))
        moved = volume.affine.copy()
        moved[:, 3] += moved[:, across] * places[across]
        return moved[:, [*(axis for axis in range(3) if axis != across), across, 3]]

    read = volume.dataobj.__getitem__
    yield [Entry("image", shape, volume.get_data_dtype(), read, tuple(layouts), {"affine": affine})]
