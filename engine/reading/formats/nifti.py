"""NIfTI, and the other volumes that NiBabel reads. A slice keeps the file's order of axes."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel
import nibabel.ecat
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from engine.errors import InputError
from engine.reading.endings import ending
from engine.reading.entries import Entry, Index, Reading
from engine.reading.origin import Header

_FURTHER_AXES = ("volume", "component", "axis6", "axis7")
_MILLIMETRES = {"meter": 1000, "micron": 0.001}


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    # Kept open, a compressed file is unpacked once for all its slices.
    options = {"keep_file_open": True} if ending(path) == ".nii.gz" else {}
    volume: Any = nibabel.ecat.load(path) if ending(path) == ".v" else nibabel.load(path, mmap=False, **options)
    if not isinstance(volume, nibabel.spatialimages.SpatialImage):
        raise InputError("it holds values on a surface, not an image")
    shape = tuple(map(int, volume.shape))
    further = _FURTHER_AXES[: max(len(shape) - 3, 0)]
    if isinstance(volume, nibabel.Minc1Image):  # which lists its axes from the slowest
        space = slice(len(further), None)
        layouts = [",".join([*further, plane]) for plane in ("slice,y,x", "y,slice,x", "y,x,slice")]
    else:
        space = slice(3)
        layouts = [",".join([plane, *further]) for plane in ("y,x,slice", "y,slice,x", "slice,y,x")]
    layouts = ["y,x"] if len(shape) == 2 else [layout for layout in layouts if _has_plane(layout, shape)]
    is_nifti = isinstance(volume, nibabel.Nifti1Pair)
    header: Any = volume.header if is_nifti else nibabel.Nifti1Header()
    unit = _MILLIMETRES.get(header.get_xyzt_units()[0], 1)
    is_placed = header["qform_code"] or header["sform_code"] if is_nifti else not _is_analyze(volume)

    def affine(index: Index) -> np.ndarray:
        places = [*index[: len(shape)][space], 0][:3]
        across = next(axis for axis, place in enumerate(places) if isinstance(place, int))
        moved = np.diag([unit, unit, unit, 1]) @ volume.affine
        moved[:, 3] += moved[:, across] * places[across]
        return moved[:, [*(axis for axis in range(3) if axis != across), across, 3]]

    extras = {
        "affine": lambda index: affine(index) if is_placed else None,
        "spacing": lambda index: np.linalg.norm(affine(index)[:3, :3], axis=0),
    }
    dtype = np.dtype(float) if isinstance(volume, nibabel.ecat.EcatImage) else volume.get_data_dtype()
    if colours := dtype.names:  # RGB or RGBA, which is written back as a further axis

        def read(index: Index) -> np.ndarray:
            return structured_to_unstructured(volume.dataobj[index[:-1]])

        coloured = tuple(f"{layout},colour" for layout in layouts)
        yield [Entry("image", (*shape, len(colours)), np.dtype(np.uint8), read, coloured, extras)]
    else:
        native = Header("nifti", _packed(header)) if is_nifti else Header()
        yield [Entry("image", shape, dtype, volume.dataobj.__getitem__, tuple(layouts), extras, native)]


def _has_plane(layout: str, shape: tuple[int, ...]) -> bool:
    return all(size > 1 for axis, size in zip(layout.split(","), shape, strict=True) if axis in ("y", "x"))


def _is_analyze(volume: object) -> bool:
    """Which gives the size of a voxel, but not the way the patient lay."""
    return isinstance(volume, nibabel.AnalyzeImage)


def _packed(header: nibabel.Nifti1Header) -> bytes:
    """As the start of a single file, with its extensions."""
    single = nibabel.Nifti2Header if isinstance(header, nibabel.Nifti2Header) else nibabel.Nifti1Header
    copy = single.from_header(header)
    copy["magic"], copy["vox_offset"] = single.single_magic, 0
    copy.write_to(packed := io.BytesIO())
    return packed.getvalue()
