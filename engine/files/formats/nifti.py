"""NIfTI in single precision: under a NIfTI source's own header, or else with the true affine or none."""

import io
from pathlib import Path

import nibabel
import numpy as np

from engine.files.atomic import atomic_write
from engine.files.volume import Volume

_SCANNER = 1  # NIfTI's code for the scanner's own coordinates; 0 is unknown
_SHEAR = 1e-4


def write(path: Path, volume: Volume) -> None:
    image = _as_its_source(volume) if volume.native("nifti") else _placed(volume)
    with atomic_write(path) as scratch:
        image.to_filename(scratch)


def _as_its_source(volume: Volume) -> nibabel.Nifti1Image:
    packed = volume.native("nifti")
    kind = nibabel.Nifti2Image if nibabel.Nifti2Header.may_contain_header(packed) else nibabel.Nifti1Image
    header = kind.header_class.from_fileobj(io.BytesIO(packed))
    axes, space = list(volume.source_axes), [*volume.source_axes, ""][:3]
    order = [0, 1, 2]
    if not volume.sizes and volume.first.place:  # one slice is a 2-D image
        axes, order = ["y", "x"], sorted(order, key=lambda axis: space[axis] not in ("y", "x"))
    while axes[-1] in volume.first.place and axes[-1] not in volume.sizes:
        axes.pop()
    to_source = np.eye(4)[:, [*order, 3]]  # from the result's voxels
    to_source[:3, 3] = [volume.starts.get(axis, 0) for axis in space]

    array, lengths = volume.gathered(axes, volume.own), header["pixdim"].copy()
    header.set_data_shape(array.shape)
    header["pixdim"] = lengths
    header.set_data_dtype(np.float32)
    header.set_slope_inter(None, None)
    if (to_source != np.eye(4)).any():
        header.set_sform(header.get_sform() @ to_source, int(header["sform_code"]))
        header.set_qform(header.get_qform() @ to_source, int(header["qform_code"]))
    if order != sorted(order):
        header.set_dim_info()
    return kind(array, None, header)


def _placed(volume: Volume) -> nibabel.Nifti1Image:
    across = next((axis for axis in ("slice", "page") if axis in volume.sizes), None)
    further = [*(axis for axis in volume.sizes if axis != across), *["colour"] * volume.is_colour]
    axes = ["y", "x", across or "", *further] if across or further else ["y", "x"]
    image = nibabel.Nifti1Image(volume.gathered(axes, volume.own), None)
    if (affine := volume.affine(across)) is not None:
        directions = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
        is_sheared = not np.allclose(directions.T @ directions, np.eye(3), atol=_SHEAR)  # as by a tilted gantry
        image.set_qform(affine, 0 if is_sheared else _SCANNER)
        image.set_sform(affine, _SCANNER)
    elif volume.spacing is not None:
        image.header["pixdim"][1:4] = np.where(volume.spacing > 0, volume.spacing, 1)
    if affine is not None or volume.spacing is not None:
        image.header.set_xyzt_units("mm")
    return image
