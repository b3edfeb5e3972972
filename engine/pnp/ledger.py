"""Turns a search's steps into updates: scores them against a truth, if there is one, and keeps each best."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from engine.operators.base import to_array
from engine.pnp.evaluator import Step
from engine.problem import Region
from engine.records import Evaluation, Pick, best_of, judge_of, loss
from engine.scores import Scorer
from engine.settings import METRICS, Metric


class Ledger:
    def __init__(self, scorer: Scorer | None, region: Region | None, held_out: bool, picks: Mapping[str, Pick]) -> None:
        self.scorer, self.region, self.held_out = scorer, region, held_out
        self.picks = dict(picks)

    def scored(self, step: Step) -> tuple[Evaluation, ...]:
        if self.scorer is None or not step.evaluations:
            return tuple(step.evaluations)
        scores = {name: values.tolist() for name, values in self.scorer(step.images).items()}
        return tuple(
            replace(each, values={**each.values, **{name: scores[name][row] for name in METRICS}})
            for row, each in enumerate(step.evaluations)
        )

    def pick(self, evaluation: Evaluation, image: np.ndarray) -> Pick:
        return Pick(evaluation, image, evaluation.scores, self.region, final=not self.held_out)

    def improved(
        self, step: Step, evaluations: tuple[Evaluation, ...], names: Iterable[str], metric: Metric
    ) -> dict[str, Pick]:
        """The picks among `names` that this step's scored evaluations replace. Only their images leave the device."""
        made: dict[int, Pick] = {}
        changed = {}
        for name in names:
            judge = judge_of(name, metric)
            best = best_of(evaluations, judge)
            if best is not None and (
                name not in self.picks or loss(best, judge) < loss(self.picks[name].evaluation, judge)
            ):
                row = evaluations.index(best)
                changed[name] = made[row] = made.get(row) or self.pick(best, to_array(step.images[row]))
        self.picks.update(changed)
        return changed
