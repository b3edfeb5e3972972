"""The results that a user can look at: each method's picks, then the pins."""

from collections.abc import Mapping
from dataclasses import dataclass

from engine.files.workspace import Pin
from engine.judging.standings import Standing, pin_standing, standings
from engine.problem import Problem, Region
from engine.records import Pick, Results
from engine.settings import LABELS, METHODS, Method, Metric
from explorer.window.state import PIN, PickKey
from explorer.window.views.sharpening import step_name, step_of


@dataclass(frozen=True)
class ListedPick:
    standing: Standing
    name: str
    label: str  # the name with its method and its remark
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
    def mark(self) -> str:
        """Its name in `theme`."""
        return "pin" if self.key[0] == PIN else self.key[1]


def entries(results: Mapping[Method, Results], pins: Mapping[str, Pin], metric: Metric = "psnr") -> list[ListedPick]:
    runs = {method: run for method, run in results.items() if run.picks}
    found = []
    for method, run in runs.items():
        for standing in standings(method, run, metric):
            name = _name(standing, run)
            remark = f"best of {len(run.contenders()):,}" if standing.key[1] == "oracle" else ""
            label = name + (remark and f" ({remark})")
            if len(runs) > 1:
                label = f"{METHODS[method].label}: {label}"
            found.append(ListedPick(standing, name, label, remark, run.region))
    for label, pin in pins.items():
        standing = pin_standing(label, pin.pick)
        found.append(ListedPick(standing, label, label, tuned_on=pin.run.results.region, problem=pin.scene.problem))
    return found


def _name(standing: Standing, run: Results) -> str:
    """What the slider made is called by its step."""
    name, result = standing.key[1], run.picks.get("result")
    if (
        name == "manual"
        and result
        and (step := step_of(standing.pick.evaluation.parameters, result.evaluation.parameters))
    ):
        return step_name(step)
    return LABELS.get(name, name)
