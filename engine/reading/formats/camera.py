"""Camera raw files, developed by LibRaw to 16 bits in sRGB's primaries, with the camera's white balance."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from engine.reading.entries import Entry, Index, Reading, optional_library
from engine.reading.origin import Header

_TONES = {"srgb": (2.4, 12.92), "linear": (1, 1)}  # LibRaw's curves: an exponent, and the slope at black


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    rawpy = optional_library("rawpy", "photos")
    with path.open("rb") as file, rawpy.RawPy() as raw:
        raw.open_buffer(file)

        def read(index: Index) -> np.ndarray:
            curve = list(_TONES.values())[reading.choose("tone", tuple(_TONES))]
            # Brightening would clip the highlights, which no kernel can then explain.
            return raw.postprocess(output_bps=16, use_camera_wb=True, no_auto_bright=True, gamma=curve)

        shape = raw.sizes.height, raw.sizes.width, 3
        yield [Entry("image", shape, np.dtype(np.uint16), read, ("y,x,colour",), header=Header(is_picture=True))]
