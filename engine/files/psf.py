"""Kernels from any supported file."""

from dataclasses import replace
from pathlib import Path

from engine.files.entries import Loaded, Reading
from engine.files.images import LAYOUTS, grey, is_plane, real_part, size_of
from engine.files.reading import choose_entry, opened, read_plane
from engine.limits import MAX_KERNEL_PIXELS
from engine.operators.kernels import normalise_kernel

_KERNEL_NAMES = ("kernel", "psf", "k", "h", "f")


def read_kernel(file: str | Path, reading: Reading | None = None) -> Loaded:
    """Summing to 1."""
    reading = replace(reading or Reading(), most_pixels=MAX_KERNEL_PIXELS)
    with opened(file, reading) as entries:
        entry = choose_entry(entries, reading, _KERNEL_NAMES, lambda e: (is_plane(e, 2) + (size_of(e) <= 127**2),))
        return Loaded(normalise_kernel(grey(real_part(read_plane(entry, reading, LAYOUTS).array))))
