"""Long computations are generators that yield between short steps and return their value."""

from collections.abc import Generator
from typing import TypeVar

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
