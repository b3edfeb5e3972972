"""Results, kernels and masks to files. The ending picks the format."""

import importlib
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.files.atomic import atomic_write, check_writable
from engine.files.volume import Planes, Volume
from engine.reading.arrays import naming
from engine.reading.endings import ending
from engine.reading.entries import optional_library
from engine.scene import Scene
from engine.stacks.slices import Plane

PICTURES = (".png", ".jpg", ".jpeg", ".webp")  # each holds one image
# A module of engine.files.formats, and the endings that it writes.
_FORMATS = {
    "picture": PICTURES,
    "tiff": (".tif", ".tiff"),
    "npy": (".npy",),
    "matlab": (".mat",),
    "bart": (".cfl",),
    "nifti": (".nii", ".nii.gz"),
    "dicom": (".dcm", ""),
    "fits": (".fits", ".fit", ".fts"),
}
_MODULES = {end: module for module, endings in _FORMATS.items() for end in endings}
OUTPUT_ENDINGS = tuple(end for end in _MODULES if end)
ARRAY_ENDINGS = (".npy", ".mat", ".png", ".tif", ".tiff", ".csv", ".txt")
_WITH_ALPHA = (".png", ".webp", ".tif", ".tiff", ".npy", ".mat")
_TEXT = {".csv": ",", ".txt": "\t"}


def check_output(path: str | Path, endings: tuple[str, ...] = OUTPUT_ENDINGS) -> None:
    """Raise InputError now, before a long run, if a result could not be saved there after it."""
    if ending(path) not in endings:
        raise InputError(f"{path}: cannot be written: the name must end in one of {' '.join(endings)}")
    check_writable(path)
    if ending(path) == ".cfl":
        check_writable(Path(path).with_suffix(".hdr"))
    if ending(path) in _FORMATS["fits"]:
        with naming(path):
            optional_library("astropy.io.fits", "fits")


def is_series(path: str | Path, source: str | Path) -> bool:
    """Whether `path` names a folder for the results of a folder of DICOM files."""
    return not ending(path) and Path(source).is_dir()


def check_result(path: str | Path, scene: Scene, sizes: Mapping[str, int] = {}, bits: int | None = None) -> None:
    """`check_output`, and whether the format can hold a stack of these `sizes`."""
    if not is_series(path, scene.recipe.source):
        check_output(path)
    elif Path(path).resolve() == Path(scene.recipe.source).resolve():
        raise InputError(f"{path}: this would overwrite an input; choose another name")
    else:
        check_writable(Path(path, "a.dcm") if Path(path).exists() else path)
    if ending(path) in PICTURES and sizes:
        raise InputError(
            f"{path}: {ending(path)} holds one image, and {Path(scene.recipe.source).name} has"
            f" {math.prod(sizes.values())}; save them as .tif, .nii or .npy, or choose one with --slice"
        )
    if ending(path) in PICTURES and bits == 32:
        raise InputError(f"{path}: {ending(path)} cannot hold 32 bits; choose .tif")


def save_result(path: str | Path, image: np.ndarray, scene: Scene, bits: int | None = None) -> list[str]:
    """One slice. Returns notes on whatever the format could not hold. `bits` is the depth of a PNG or a TIFF."""
    return save_planes(path, lambda: [Plane.of(image, scene)], scene, {}, bits)


def save_planes(
    path: str | Path, planes: Planes, scene: Scene, sizes: Mapping[str, int], bits: int | None = None
) -> list[str]:
    """As `save_result`, for a plane at each place on axes of these `sizes`."""
    check_result(path, scene, sizes, bits)
    end, volume = ending(path), Volume(scene, planes, sizes, bits)
    importlib.import_module(f"engine.files.formats.{_MODULES[end]}").write(Path(path), volume)
    if volume.first.alpha is not None and end not in _WITH_ALPHA:
        volume.note(f"{end} cannot hold the alpha channel")
    if volume.clipped:
        keepers = ".npy and a TIFF of 32 bits keep them"
        volume.note(f"{volume.clipped:,} values were clipped to black or white; {keepers}")
    return volume.notes


def save_array(path: str | Path, array: np.ndarray) -> None:
    """A kernel or a mask. In a PNG its largest value is white."""
    check_output(path, ARRAY_ENDINGS)
    end, values = ending(path), array.astype(np.uint8) if array.dtype == bool else array
    with atomic_write(path) as scratch:
        if end == ".png":
            import imagecodecs

            bits = 8 if array.dtype == bool else 16
            levels = np.rint(values.clip(0) * ((2**bits - 1) / (float(values.max()) or 1)))
            scratch.write_bytes(imagecodecs.png_encode(levels.astype(f"uint{bits}", order="C")))
        elif end == ".npy":
            with scratch.open("wb") as file:
                np.save(file, values)
        elif end == ".mat":
            import scipy.io

            scipy.io.savemat(scratch, {"image": values}, appendmat=False)
        elif end in _TEXT:
            np.savetxt(scratch, values, "%.17g", _TEXT[end])
        else:
            import tifffile

            tifffile.imwrite(scratch, values.astype(np.float32), photometric="minisblack")
