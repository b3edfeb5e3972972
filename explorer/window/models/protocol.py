"""What the window asks about a forward model, beyond what the engine tells. The defaults assume nothing."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from engine.models import model_named
from engine.problem import Problem
from engine.scene import Scene

P = TypeVar("P", bound=Problem)
RowProblem = Callable[[np.ndarray, float, float], dict[str, np.ndarray]]  # a sharp row, sigma and lambda to signals


class Miniature(NamedTuple):
    """A small picture on the problem's card."""

    array: np.ndarray
    caption: str
    tip: str
    name: str = ""  # among other pictures, where the caption would not tell which this is

    @property
    def white(self) -> float:
        return float(np.abs(self.array).max()) or 1.0


class Drawing(ABC):
    """How a model's pattern is drawn by hand."""

    role: str
    title: str
    meaning: str
    soft: bool  # whether the ink has shades
    offers_lines: bool  # brushes of whole rows or columns

    @abstractmethod
    def to_ink(self, pattern: np.ndarray) -> np.ndarray:
        """The sheet to start from, with values from 0 to 1."""

    @abstractmethod
    def from_ink(self, ink: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def describe(self, pattern: np.ndarray) -> str: ...

    def first_brush(self, pattern: np.ndarray) -> int:
        return 1


class ModelView(Generic[P]):
    drawing: Drawing | None = None
    findable: Mapping[str, str] = {}  # the label of each text that leaves the pattern to the data; "" among them
    without_pattern: str | None = None  # what having no pattern is called, where that is allowed
    study_images: tuple[str, ...] = ("sample:cameraman", "sample:coins")  # that a new study starts with
    study_patterns: tuple[str, ...] = ()  # by default, the model's own example

    def describe(self, problem: P) -> str:
        """What follows the image's size."""
        return problem.channels

    def miniatures(self, problem: P) -> list[Miniature]:
        """Up to two."""
        return []

    def title(self, problem: P) -> str:
        """Of the tab that shows `exhibits`."""
        pattern = model_named(problem.kind).pattern
        return pattern.role.capitalize() if pattern else ""

    def exhibits(self, problem: P) -> list[Miniature]:
        """What can be seen large: the miniatures, and perhaps more."""
        return self.miniatures(problem)

    def uses_maps(self, problem: P) -> bool:
        return False

    def readouts(self, scene: Scene) -> int | None:
        """How many a measured scan has, if some can be dropped. Such a scan's pattern cannot be built."""
        return None

    def kspace(self, problem: P) -> tuple[np.ndarray, str] | None:
        """The measurement as (coils, H, W) on the image's own k-space grid, if it lies there, and a caption."""
        return None

    def row_problem(self, problem: P) -> RowProblem | None:
        """One row of the image as a 1-D problem, if that makes sense."""
        return None
