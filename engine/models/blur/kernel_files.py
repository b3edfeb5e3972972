"""Kernels from any supported file."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.limits import MAX_KERNEL_PIXELS
from engine.models.blur.kernels import normalise_kernel
from engine.models.blur.psf import (
    cropped,
    far_centre,
    find_background,
    has_corner_origin,
    middle_of,
    without_background,
)
from engine.reading.arrays import choose_entry, opened, read_plane
from engine.reading.entries import Loaded, Reading, choice_key
from engine.reading.images import LAYOUTS, grey, is_plane, real_part, size_of

_KERNEL_NAMES = ("kernel", "psf", "k", "h", "f")
# The first option is the default where the departure is found.
_OPTIONS = {"psf": ("cleaned", "as-is"), "origin": ("corner", "middle"), "position": ("stored", "centred")}


def read_kernel(file: str | Path, reading: Reading | None = None) -> Loaded:
    """Summing to 1. A measured PSF is cleaned, with notes that say how; a clean kernel is only scaled."""
    reading = replace(reading or Reading(), most_pixels=MAX_KERNEL_PIXELS)
    with opened(file, reading) as entries:
        entry = choose_entry(entries, reading, _KERNEL_NAMES, lambda e: (is_plane(e, 2) + (size_of(e) <= 127**2),))
        stored = grey(real_part(read_plane(entry, reading, LAYOUTS).array)).astype(np.float64)
        return Loaded(_positioned(normalise_kernel(_cleaned(stored, reading)), reading))


def _cleaned(stored: np.ndarray, reading: Reading) -> np.ndarray:
    if not stored.max() > 0 or _given(reading, "psf") == "as-is":
        _choose(reading, "psf", is_open=False)
        return stored
    psf, done = stored / stored.max(), []
    if _choose(reading, "origin", has_corner_origin(psf)) == "corner":
        psf = np.fft.fftshift(psf)
        done.append("its origin was moved from the corner to the middle")
    if background := find_background(psf):
        psf = without_background(psf, background)
        amounts = {"a pedestal": background.level, "noise": background.noise}
        found = [f"{name} of {100 * size:.2g}%" for name, size in amounts.items() if abs(size) > background.noise / 2]
        done.append(f"its background was removed ({' and '.join(found)} of the peak)")
    _choose(reading, "psf", bool(done))
    if not done:
        return stored
    reading.notes.append(f"{', and '.join(done)}; {choice_key(reading.role, 'psf')}=as-is uses the file as it is")
    return cropped(psf, middle_of(psf))


def _positioned(kernel: np.ndarray, reading: Reading) -> np.ndarray:
    """The shift may be real, as between a microscope's channels, so it is undone only on request."""
    centre = far_centre(kernel)
    position = _choose(reading, "position", centre is not None)
    if centre is None:
        return kernel
    offset = f"{math.dist(centre, middle_of(kernel)):.0f} pixels off centre"
    if position == "centred":
        reading.notes.append(f"the PSF lay {offset}, and was centred")
        return normalise_kernel(cropped(kernel, centre))
    remedy = f"{choice_key(reading.role, 'position')}=centred centres it"
    reading.notes.append(f"the PSF lies {offset}, which shifts the result by as much; {remedy}")
    return kernel


def _choose(reading: Reading, name: str, is_open: bool) -> str | None:
    """Offered only where the file leaves it open, but always taken if given."""
    if not is_open and _given(reading, name) is None:
        return None
    return _OPTIONS[name][reading.choose(name, _OPTIONS[name], quiet=True)]


def _given(reading: Reading, name: str) -> str | None:
    return reading.given.get(choice_key(reading.role, name))
