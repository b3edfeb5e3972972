"""One frozen description of a run. Widgets, command options and the workspace file are views of it."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from engine.errors import InputError
from engine.limits import MAX_GRID_EVALUATIONS, MAX_ITERATIONS
from engine.parameters import Parameters
from engine.problem import Region

Method = Literal["pnp", "tikhonov"]
Metric = Literal["psnr", "ssim"]
Search = Literal["auto", "grid", "paper", "manual"]
Criterion = Literal["auto", "gcv", "sure", "wgcv", "wsure", "heldout", "guarded", "lcurve", "discrepancy"]

METRICS: tuple[Metric, ...] = ("psnr", "ssim")  # scores against a truth: higher is better
DECIMALS = {"psnr": 2, "ssim": 3}  # of a score in a table or a chart
# For Tikhonov, which is linear, SURE is also known as UPRE.
CRITERIA: dict[Method, tuple[Criterion, ...]] = {
    "pnp": ("auto", "gcv", "sure", "wgcv", "wsure", "heldout", "guarded"),
    "tikhonov": ("auto", "gcv", "sure", "heldout", "lcurve", "discrepancy"),
}
LABELS = {
    "auto": "Automatic",
    "gcv": "GCV",
    "sure": "SURE",
    "wgcv": "Weighted GCV",
    "wsure": "Weighted SURE",
    "heldout": "Held-out error",
    "guarded": "Guarded held-out",
    "lcurve": "L-curve corner",
    "discrepancy": "Discrepancy",
    "ssim": "SSIM",
    "psnr": "PSNR",
    "oracle": "Oracle",
    "result": "Result",
    "manual": "Manual",
}
METHOD_LABELS = {"pnp": "PnP", "tikhonov": "Tikhonov"}


class Span(NamedTuple):
    """`points` values from `low` to `high`, evenly spaced on a logarithmic scale."""

    low: float
    high: float
    points: int

    def values(self) -> list[float]:
        steps = max(self.points - 1, 1)
        return list(dict.fromkeys(self.low * (self.high / self.low) ** (i / steps) for i in range(self.points)))


@dataclass(frozen=True)
class Grid:
    """The ranges of a grid search; every K up to `iterations` is scored. `lam` is for an image whose white is 1."""

    mu0: Span = Span(1e-4, 1e-1, 4)
    alpha: Span = Span(1.2, 1.8, 2)
    lam: Span = Span(1e-5, 1e-3, 4)
    iterations: int = 12

    def __post_init__(self) -> None:
        for name, span in (("mu0", self.mu0), ("alpha", self.alpha), ("lambda", self.lam)):
            if not (0 < span.low <= span.high < math.inf and span.points >= 1):
                raise InputError(f"the range of {name} must be positive, run from low to high and have a point")
        if not 1 <= self.iterations <= MAX_ITERATIONS:
            raise InputError(f"K must be between 1 and {MAX_ITERATIONS}")
        if self.size > MAX_GRID_EVALUATIONS:
            raise InputError(f"the grid has {self.size:,} points, past the limit of {MAX_GRID_EVALUATIONS:,}")

    @property
    def size(self) -> int:
        return self.mu0.points * self.alpha.points * self.lam.points * self.iterations


PAPER_GRID = Grid(Span(1e-5, 10, 5), Span(1, 2, 5), Span(1e-5, 10, 5), 50)


@dataclass(frozen=True)
class Settings:
    method: Method = "pnp"
    criterion: Criterion = "auto"
    search: Search = "auto"
    algorithm: Literal["auto", "hqs", "admm"] = "auto"
    sigma: float | None = (
        None  # the noise deviation in the data's units (per real and imaginary part); None estimates it
    )
    denoiser: str = "compact"  # "compact", "drunet" or a file
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    seed: int = 0
    hold_lines: bool = False  # for MRI: hold out whole lines of k-space instead of scattered samples
    grid: Grid = Grid()  # for search="grid"
    parameters: Parameters | None = None  # for search="manual"; None there means DPIR's schedule
    region: Region | None = None  # where a large image is tuned; None chooses
    regularisers: tuple[str, ...] = ("gradient",)  # for method="tikhonov": one lambda each
    metric: Metric = "psnr"  # what the oracle maximises, and what a gap to it is measured in

    def __post_init__(self) -> None:
        if self.criterion not in CRITERIA[self.method]:
            raise InputError(f"the criterion for {self.method} must be one of {', '.join(CRITERIA[self.method])}")
        if self.metric not in METRICS:
            raise InputError(f"the metric must be one of {', '.join(METRICS)}")
        if self.sigma is not None and not 0 <= self.sigma < math.inf:
            raise InputError("sigma must be zero or positive, and finite")
        if not 0 <= self.seed < 2**32:
            raise InputError("the seed must be between 0 and 4294967295")
