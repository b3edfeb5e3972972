"""The rows of a table of picks, and the oracle that they are measured against."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from engine.records import Pick, Results
from engine.settings import METHODS, Metric

_ORDER = ("result", "manual", *(name for each in METHODS.values() for name in each.criteria), "oracle")


@dataclass(frozen=True)
class Standing:
    """One row of a table of picks."""

    key: tuple[str, str]  # the method and the pick's name, or "pin" and its label
    pick: Pick
    scores: Mapping[str, float]  # empty without a truth
    is_provisional: bool  # the scores are the search's, which do not compare with final ones
    on_region: bool  # they cover only the tuning region of a large image
    gap: float | None = None  # its score minus the oracle's, once both are final


def oracle_among(rivals: Iterable[Pick], results: Results, metric: Metric) -> Pick:
    """The best of `rivals` and of the picks, by their final scores. What was tried by hand does not compete."""
    picks = [*rivals, *(pick for pick in results.picks.values() if pick.evaluation.stage != "manual")]
    return max(picks, key=lambda pick: pick.final_scores(results.region).get(metric, -np.inf))


def standings(method: str, results: Results, metric: Metric) -> list[Standing]:
    """The rows of one run, in the order in which tables list them."""
    oracle = results.picks.get("oracle")
    best = oracle.final_scores(results.region) if oracle else {}
    rows = []
    for name in sorted(results.picks, key=lambda name: _ORDER.index(name) if name in _ORDER else 1):
        pick = results.picks[name]
        final = pick.final_scores(results.region)
        scores = final or pick.evaluation.scores
        gap = final[metric] - best[metric] if final and best else None
        rows.append(Standing((method, name), pick, scores, not final, results.region is not None, gap))
    return rows


def pin_standing(label: str, pin: Pick) -> Standing:
    """A pin has left its run, so it has no oracle."""
    on_region = bool(pin.region or pin.region_scores)
    return Standing(("pin", label), pin, pin.region_scores or pin.scores, not pin.final, on_region)
