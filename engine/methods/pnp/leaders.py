"""The best candidate so far by each criterion, with its image, and the scores of all against a truth."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from engine.judging.scores import Scorer
from engine.methods.pnp.evaluator import Batch
from engine.models.protocol import ForwardModel
from engine.operators.tensors import to_array
from engine.problem import Region
from engine.records import Evaluation, Pick, best_of, judge_of, loss
from engine.settings import METRICS, Metric


class Leaders:
    def __init__(
        self,
        scorer: Scorer | None,
        model: ForwardModel,
        region: Region | None,
        held_out: bool,
        picks: Mapping[str, Pick],
    ) -> None:
        self.scorer, self.model, self.region, self.held_out = scorer, model, region, held_out
        self.picks = dict(picks)

    def scored(self, batch: Batch) -> tuple[Evaluation, ...]:
        if self.scorer is None or not batch.evaluations:
            return tuple(batch.evaluations)
        scores = {name: values.tolist() for name, values in self.scorer(batch.images).items()}
        return tuple(
            replace(each, values={**each.values, **{name: scores[name][row] for name in METRICS}})
            for row, each in enumerate(batch.evaluations)
        )

    def pick(self, evaluation: Evaluation, image: np.ndarray) -> Pick:
        return Pick(evaluation, self.model.finished(image), evaluation.scores, self.region, final=not self.held_out)

    def improved(
        self, batch: Batch, evaluations: tuple[Evaluation, ...], names: Iterable[str], metric: Metric
    ) -> dict[str, Pick]:
        """The picks among `names` that this batch's scored evaluations replace. Only their images leave the device."""
        made: dict[int, Pick] = {}
        changed = {}
        for name in names:
            judge = judge_of(name, metric)
            best = best_of(evaluations, judge)
            if best is not None and (
                name not in self.picks or loss(best, judge) < loss(self.picks[name].evaluation, judge)
            ):
                row = evaluations.index(best)
                changed[name] = made[row] = made.get(row) or self.pick(best, to_array(batch.images[row]))
        self.picks.update(changed)
        return changed
