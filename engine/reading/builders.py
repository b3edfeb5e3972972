"""Specs such as "motion:15,30": a builder's name, then its arguments. Arguments left out take their defaults."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from engine.errors import InputError


class Argument(NamedTuple):
    name: str
    default: float
    low: float
    high: float
    description: str
    integer: bool = False

    def parse(self, text: str) -> float:
        try:
            value = float(text) if text.strip() else self.default
        except ValueError:
            value = np.nan
        if not self.low <= value <= self.high or (self.integer and value % 1):
            kind = "a whole number" if self.integer else "a number"
            raise InputError(f"{self.name} must be {kind} from {self.low:g} to {self.high:g}, not {text.strip()!r}")
        return int(value) if self.integer else value


class Builder(NamedTuple):
    label: str
    description: str
    arguments: tuple[Argument, ...]
    make: Callable[..., np.ndarray]


SEED = Argument("seed", 0, 0, 999_999, "Another number gives another random draw", integer=True)


def is_spec(text: str, builders: Mapping[str, Builder]) -> bool:
    """Whether the text names one of the builders, and so is not a file."""
    return _split(text)[0] in builders


def parse_spec(spec: str, builders: Mapping[str, Builder]) -> tuple[str, list[float]]:
    """The builder's name and the value of every one of its arguments."""
    name, texts = _split(spec)
    if name not in builders:
        raise InputError(f"{spec}: there is no such file or builder; the builders are {spec_help(builders)}")
    arguments = builders[name].arguments
    if len(texts) > len(arguments):
        raise InputError(f"{spec}: too many values for {spec_help({name: builders[name]})}; decimals take a point")
    texts += [""] * (len(arguments) - len(texts))
    try:
        return name, [argument.parse(text) for argument, text in zip(arguments, texts, strict=True)]
    except InputError as error:
        raise InputError(f"{spec}: {error}") from None


def format_spec(name: str, values: Sequence[float]) -> str:
    return f"{name}:{','.join(f'{value:g}' for value in values)}"


def spec_help(builders: Mapping[str, Builder]) -> str:
    """The form of each spec, as in "disk:RADIUS, motion:LENGTH,ANGLE"."""
    return ", ".join(f"{name}:{','.join(a.name.upper() for a in b.arguments)}" for name, b in builders.items())


def _split(spec: str) -> tuple[str, list[str]]:
    name, _, values = spec.partition(":")
    return name.strip().lower(), values.split(",")
