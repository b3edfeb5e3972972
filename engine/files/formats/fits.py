"""FITS, in single precision, under the header of a FITS source."""

from pathlib import Path

from engine.files.atomic import atomic_write
from engine.files.volume import Volume
from engine.reading.entries import optional_library

# These described the values as the source stored them.
_STALE = ("BSCALE", "BZERO", "BLANK", "DATAMIN", "DATAMAX", "CHECKSUM", "DATASUM", "INHERIT")


def write(path: Path, volume: Volume) -> None:
    fits = optional_library("astropy.io.fits", "fits")
    header = fits.Header.fromstring(volume.native("fits"))
    for keyword in _STALE:
        header.remove(keyword, ignore_missing=True, remove_all=True)
    axes, place = [*volume.sizes, *["colour"] * volume.is_colour, "y", "x"], volume.first.place
    if volume.native("fits"):
        # An axis of length 1, such as a radio image's frequency, stays: it has coordinates.
        axes = [axis for axis in volume.source_axes if volume.sizes or axis not in place]
        for number, axis in enumerate(reversed(volume.source_axes), 1):
            for keyword in header[f"CRPIX{number}*"] if (start := volume.starts.get(axis)) else ():
                header[keyword] -= start  # so that the sky stays on the pixels that are left
    header.add_history("Restored by PnP Explorer")
    with atomic_write(path) as scratch:
        fits.PrimaryHDU(volume.gathered(axes, volume.own), header).writeto(scratch, output_verify="silentfix+ignore")
