"""A MAT file of version 5, with the result as `image`."""

from pathlib import Path

import scipy.io

from engine.errors import InputError
from engine.files.atomic import atomic_write
from engine.files.formats.npy import whole_array
from engine.files.volume import Volume

MOST_BYTES = 2**31  # MATLAB's limit for a variable before version 7.3


def write(path: Path, volume: Volume) -> None:
    if (array := whole_array(volume)).nbytes >= MOST_BYTES:
        raise InputError(f"{path}: cannot be written: a MAT file holds 2 GB at most; choose .npy")
    with atomic_write(path) as scratch:
        scipy.io.savemat(scratch, {"image": array}, appendmat=False)
