"""The results that a user can look at: each method's picks, then the pins."""

from collections.abc import Mapping
from dataclasses import dataclass

from engine.problem import Region
from engine.records import Pick, Results
from engine.settings import CRITERIA, LABELS, Method

Key = tuple[str, str]  # ("pnp" or "tikhonov", the pick's name), or ("pin", its label)

_METHOD_NAMES = {"pnp": "PnP", "tikhonov": "Tikhonov"}
_ORDER = ("result", "manual", *CRITERIA["pnp"], *CRITERIA["tikhonov"], "oracle")


@dataclass(frozen=True)
class Entry:
    key: Key
    label: str
    pick: Pick
    oracle: Pick | None = None  # that of the same run
    remark: str = ""
    tuned_on: Region | None = None  # the part of a large image that its run covers

    @property
    def name(self) -> str:
        """Its label without the method or the remark."""
        return self.key[1] if self.key[0] == "pin" else LABELS.get(self.key[1], self.key[1])

    @property
    def mark(self) -> str:
        """Its name in `theme`."""
        return "pin" if self.key[0] == "pin" else self.key[1]

    @property
    def scores(self) -> Mapping[str, float]:
        return _scores(self.pick)

    @property
    def gap(self) -> float | None:
        """Its PSNR minus the oracle's, in dB. The oracle has the best SSIM, so this may be positive."""
        if self.oracle is None or self.mark == "oracle":
            return None
        own, best = self.scores, _scores(self.oracle)
        if (self.pick.region, self.pick.final) != (self.oracle.region, self.oracle.final):  # compare like with like
            own, best = self.pick.evaluation.values, self.oracle.evaluation.values
        return own["psnr"] - best["psnr"] if "psnr" in own and "psnr" in best else None


def entries(results: Mapping[Method, Results], pins: Mapping[str, Pick]) -> list[Entry]:
    runs = {method: run for method, run in results.items() if run.picks}
    found = []
    for method, run in runs.items():
        oracle, tuned_on = run.picks.get("oracle"), run.summary.region if run.summary else None
        for name in sorted(run.picks, key=lambda name: _ORDER.index(name) if name in _ORDER else 1):
            remark = f"best of {_contenders(run):,}" if name == "oracle" else ""
            label = LABELS.get(name, name) + (remark and f" ({remark})")
            if len(runs) > 1:
                label = f"{_METHOD_NAMES[method]}: {label}"
            found.append(Entry((method, name), label, run.picks[name], oracle, remark, tuned_on))
    return found + [Entry(("pin", label), label, pick) for label, pick in pins.items()]


def _contenders(run: Results) -> int:
    """How many candidates the oracle was chosen from. Those tried by hand do not compete."""
    return sum("ssim" in each.values and each.stage != "manual" for each in run.evaluations)


def _scores(pick: Pick) -> Mapping[str, float]:
    return pick.scores or pick.evaluation.values
