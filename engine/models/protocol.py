"""What the rest of the program asks of a forward model. It never asks which model it has.

A model must give `load`, `operator` and `noise`; the rest have defaults. Loading a model's module must load neither
torch nor SciPy, so its operator lives in another module, or is imported where it is needed.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from engine.errors import InputError
from engine.judging.decision import CriterionRule
from engine.judging.holdout import HoldOut, random_share
from engine.models.noise import Noise, with_noise
from engine.models.starts import UNDERSAMPLED, SearchStart
from engine.models.tones import ToneCurve
from engine.problem import Problem, Region, size_text
from engine.reading.sources import Pattern, Sources

if TYPE_CHECKING:
    import torch

    from engine.operators.bases import Basis
    from engine.operators.linear import DataTerm, Operator, Weights

P = TypeVar("P", bound=Problem)
MODELS: dict[str, type["ForwardModel"]] = {}  # by the kind of their problems
KEPT_PARTS = 3  # where a large image is tuned, and what is previewed or zoomed in on


class Tiling(NamedTuple):
    """How a model's problems are cut into parts."""

    reach: int  # in pixels: how far a point of the image acts
    wraps: bool  # whether the image goes on at its opposite edge


class ForwardModel(ABC, Generic[P]):
    """Everything that follows from one problem. What is costly is computed once; threads may share an instance."""

    problem_type: ClassVar[type[Problem]]
    label: ClassVar[str]
    description: ClassVar[str] = ""
    options: ClassVar[tuple[str, ...]] = ()  # the fields of a recipe that it reads; `choices` carries any others
    pattern: ClassVar[Pattern | None] = None
    first_image_label: ClassVar[str] = "First image"
    measures_images: ClassVar[bool] = False  # whether the measurement is itself an image, on the result's pixels
    gives_complex: ClassVar[bool] = False  # whether its results have a phase
    has_lines: ClassVar[bool] = False  # whether `hold_out` can hide whole lines
    likely_fault: ClassVar[str] = "Probably the model does not describe the measurement."

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if hasattr(cls, "problem_type"):  # a base of several models has none
            MODELS[cls.problem_type.kind] = cls

    def __init__(self, problem: P) -> None:
        self.problem = problem
        self._parts: dict[Region, Self] = {}

    # From files to a problem

    @classmethod
    @abstractmethod
    def load(cls, sources: Sources) -> tuple[P, np.ndarray | None, float]:
        """The problem, its truth if there is one, and the value to show as white."""

    @classmethod
    def recognises(cls, path: str | Path) -> bool:
        """Whether a file that is opened without a word is evidently this model's."""
        return False

    def examined(self) -> Self:
        """With whatever the measurement says about its own flaws filled in."""
        return self

    def simulated(self, image: np.ndarray, noise: float, seed: int = 0) -> P:
        """This problem with a measurement of `image` for its own. `noise` is a deviation, in the image's units."""
        return replace(self.problem, measured=with_noise(self.predicted(image), noise, seed, self.exact))

    # The operator and the data

    @abstractmethod
    def operator(self, device: "torch.device | str" = "cpu", dtype: "torch.dtype | None" = None) -> "Operator":
        """In single precision, unless `dtype` says otherwise."""

    @cached_property
    def exact(self) -> np.ndarray:
        """Which values of `problem.measured` are measurements, and not gaps or mere bounds."""
        return np.ones(self.problem.measured.shape, bool)

    @cached_property
    def clipped(self) -> np.ndarray | None:
        """Which of the other values say "at least this much"."""
        return None

    @cached_property
    def black(self) -> float:
        """A level that is taken off the image while a denoiser works on it."""
        return 0.0

    def data(self, black: float = 0.0) -> np.ndarray:
        """The measurement that a solver is given: of the image less `black`, with a stand-in in each gap."""
        return self.problem.measured

    def data_term(self, device: "torch.device | str" = "cpu", dtype: "torch.dtype | None" = None) -> "DataTerm":
        from engine.operators.linear import DataTerm

        operator = self.operator(device, dtype)
        clipped = None if self.clipped is None else operator.load_weights(self.clipped)
        return DataTerm(operator, operator.load_weights(self.exact), bool(self.exact.all()), operator.accuracy, clipped)

    @property
    def noise_curve(self) -> ToneCurve | None:
        """If `data` are light: the curve under which their noise is even, and `noise` describes it."""
        return None

    def stored(self, image: Any) -> Any:
        """An array or a tensor in the units of `data`, in those of the measurement."""
        return image

    def finished(self, image: np.ndarray) -> np.ndarray:
        """The result, from a solver's `stored` image."""
        return image

    # Images to look at

    def predicted(self, image: np.ndarray) -> np.ndarray:
        """A x, shaped like the measurement."""
        from engine.operators.tensors import to_tensor

        operator = self.operator()
        x = to_tensor(image, "cpu", operator.dtype.to_complex() if self.gives_complex else operator.dtype)
        return self.exact * operator.unload(operator.forward(operator.extend(x)))

    def first_image(self) -> np.ndarray:
        """What the measurement shows without any reconstruction."""
        return self._first_image

    @cached_property
    def _first_image(self) -> np.ndarray:
        return self._started_from(self.problem.measured)

    def residual(self, image: np.ndarray) -> np.ndarray:
        """y - A x, as an image."""
        return self._started_from(self.problem.measured - self.predicted(image))

    def _started_from(self, measured: np.ndarray) -> np.ndarray:
        from engine.operators.tensors import to_array

        term = self.data_term()
        return to_array(term.operator.crop(term.start(term.operator.load(measured))))

    def describe(self) -> str:
        """A few words on the size of the data."""
        return size_text(self.problem.image_shape)

    # Choosing parameters

    @property
    @abstractmethod
    def noise(self) -> Noise:
        """Estimated from the measurement alone."""

    def hold_out(self, seed: int, lines: bool = False) -> HoldOut:
        units = np.arange(self.exact.size).reshape(self.exact.shape)
        hidden = random_share(units, self.exact, seed)
        return HoldOut.scoring(hidden, hidden.astype(float))

    def untouched(self) -> Self | None:
        """The problem as if the measurement were the image itself, if it can be: the rival that a result must beat."""
        return None

    def residual_weights(self, operator: "Operator") -> "Weights":
        from engine.operators.linear import Weights

        return Weights(lambda residual: residual, 1.0)

    def criterion_rule(self) -> CriterionRule:
        """What `auto` means for PnP."""
        return CriterionRule("heldout", "Held-out error decided, because it assumes nothing about the noise.")

    def tikhonov_rule(self) -> CriterionRule | None:
        """What `auto` means for Tikhonov. None is GCV, unless hidden data overrule it."""
        return None

    def search_start(self, rule: CriterionRule) -> SearchStart:
        return UNDERSAMPLED

    # Large images

    @property
    def tiling(self) -> Tiling | None:
        """None if the problem cannot be cut into parts."""
        return None

    def part(self, rows: np.ndarray | slice, columns: np.ndarray | slice) -> Self:
        """The problem of some of the image's pixels, if there is a `tiling`."""
        raise NotImplementedError

    def cropped(self, region: Region | None) -> Self:
        """The last few are kept, with what they have computed."""
        if region is None:
            return self
        parts = dict(self._parts)  # another thread may be reading it
        parts[region] = part = parts.pop(region, None) or self.part(*region.slices)
        self._parts = dict(list(parts.items())[-KEPT_PARTS:])
        return part

    def untrusted_pixels(self) -> np.ndarray | None:
        """(H, W) bool: those on which a large image should not be tuned."""
        return self.problem.flawed_pixels()

    # Exact Tikhonov

    @property
    def is_diagonal(self) -> bool:
        """Whether `basis` solves the problem exactly."""
        return False

    def basis(self, regularisers: Sequence[str]) -> "Basis":
        """The transform that diagonalises the problem, if it `is_diagonal`."""
        raise NotImplementedError

    def planes(self) -> np.ndarray:
        """The measurement as `basis` takes it."""
        return self.data()

    def diagonal_stand_in(self) -> "ForwardModel":
        """A diagonal problem whose image holds nearly this one's in its top left corner: for what must be instant."""
        raise InputError(f"{self.label} has no instant Tikhonov solution")

    def diagonal_relative(self, shape: tuple[int, int]) -> Self:
        """A diagonal problem that asks for the same lambdas, with no data: for learning. Its shape may be its own."""
        raise InputError(f"lambdas cannot be learned for {self.label}")
