"""The sentences that answer a "What if?". Each holds only under its conditions, which are checked against facts."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.errors import InputError
from engine.settings import METHODS
from explorer.window.views.plots.axis import number_text

Facts = Mapping[str, float]

PICKS = tuple(
    dict.fromkeys(("result", "oracle", "manual", "learned", *(c for m in METHODS.values() for c in m.criteria[1:])))
)
MOST_CASES = 4
SCORES = ("measured", "shown", "data_step", *PICKS, *(f"case{number}" for number in range(1, MOST_CASES + 1)))
FRACTIONS = ("noise", "sigma", "rate", "hidden_excess", "excess", "excess_from_one", "filter_excess_from_one")
NUMBERS = ("lambda", "iteration", "tau", *(f"{pick}.lambda" for pick in PICKS))
FACTS = (*SCORES, *FRACTIONS, *NUMBERS)

_NUMBER, _NAME = r"\d+(?:\.\d+)?(?:e-?\d+)?", r"[a-z][\w.]*"
_COMPARISON = re.compile(
    rf"(?P<fact>{_NAME})(?P<sign>[<>])"
    rf"(?:(?P<limit>-?{_NUMBER})|(?:(?P<factor>{_NUMBER})\*)?(?P<other>{_NAME})(?P<offset>[+-]{_NUMBER})?)"
)
_BLANK = re.compile(r"\{([^{}]*)\}")


class Condition(NamedTuple):
    """`fact` lies above, or else below, factor * other + offset."""

    fact: str
    is_above: bool
    factor: float
    other: str | None
    offset: float

    @classmethod
    def parse(cls, text: str) -> "Condition":
        if (found := _COMPARISON.fullmatch("".join(text.split()))) is None:
            raise InputError(f"{text.strip()!r} is not a comparison such as 'noise > 0.01' or 'shown < measured - 3'")
        offset = float(found["limit"] or found["offset"] or 0)
        return cls(found["fact"], found["sign"] == ">", float(found["factor"] or 1), found["other"], offset)

    def holds(self, facts: Facts) -> bool:
        limit = self.offset + (self.factor * facts[self.other] if self.other else 0)
        return facts[self.fact] > limit if self.is_above else facts[self.fact] < limit


@dataclass(frozen=True)
class Finding:
    text: str  # with the names of facts in braces
    conditions: tuple[Condition, ...] = ()

    @classmethod
    def parse(cls, text: str, when: str) -> "Finding":
        finding = cls(text, tuple(map(Condition.parse, re.split(r"\band\b", when))) if when else ())
        if unknown := sorted(finding.needs - set(FACTS)):
            raise InputError(f"{unknown[0]!r} is not a fact; there are, for example, noise, measured, shown and lambda")
        return finding

    @property
    def needs(self) -> set[str]:
        compared = {name for each in self.conditions for name in (each.fact, each.other) if name}
        return compared | set(_BLANK.findall(self.text))

    def holds(self, facts: Facts) -> bool:
        return self.needs <= set(facts) and all(each.holds(facts) for each in self.conditions)


ALWAYS_TRUE = (
    Finding("You have changed this step. The image on show scores {shown}, and the measurement {measured}."),
    Finding("You have changed this step. Reset brings it back."),
)


def sentence(findings: Iterable[Finding], facts: Facts) -> str:
    """The first that holds, with its numbers filled in."""
    finding = next(each for each in (*findings, *ALWAYS_TRUE) if each.holds(facts))
    return _BLANK.sub(lambda blank: _written(blank[1], facts[blank[1]]), finding.text)


def _written(name: str, value: float) -> str:
    if name in SCORES:
        return f"{value:.1f}\N{NO-BREAK SPACE}dB"
    if name in FRACTIONS:
        return np.format_float_positional(100 * value, precision=3, fractional=False, trim="-") + "%"
    return number_text(value)
