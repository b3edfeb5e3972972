"""Puts the picks of a run on an equal footing, whichever method made them.

A search may hold data out, and on a large image it covers only a region, while its result is restored whole. So the
picks compare only once each has been restored from all the data, and scored over the tuning region.
"""

from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from engine.parameters import Parameters
from engine.problem import Region
from engine.records import Evaluation, Job, Pick, Results, Update, best_of
from engine.settings import CRITERIA, Metric

ACTIVITY = "Scoring the picks"
Making = Generator[Update, None, Pick]
Restore = Callable[[Evaluation, bool], Making]  # from all the data: the whole image, or else the tuning region
_ORDER = ("result", "manual", *CRITERIA["pnp"], *CRITERIA["tikhonov"], "oracle")


@dataclass(frozen=True)
class Standing:
    """One row of a table of picks."""

    key: tuple[str, str]  # the method and the pick's name, or "pin" and its label
    pick: Pick
    scores: Mapping[str, float]  # empty without a truth
    is_provisional: bool  # the scores are the search's, which do not compare with final ones
    on_region: bool  # they cover only the tuning region of a large image
    gap: float | None = None  # its score minus the oracle's, once both are final


def finish_picks(results: Results, truth: np.ndarray | None, metric: Metric, restore: Restore) -> Job:
    """Give every pick its image from all the data and its final scores, and then name the oracle."""
    region, finished = results.region, Results(summary=results.summary)
    images = {_place(pick): pick for pick in results.picks.values() if pick.final and pick.image is not None}
    made: dict[tuple[Parameters, Region | None], Pick] = {}  # once each, so that equal parameters score equally

    def restored(evaluation: Evaluation, part: Region | None) -> Making:
        place = evaluation.parameters, part
        if place not in made:
            made[place] = scored(images.get(place) or (yield from restore(evaluation, part is None)), truth)
        return replace(made[place], evaluation=evaluation)

    def finish(pick: Pick, whole: bool = False) -> Making:
        part = None if whole or (pick.final and pick.region is None) else region
        done = yield from restored(pick.evaluation, part)
        if truth is None or part == region:
            return done
        return replace(done, region_scores=done.region_scores or (yield from restored(pick.evaluation, region)).scores)

    names = sorted(results.picks.keys() - {"oracle"}, key=lambda name: (name != "result", name))
    for index, name in enumerate(names, 1):
        finished.picks[name] = yield from finish(results.picks[name], whole=name == "result")
        yield Update(ACTIVITY, index / (len(names) + 1), picks={name: finished.picks[name]})

    # The search's favourite was scored with data held out, so from all of it another pick may be the better.
    contenders = [results.picks["oracle"]] if "oracle" in results.picks else []
    if favourite := best_of(results.contenders(), metric):
        contenders.append(Pick(favourite))
    rivals = []
    for contender in contenders if truth is not None else ():
        rivals.append((yield from finish(contender)))
    if rivals:
        yield Update(ACTIVITY, 1, picks={"oracle": oracle_among(rivals, finished, metric)})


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


def scored(pick: Pick, truth: np.ndarray | None) -> Pick:
    return pick if pick.image is None else replace(pick, scores=scores_of(pick.image, truth, pick.region))


def scores_of(image: np.ndarray, truth: np.ndarray | None, region: Region | None) -> Mapping[str, float]:
    if truth is None:
        return {}
    from engine.scores import score  # loads torch, which Tikhonov on a diagonal problem otherwise does without

    return score(image, truth, region)


def _place(pick: Pick) -> tuple[Parameters, Region | None]:
    return pick.evaluation.parameters, pick.region
