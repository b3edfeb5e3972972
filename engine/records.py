"""What a running job reports. Every job is a generator of `Update`s; `Results` is their running total."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from engine.problem import Light, Region
from engine.settings import METRICS, Metric, Parameters

Stage = Literal["search", "landscape", "manual"]


@dataclass(frozen=True, slots=True)
class Evaluation:
    """The numbers of one candidate.

    `values` has each criterion computed, by its name in `settings.LABELS` (lower is better; NaN where the run
    diverged), and "ssim" and "psnr" when there is a truth. It is empty for parameters that were only applied.
    """

    parameters: Parameters
    values: Mapping[str, float]
    stage: Stage = "search"

    @property
    def scores(self) -> dict[str, float]:
        """Against the truth, as the search saw it: perhaps with data held out."""
        return {name: self.values[name] for name in METRICS if name in self.values}


def loss(evaluation: Evaluation, name: str) -> float:
    """What the criterion `name`, or the metric, would have least of. A gap is infinitely bad."""
    value = evaluation.values.get(name, math.nan)
    if not math.isfinite(value):
        return math.inf
    return -value if name in METRICS else value


def judge_of(name: str, metric: Metric) -> str:
    """The key of `Evaluation.values` by which the pick `name` is chosen."""
    return metric if name == "oracle" else name


def best_of(evaluations: Iterable[Evaluation], name: str) -> Evaluation | None:
    best = min(evaluations, key=lambda each: loss(each, name), default=None)
    return best if best is not None and loss(best, name) < math.inf else None


@dataclass(frozen=True, eq=False)
class Pick:
    """A candidate that stands out, with its reconstruction: (H, W), (H, W, 3) or complex, in the data's units."""

    evaluation: Evaluation
    image: np.ndarray | None = None  # None until `tuning.complete_picks` or `tuning.restore` computes it
    scores: Mapping[str, float] = field(default_factory=dict)  # "ssim" and "psnr" of this very image
    region: Region | None = None  # the part of a large image that `image` covers; None is all of it
    final: bool = False  # computed from all the data; a preview had some held out
    # Where `image` is all of a large image: the scores of the same parameters on the tuning region alone.
    region_scores: Mapping[str, float] = field(default_factory=dict)

    def final_scores(self, tuned_on: Region | None) -> Mapping[str, float]:
        """The scores that compare with those of the other picks of its run. Empty until they are known."""
        if not self.final:
            return {}
        return self.scores if self.region == tuned_on else self.region_scores


@dataclass(frozen=True)
class Summary:
    """How a run decides."""

    criterion: str  # the key of `Evaluation.values` that decides
    reason: str  # one sentence on why
    sigma: float  # in the data's units
    sigma_estimated: bool
    device: str
    held_out: bool = False  # whether candidates run with some measurements hidden
    region: Region | None = None  # where a large image is tuned
    notes: tuple[str, ...] = ()  # such as a flat landscape, or a pick at the edge of a range
    warning: str = ""  # a plain sentence if the result did not work, with the likely cause


@dataclass(frozen=True, eq=False)
class Frame:
    """One iteration of one run: the data step's output z, and what the denoiser made of it at strength tau."""

    iteration: int
    z: np.ndarray
    x: np.ndarray
    tau: float


@dataclass(frozen=True, eq=False)
class Tile:
    """A finished part of a large image, before it is blended with its neighbours. No two overlap."""

    image: np.ndarray
    region: Region


@dataclass(frozen=True, eq=False)
class Questions:
    """What a recipe leaves open about a blur."""

    kernel: np.ndarray | None  # as given; None if it is to be found
    shape: str  # the only kind of kernel to be tried, if any
    lights: tuple[Light, ...]
    may_turn: bool
    refines: bool

    def equals(self, other: "Questions") -> bool:
        return all(np.array_equal(value, getattr(other, name)) for name, value in vars(self).items())


