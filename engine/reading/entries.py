"""What a file holds before any of it is read, and the record of how it was then read."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from engine.errors import InputError
from engine.limits import MAX_PIXELS, MAX_UNPACKED_VALUES
from engine.problem import size_text

Index = tuple[int | slice, ...]
Read = Callable[[Index], np.ndarray]


@dataclass(frozen=True)
class Entry:
    """One array in a file, as its header describes it."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    read: Read
    layouts: tuple[str, ...] = ()  # its axes, as in "slice,y,x", where the format says; the likeliest first
    extras: Mapping[str, Read] = field(default_factory=dict)  # what goes with the part at an index


class Choice(NamedTuple):
    """Something that the file leaves open: which array, which slice, what an axis means."""

    key: str
    label: str
    options: tuple[str, ...]
    chosen: str


@dataclass(frozen=True, eq=False)
class Loaded:
    """One image, kernel, mask or k-space, as read."""

    array: np.ndarray
    extras: dict[str, np.ndarray] = field(default_factory=dict)  # alpha, affine, acquired, covariance, calibration
    full_scale: int = 0  # what integers were divided by; 0 for floating point
    choices: tuple[Choice, ...] = ()
    notes: tuple[str, ...] = ()
    request: str = ""  # the file and the choices asked for, to tell whether it must be read again


@dataclass
class Reading:
    """The user's choices going in; the choices made, and notes on them, coming out."""

    given: Mapping[str, str] = field(default_factory=dict)
    role: str = "source"
    most_pixels: int = MAX_PIXELS
    defaults: Mapping[str, str] = field(default_factory=dict)  # preferred where they are among the options
    takes_gaps: bool = False  # whether values that are not finite are missing data, or else a fault
    choices: list[Choice] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def choose(self, name: str, options: Sequence[str], default: int = 0, quiet: bool = False) -> int:
        """The place among `options` of the user's answer, or else of the default, which is noted unless `quiet`."""
        key = choice_key(self.role, name)
        fallback = self.defaults[name] if self.defaults.get(name) in options else options[default]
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

    def read(index: Index) -> np.ndarray:
        check_unpacked(shape)
        return load()[index]

    return read


def check_unpacked(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_UNPACKED_VALUES:
        raise InputError(f"{size_text(shape)} is past the limit of {MAX_UNPACKED_VALUES:,} values; save one slice")


def in_memory(name: str, array: np.ndarray) -> Entry:
    return Entry(name, array.shape, array.dtype, array.__getitem__)
