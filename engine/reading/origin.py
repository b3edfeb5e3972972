"""What a file says besides its values, kept so that a result can be written as its source was."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class Header:
    format: str = ""  # whose writer understands `native`
    native: bytes = b""  # what only that format can hold, such as NIfTI's header or TIFF's calibration
    is_picture: bool = False  # its integers stand for 0 to 1, and are not counts
    premultiplied: bool = False  # whether its colours are multiplied by its alpha
    icc: bytes = b""
    exif: bytes = b""
    dpi: tuple[float, float] | None = None  # across, then down


@dataclass(frozen=True)
class Origin:
    """The array that a plane was taken from."""

    array: str = ""
    axes: tuple[str, ...] = ()  # a name for each, in the file's order; "" for a nameless one of length 1
    header: Header = Header()


class Units(NamedTuple):
    """The file's own number is `scale * value + offset`."""

    scale: float = 1.0
    offset: float = 0.0

    def own(self, values: np.ndarray) -> np.ndarray:
        return values if self == Units() else values * self.scale + self.offset

    def working(self, own: np.ndarray) -> np.ndarray:
        return own if self == Units() else (own - self.offset) / self.scale
