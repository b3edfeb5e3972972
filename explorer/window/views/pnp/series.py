"""A growing list of PnP evaluations, sorted as it grows into series: the iterations of one schedule."""

from collections.abc import Hashable

from engine.methods.pnp.parameters import PnpParameters
from engine.records import Evaluation, Results
from engine.settings import Parameters

Series = dict[int, Evaluation]  # by iteration


class SeriesIndex:
    def __init__(self) -> None:
        self.all: dict[Hashable, Series] = {}
        self.names: set[str] = set()  # of the values that some evaluation has
        self.newest: Evaluation | None = None
        self._followed: list[Evaluation] = []
        self._count = 0

    def follow(self, results: Results | None) -> None:
        """Take in what `results` has gained, or start afresh on another list, as after a change of truth."""
        evaluations = results.evaluations if results else []
        if evaluations is not self._followed:
            self.all, self.names, self.newest, self._count = {}, set(), None, 0
        for evaluation in evaluations[self._count :]:
            if isinstance(parameters := evaluation.parameters, PnpParameters):
                self.all.setdefault(parameters.schedule, {})[parameters.iterations] = self.newest = evaluation
                self.names.update(evaluation.values)
        self._followed, self._count = evaluations, len(evaluations)

    def featured(self, *more: str) -> list[str]:
        """The values that plots always show, and `more`, as far as they have been computed."""
        return [name for name in dict.fromkeys(("gcv", "sure", "heldout", *more)) if name in self.names]

    def through(self, parameters: Parameters | None) -> Series:
        return self.all.get(parameters.schedule, {}) if isinstance(parameters, PnpParameters) else {}
