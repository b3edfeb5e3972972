"""What a file holds before any of it is read, and the record of how it was then read."""

import importlib
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType
from typing import NamedTuple, cast

import numpy as np

from engine.errors import InputError
from engine.limits import MAX_PIXELS, MAX_UNPACKED_VALUES
from engine.problem import size_text
from engine.reading.origin import Header, Origin, Units

Index = tuple[int | slice, ...]
Read = Callable[[Index], np.ndarray]
ReadExtra = Callable[[Index], np.ndarray | None]


@dataclass(frozen=True)
class Entry:
    """One array in a file, as its header describes it."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    read: Read
    layouts: tuple[str, ...] = ()  # its axes, as in "slice,y,x", where the format says; the likeliest first
    extras: Mapping[str, ReadExtra] = field(default_factory=dict)  # what goes with the part at an index, if anything
    header: Header = Header()
    is_primary: bool = False  # whether the format itself says that this is the measurement


class OpenFiles(ExitStack):
    """Keeps files open from one slice to the next, so that each is parsed or unpacked once."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: dict[tuple[str, str], list[Entry]] = {}  # by role and file


class Choice(NamedTuple):
    """Something that the file leaves open: which array, which slice, what an axis means."""

    key: str
    label: str
    options: tuple[str, ...]
    chosen: str

    @property
    def is_place(self) -> bool:
        """Whether it picks one of several slices, pages, channels or frames."""
        return len(self.options) > 1 and self.options[:2] == ("0", "1") and not self.key.endswith("array")


@dataclass(frozen=True, eq=False)
class Loaded:
    """One image, kernel, mask or k-space, as read. Besides a forward model's own, its extras may be:

    alpha     (H, W), scaled like the array
    rescale   the slope and the intercept that turn the values as read into the file's own numbers
    affine    from (row, column, step through the plane) to the scanner's RAS millimetres
    spacing   the lengths of those three steps in millimetres, also where their directions are unknown; 0 if unknown
    """

    array: np.ndarray
    extras: dict[str, np.ndarray] = field(default_factory=dict)
    full_scale: int = 0  # what integers were divided by; 0 if they were not
    choices: tuple[Choice, ...] = ()
    notes: tuple[str, ...] = ()
    request: str = ""  # the file and the choices asked for, to tell whether it must be read again
    origin: Origin | None = None

    @property
    def places(self) -> tuple[Choice, ...]:
        return tuple(choice for choice in self.choices if choice.is_place)

    @property
    def units(self) -> Units:
        """From the array to the numbers in which a result is written."""
        if self.origin is None or self.origin.header.is_picture:
            return Units()
        slope, intercept = map(float, self.extras.get("rescale", Units()))
        return Units(slope * (self.full_scale or 1), intercept)


@dataclass
class Reading:
    """The user's choices going in; the choices made, and notes on them, coming out."""

    given: dict[str, str] = field(default_factory=dict)
    role: str = "source"
    most_pixels: int = MAX_PIXELS
    defaults: Mapping[str, str] = field(default_factory=dict)  # by key: preferred where they are among the options
    takes_gaps: bool = False  # whether values that are not finite are missing data, or else a fault
    follows: Sequence[Choice] = ()  # the source's places, if this file goes with it slice by slice
    open_files: OpenFiles | None = None
    takes_readouts: bool = False  # whether raw data may come as readouts with a trajectory, or else only on a grid
    choices: list[Choice] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def choose(self, name: str, options: Sequence[str], default: int = 0, quiet: bool = False) -> int:
        """The place among `options` of the user's answer, or else of the default, which is noted unless `quiet`."""
        key = choice_key(self.role, name)
        fallback = self.defaults[key] if self.defaults.get(key) in options else options[default]
        chosen = str(self.given.get(key, fallback))
        listed = " | ".join(options if len(options) <= 8 else [*options[:3], "...", options[-1]])
        if chosen not in options:
            raise InputError(f"it has no {key} {chosen!r}; choose one of {listed}")
        if len(options) > 1 or key in self.given:
            self.choices.append(Choice(key, key.replace("-", " ").capitalize(), tuple(options), chosen))
        if len(options) > 1 and key not in self.given and not quiet:
            self.notes.append(f"read with {key}={chosen} (of {listed})")
        return options.index(chosen)

    def check_pixels(self, shape: tuple[int, ...]) -> None:
        if math.prod(shape) > self.most_pixels:
            raise InputError(f"{size_text(shape)} is past the limit of {self.most_pixels:,} pixels")


def choice_key(role: str, name: str) -> str:
    return name if role == "source" else f"{role}-{name}"


def read_whole(shape: tuple[int, ...], load: Callable[[], np.ndarray]) -> Read:
    """For a format that cannot give a part of an array."""

    whole = cache(load)

    def read(index: Index) -> np.ndarray:
        check_unpacked(shape)
        return whole()[index]

    return read


def check_unpacked(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_UNPACKED_VALUES:
        raise InputError(f"{size_text(shape)} is past the limit of {MAX_UNPACKED_VALUES:,} values; save one slice")


def leading_places(index: Index, count: int) -> tuple[int, ...]:
    """The first `count` axes of an index, on each of which one place was chosen."""
    return cast(tuple[int, ...], index[:count])


def optional_library(name: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise InputError(f'this format needs an extra: pip install "pnp-explorer[{extra}]"') from None


def in_memory(name: str, array: np.ndarray) -> Entry:
    return Entry(name, array.shape, array.dtype, array.__getitem__)
