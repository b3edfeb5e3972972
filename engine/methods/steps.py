"""Long computations are generators that yield between short steps and return their value."""

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import TypeVar

from engine.records import Update

T = TypeVar("T")
R = TypeVar("R")
S = TypeVar("S")
Steps = Generator[None, None, T]


def finish(steps: Generator[R, None, T]) -> T:
    """The value, in one go."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def relayed(steps: Generator[S, None, T], report: Callable[[S], R]) -> Generator[R, None, T]:
    """The value, yielding a report of each step."""
    try:
        while True:
            yield report(next(steps))
    except StopIteration as end:
        return end.value


def reporting(steps: Steps[T], report: R) -> Generator[R, None, T]:
    """The value, yielding `report` at every step."""
    return relayed(steps, lambda _: report)


def within(job: Generator[Update, None, T], start: float, end: float) -> Generator[Update, None, T]:
    """`job` as the part of a longer one that lies between two fractions of it."""
    return relayed(job, lambda update: replace(update, fraction=start + (end - start) * update.fraction))


def held_at(fraction: float, job: Generator[Update, None, T]) -> Generator[Update, None, T]:
    """`job` as one short step of a longer one."""
    return within(job, fraction, fraction)
