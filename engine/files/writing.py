"""Results, kernels and masks to files. The ending picks the format."""

from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.files.atomic import atomic_write, check_writable
from engine.reading.arrays import ending
from engine.reading.entries import Loaded
from engine.scene import Scene

OUTPUT_ENDINGS = (".png", ".tif", ".tiff", ".npy", ".mat", ".cfl", ".nii", ".nii.gz", ".jpg", ".jpeg")
ARRAY_ENDINGS = (".npy", ".mat", ".png", ".tif", ".tiff", ".csv", ".txt")
_PICTURES = (".png", ".jpg", ".jpeg")
_TEXT = {".csv": ",", ".txt": "\t"}


def check_output(path: str | Path, endings: tuple[str, ...] = OUTPUT_ENDINGS) -> None:
    """Raise InputError now, before a long run, if a result could not be saved there after it."""
    if ending(path) not in endings:
        raise InputError(f"{path}: cannot be written: the name must end in one of {' '.join(endings)}")
    check_writable(path)
    if ending(path) == ".cfl":
        check_writable(Path(path).with_suffix(".hdr"))


def save_result(path: str | Path, image: np.ndarray, scene: Scene, bits: int | None = None) -> list[str]:
    """Returns notes on whatever the format could not hold. A PNG has 8 bits if the source had, and otherwise 16."""
    check_output(path)
    end, source, notes = ending(path), scene.inputs.get("source", Loaded(image)), []
    if end not in (".npy", ".mat", ".cfl") and np.iscomplexobj(image):
        image = np.abs(image)
        notes.append("The magnitude was saved; .npy, .mat and .cfl keep the phase too")
    alpha = source.extras.get("alpha")
    if alpha is not None and end in (".jpg", ".jpeg", ".cfl", ".nii", ".nii.gz"):
        alpha = None
        notes.append(f"{end} cannot hold the alpha channel")
    if alpha is not None:  # simulating real borders trims the image
        top, left = ((old - new) // 2 for old, new in zip(alpha.shape, image.shape, strict=False))
        alpha = alpha[top : top + image.shape[0], left : left + image.shape[1]]
    if end in _PICTURES:
        bits = 8 if end != ".png" else bits or (8 if source.full_scale == 255 else 16)
        top = 2**bits - 1
        # Integer data keep their counts where those fit. Anything else is stretched so that its white is white.
        white = top / source.full_scale if 0 < source.full_scale <= top and source.full_scale != 255 else scene.white
        if white == scene.white != 1:
            white = max(white, float(image.max()))
            notes.append(f"White in the file stands for {white:.6g}")
        image, clipped = _quantised(image, white, bits)
        alpha = None if alpha is None else _quantised(alpha, 1, bits)[0]
        if clipped:
            notes.append(f"{clipped:,} values were clipped to black or white; .tif and .npy keep them")
    _write(path, image if alpha is None else np.dstack([image, alpha]), source.extras.get("affine"))
    return notes


def save_array(path: str | Path, array: np.ndarray) -> None:
    """A kernel or a mask. In a PNG its largest value is white."""
    check_output(path, ARRAY_ENDINGS)
    if ending(path) == ".png":
        array = _quantised(array, float(array.max()) or 1, 8 if array.dtype == bool else 16)[0]
    _write(path, array.astype(np.uint8) if array.dtype == bool else array, None)


def _quantised(image: np.ndarray, white: float, bits: int) -> tuple[np.ndarray, int]:
    top = 2**bits - 1
    levels = np.divide(image, white / top, dtype=np.float32)
    np.rint(levels, out=levels)
    clipped = np.count_nonzero(levels < 0) + np.count_nonzero(levels > top)
    return levels.clip(0, top, out=levels).astype(f"uint{bits}", order="C"), int(clipped)


def _write(path: str | Path, array: np.ndarray, affine: np.ndarray | None) -> None:
    end = ending(path)
    with atomic_write(path) as scratch:
        if end == ".npy":
            with scratch.open("wb") as file:
                np.save(file, array)
        elif end == ".png":
            import imagecodecs

            scratch.write_bytes(imagecodecs.png_encode(array, level=3))  # Pillow cannot write 16-bit colour
        elif end in _PICTURES:
            import imageio.v3 as iio

            iio.imwrite(scratch, array, plugin="pillow", quality=95, subsampling=0)
        elif end in (".tif", ".tiff"):
            import tifffile

            channels = np.atleast_3d(array).shape[2]
            tifffile.imwrite(
                scratch,
                array.astype(np.float32, copy=False),
                photometric="rgb" if channels > 2 else "minisblack",
                extrasamples=["unassalpha"] if channels in (2, 4) else None,
            )
        elif end == ".mat":
            import scipy.io

            scipy.io.savemat(scratch, {"image": array}, appendmat=False)
        elif end == ".cfl":
            array.T.astype("<c8", order="C").tofile(scratch)
            with atomic_write(Path(path).with_suffix(".hdr")) as header:
                height, width, channels = np.atleast_3d(array).shape
                header.write_text(f"# Dimensions\n{height} {width} 1 {channels} 1\n", newline="\n")
        elif end in _TEXT:
            np.savetxt(scratch, array, "%.17g", _TEXT[end])
        else:
            import nibabel

            volume = array if array.ndim == 2 else array[:, :, None]  # colours go where time would
            image = nibabel.Nifti1Image(volume.astype(np.float32, copy=False), np.eye(4) if affine is None else affine)
            image.to_filename(scratch)
