"""NumPy's NPY: every value, on the source's axes."""

from functools import partial
from pathlib import Path

import numpy as np

from engine.files.atomic import atomic_write
from engine.files.volume import Volume


def write(path: Path, volume: Volume) -> None:
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        np.save(file, whole_array(volume))


def whole_array(volume: Volume) -> np.ndarray:
    return volume.gathered(volume.axes(with_alpha=True), partial(volume.own, with_phase=True, with_alpha=True))
