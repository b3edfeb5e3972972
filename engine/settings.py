"""One frozen description of how to tune. Widgets, command options and the workspace file are views of it."""

import math
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

from engine.errors import InputError
from engine.limits import MAX_GRID_EVALUATIONS, MAX_ITERATIONS
from engine.problem import Region, check_literals

Method = Literal["pnp", "tikhonov"]
Metric = Literal["psnr", "ssim"]
Algorithm = Literal["hqs", "admm"]
Search = Literal["auto", "grid", "paper", "manual"]
Criterion = Literal["auto", "gcv", "sure", "wgcv", "wsure", "heldout", "guarded", "lcurve", "discrepancy"]

METRICS: tuple[Metric, ...] = ("psnr", "ssim")  # scores against a truth: higher is better
DECIMALS = {"psnr": 2, "ssim": 3}  # of a score in a table or a chart
QUIETEST_LEVEL = 1e-3  # of an image's contrast: less noise than this no longer changes its parameters
SCORE_FORMS = {"psnr": ".2f", "ssim": ".4f", "nmse": ".3g"}  # of a finished result, which also has an NMSE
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
    "nmse": "NMSE",
    "oracle": "Oracle",
    "result": "Result",
    "manual": "Manual",
    "learned": "Learned λ",
}


class MethodOptions(NamedTuple):
    """What a method can be asked for. `engine.methods` has what it does."""

    label: str
    description: str
    criteria: tuple[Criterion, ...]
    searches: tuple[Search, ...]
    options: tuple[str, ...]  # the fields of `Settings` that only this method reads


METHODS: dict[Method, MethodOptions] = {
    "pnp": MethodOptions(
        "PnP",
        "Plug and play: a trained denoiser is the prior. The sharpest results.",
        ("auto", "gcv", "sure", "wgcv", "wsure", "heldout", "guarded"),
        ("auto", "grid", "paper", "manual"),
        ("algorithm", "denoiser", "grid"),
    ),
    "tikhonov": MethodOptions(
        "Tikhonov",
        "A classical linear filter: instant, and softer",
        ("auto", "gcv", "sure", "heldout", "lcurve", "discrepancy"),  # for a linear method SURE is also known as UPRE
        ("auto", "manual"),
        ("regularisers",),
    ),
}


class Level(NamedTuple):
    """How strong an image and its noise are, in the data's units."""

    sigma: float
    contrast: float  # the deviation of the first image

    @property
    def noise(self) -> float:
        """Never zero, so that two levels have a ratio."""
        return max(self.sigma, QUIETEST_LEVEL * self.contrast) or 1.0

    @property
    def signal_to_noise(self) -> float:
        return max(self.contrast / self.noise, 1.0)


@dataclass(frozen=True)
class Parameters(ABC):
    """The numbers that a method's search chooses, in the data's own units."""

    method: ClassVar[Method]

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def moved(self, tuned_at: Level, level: Level) -> Self:
        """These parameters, for a like image with another level of signal and noise."""

    def columns(self) -> dict[str, Any]:
        """As the cells of a table."""
        return asdict(self)


def option(meaning: str, metavar: str | None = None) -> dict[str, Any]:
    """The metadata of a field that is also an option of the command, under the same name."""
    return {"help": meaning, "metavar": metavar}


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
    method: Method = field(default="pnp", metadata=option("how the image is restored"))
    criterion: Criterion = field(default="auto", metadata=option("what chooses the parameters"))
    search: Search = field(default="auto", metadata=option("paper is HQS on the paper's 5x5x5x50 grid"))
    algorithm: Literal["auto", Algorithm] = field(default="auto", metadata=option("PnP's iteration"))
    sigma: float | None = field(  # for complex data, that of the real and of the imaginary part
        default=None,
        metadata=option("the noise deviation, with 8- and 16-bit integers as 0 to 1 (default: estimated)", "S"),
    )
    denoiser: str = field(default="compact", metadata=option("drunet is downloaded", "compact|drunet|FILE"))
    device: Literal["auto", "cpu", "cuda", "mps"] = field(
        default="auto", metadata=option("auto is CUDA, else MPS, else the CPU")
    )
    seed: int = field(default=0, metadata=option("of the probe and the held-out data", "N"))
    hold_lines: bool = field(default=False, metadata=option("hold out whole lines of k-space, not single samples"))
    grid: Grid = Grid()  # for search="grid"
    parameters: Parameters | None = None  # for search="manual"; None there means DPIR's schedule
    region: Region | None = field(
        default=None,
        metadata=option("where a large image is tuned (default: its most informative part)", "TOP,LEFT,HEIGHT,WIDTH"),
    )
    regularisers: tuple[str, ...] = ("gradient",)  # for method="tikhonov": one lambda each
    metric: Metric = field(
        default="psnr", metadata=option("with a truth: what the oracle maximises, and the gap to it is measured in")
    )

    def __post_init__(self) -> None:
        check_literals(self)
        if self.criterion not in (criteria := METHODS[self.method].criteria):
            raise InputError(f"the criterion for {self.method} must be one of {', '.join(criteria)}")
        if self.sigma is not None and not 0 <= self.sigma < math.inf:
            raise InputError("sigma must be zero or positive, and finite")
        if not 0 <= self.seed < 2**32:
            raise InputError("the seed must be between 0 and 4294967295")

    @property
    def manual_parameters(self) -> Parameters | None:
        """Those that a manual search applies. An algorithm that is named here overrides their own."""
        if self.search != "manual" or self.parameters is None:
            return None
        named: dict[str, Any] = {"algorithm": self.algorithm}
        is_overridden = self.algorithm != "auto" and hasattr(self.parameters, "algorithm")
        return replace(self.parameters, **named) if is_overridden else self.parameters

    def for_method(self, method: Method) -> "Settings":
        """Another method has criteria of its own."""
        return self if method == self.method else replace(self, method=method, criterion="auto")

    def fixing(self, parameters: Parameters) -> "Settings":
        """The settings that apply `parameters` without a search."""
        shared = {name: value for name, value in vars(parameters).items() if name in METHODS[parameters.method].options}
        return replace(self.for_method(parameters.method), search="manual", parameters=parameters, **shared)
