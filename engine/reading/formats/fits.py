"""FITS images and cubes, in their physical values and with their rows as stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from engine.reading.entries import Entry, Reading, optional_library
from engine.reading.origin import Header

_FURTHER_AXES = ("slice", "volume", "axis5", "axis6")  # from NAXIS3 on


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    with optional_library("astropy.io.fits", "fits").open(path, memmap=False) as units:
        yield [_entry(number, unit) for number, unit in enumerate(units) if unit.is_image and len(unit.shape) > 1]


def _entry(number: int, unit: Any) -> Entry:
    name = f"{unit.name},{unit.ver}" if "EXTVER" in unit.header else unit.name or str(number)
    layouts = [",".join([*reversed(_FURTHER_AXES[: len(unit.shape) - 2]), "y", "x"])]
    if unit.shape[:-2] == (3,):
        layouts.append("colour,y,x")
    header = Header("fits", unit.header.tostring().encode("ascii", "replace"))
    return Entry(name, unit.shape, np.dtype(float), unit.section.__getitem__, tuple(layouts), header=header)