@dataclass(frozen=True, eq=False)
class Proposal:
    """One account of a photograph's blur: a candidate for its model."""

    label: str  # such as "Disk of radius 4.2"
    kernel: np.ndarray
    light: Light
    error: float  # on hidden pixels, in the stored values; lower is better
    spec: str = ""  # that builds the kernel, if one does


@dataclass(frozen=True, eq=False)
class Finding:
    """What the data say of the parts of a model that its recipe leaves open."""

    proposals: tuple[Proposal, ...]
    won: int  # the index of the one that the data chose
    reason: str  # which one won, and why; empty if all is as it was given
    warning: str = ""  # why the picture is left unsharpened
    region: Region | None = None  # where the proposals were judged, if not everywhere
    is_local: bool = False  # whether the blur is undone only in the region that the user chose
    wanted_region: Region | None = None  # that region
    tried: int | None = None  # the one that the user chose instead

    @property
    def proposal(self) -> Proposal:
        return self.proposals[self.chosen]

    def trying(self, index: int) -> "Finding":
        """With the proposal that the user picked, in place of the data's."""
        return replace(self, tried=None if index == self.won else index)

    @property
    def chosen(self) -> int:
        return self.won if self.tried is None else self.tried

    @property
    def sentence(self) -> str:
        """Which proposal is in use, and why."""
        if self.tried is None:
            return self.warning or self.reason
        return f"{self.proposal.label} is used because you chose it; the data chose: {self.proposals[self.won].label}."


@dataclass(frozen=True, eq=False)
class Forming:
    """A kernel on its way, and the grey picture that goes with it. Both may be at a coarser scale than the image."""

    kernel: np.ndarray
    image: np.ndarray
    region: Region  # the part of the image that the picture shows


@dataclass(frozen=True, eq=False)
class Update:
    """What one short step added. Its arrays are never written to again, so it may cross threads."""

    activity: str
    fraction: float  # of the whole job, 0 to 1
    evaluations: tuple[Evaluation, ...] = ()
    # Only those that changed: "result" (the answer so far), a criterion's name, "oracle" or "manual".
    picks: Mapping[str, Pick] = field(default_factory=dict)
    summary: Summary | None = None
    passes: int = 0  # denoiser passes: one per real image or tangent
    frame: Frame | None = None
    tile: Tile | None = None
    forming: Forming | None = None
    proposal: Proposal | None = None  # one that has just been judged
    finished: bool = False  # set on the last update of a tuning that was not cut short


Job = Iterator[Update]


@dataclass(eq=False)
class Results:
    """Everything that the jobs on one problem have reported."""

    evaluations: list[Evaluation] = field(default_factory=list)
    picks: dict[str, Pick] = field(default_factory=dict)
    summary: Summary | None = None
    passes: int = 0
    finished: bool = False

    def absorb(self, update: Update) -> None:
        self.evaluations.extend(update.evaluations)
        self.picks.update(update.picks)
        self.summary = update.summary or self.summary
        self.passes += update.passes
        self.finished |= update.finished

    def run(self, job: Iterable[Update]) -> "Results":
        """Step `job` to its end."""
        for update in job:
            self.absorb(update)
        return self

    def copy(self) -> "Results":
        """A snapshot that another thread may read while this one grows."""
        return Results(list(self.evaluations), dict(self.picks), self.summary, self.passes, self.finished)

    def contenders(self) -> list[Evaluation]:
        """The scored candidates that the oracle is chosen from. Those tried by hand do not compete."""
        return [each for each in self.evaluations if each.stage != "manual" and each.scores]

    @property
    def region(self) -> Region | None:
        """The part of a large image on which the picks were chosen, and on which they are compared."""
        return self.summary.region if self.summary else None

    @property
    def decided_by(self) -> str | None:
        """The criterion that chose the result; None if its parameters were fixed."""
        is_fixed = self.picks["result"].evaluation.stage == "manual"
        return None if is_fixed or self.summary is None else self.summary.criterion

    @property
    def image(self) -> np.ndarray:
        image = self.picks["result"].image
        assert image is not None
        return image
