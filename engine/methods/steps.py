"""Long computations are generators that yield between short steps and return their value."""

from collections.abc import Generator
from dataclasses import replace
from typing import TypeVar

from engine.records import Update

T = TypeVar("T")
R = TypeVar("R")
Steps = Generator[None, None, T]


def finish(steps: Generator[R, None, T]) -> T:
    """The value, in one go."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def reporting(steps: Steps[T], report: R) -> Generator[R, None, T]:
    """The value, yielding `report` at every step."""
    try:
        while True:
            next(steps)
            yield report
    except StopIteration as end:
        return end.value


def within(job: Generator[Update, None, T], start: float, end: float) -> Generator[Update, None, T]:
    """`job` as the part of a longer one that lies between two fractions of it."""
    try:
        while True:
            update = next(job)
            yield replace(update, fraction=start + (end - start) * update.fraction)
    except StopIteration as ended:
        return ended.value
