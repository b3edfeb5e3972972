"""The results that a user can look at: each method's picks, then the pins."""

from collections.abc import Mapping
from dataclasses import dataclass

from engine.picks import Standing, pin_standing, standings
from engine.problem import Region
from engine.records import Pick, Results
from engine.settings import LABELS, METHOD_LABELS, Method, Metric

Key = tuple[str, str]  # ("pnp" or "tikhonov", the pick's name), or ("pin", its label)


@dataclass(frozen=True)
class Entry:
    standing: Standing
    label: str
    remark: str = ""
    tuned_on: Region | None = None  # the part of a large image that its run covers

    @property
    def key(self) -> Key:
        return self.standing.key

    @property
    def pick(self) -> Pick:
        return self.standing.pick

    @property
    def name(self) -> str:
        """Its label without the method or the remark."""
        return self.key[1] if self.key[0] == "pin" else LABELS.get(self.key[1], self.key[1])

    @property
    def mark(self) -> str:
        """Its name in `theme`."""
        return "pin" if self.key[0] == "pin" else self.key[1]


def entries(results: Mapping[Method, Results], pins: Mapping[str, Pick], metric: Metric = "psnr") -> list[Entry]:
    runs = {method: run for method, run in results.items() if run.picks}
    found = []
    for method, run in runs.items():
        for standing in standings(method, run, metric):
            name = standing.key[1]
            remark = f"best of {len(run.contenders()):,}" if name == "oracle" else ""
            label = LABELS.get(name, name) + (remark and f" ({remark})")
            if len(runs) > 1:
                label = f"{METHOD_LABELS[method]}: {label}"
            found.append(Entry(standing, label, remark, run.region))
    return found + [Entry(pin_standing(label, pick), label) for label, pick in pins.items()]
