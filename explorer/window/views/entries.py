"""The results that a user can look at: each method's picks, then the pins."""

from collections.abc import Mapping
from dataclasses import dataclass

from engine.files.workspace import Pin
from engine.judging.standings import Standing, pin_standing, standings
from engine.problem import Problem, Region
from engine.records import Pick, Results
from engine.settings import LABELS, METHODS, Method, Metric
from explorer.window.state import PIN, PickKey


@dataclass(frozen=True)
class ListedPick:
    standing: Standing
    label: str
    remark: str = ""
    tuned_on: Region | None = None  # the part of a large image that its run covers
    problem: Problem | None = None  # a pin's own; a pick's is the one on show

    @property
    def key(self) -> PickKey:
        return self.standing.key

    @property
    def pick(self) -> Pick:
        return self.standing.pick

    @property
    def name(self) -> str:
        """Its label without the method or the remark."""
        return self.key[1] if self.key[0] == PIN else LABELS.get(self.key[1], self.key[1])

    @property
    def mark(self) -> str:
        """Its name in `theme`."""
        return "pin" if self.key[0] == PIN else self.key[1]


def entries(results: Mapping[Method, Results], pins: Mapping[str, Pin], metric: Metric = "psnr") -> list[ListedPick]:
    runs = {method: run for method, run in results.items() if run.picks}
    found = []
    for method, run in runs.items():
        for standing in standings(method, run, metric):
            name = standing.key[1]
            remark = f"best of {len(run.contenders()):,}" if name == "oracle" else ""
            label = LABELS.get(name, name) + (remark and f" ({remark})")
            if len(runs) > 1:
                label = f"{METHODS[method].label}: {label}"
            found.append(ListedPick(standing, label, remark, run.region))
    for label, pin in pins.items():
        standing = pin_standing(label, pin.pick)
        found.append(ListedPick(standing, label, tuned_on=pin.run.results.region, problem=pin.scene.problem))
    return found
