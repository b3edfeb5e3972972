"""Puts the picks of a run on an equal footing, whichever method made them.

A search may hold data out, and on a large image it covers only a region, while its result is restored whole. So the
picks compare only once each has been restored from all the data, and scored over the tuning region.
"""

from collections.abc import Callable, Generator, Mapping
from dataclasses import replace

import numpy as np

from engine.judging.standings import oracle_among
from engine.problem import Region
from engine.records import Evaluation, Job, Pick, Results, Update, best_of
from engine.settings import Metric, Parameters

ACTIVITY = "Scoring the picks"
Making = Generator[Update, None, Pick]
Restore = Callable[[Evaluation, bool], Making]  # from all the data: the whole image, or else the tuning region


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


def scored(pick: Pick, truth: np.ndarray | None) -> Pick:
    return pick if pick.image is None else replace(pick, scores=scores_of(pick.image, truth, pick.region))


def scores_of(image: np.ndarray, truth: np.ndarray | None, region: Region | None) -> Mapping[str, float]:
    if truth is None:
        return {}
    from engine.judging.scores import score

    return score(image, truth, region)


def _place(pick: Pick) -> tuple[Parameters, Region | None]:
    return pick.evaluation.parameters, pick.region
