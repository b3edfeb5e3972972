"""Cartesian MRI in the window: its mask and its k-space, and painting a mask."""

import numpy as np

from engine.models.cartesian.masks import describe_rate
from engine.problem import MriProblem
from explorer.window.models.protocol import Drawing, Miniature
from explorer.window.models.scan import ScanView

BRUSHES_ACROSS = 64


class MaskDrawing(Drawing):
    role, title, meaning = "mask", "Paint a mask", "White is sampled."
    soft, offers_lines = False, True

    def to_ink(self, pattern: np.ndarray) -> np.ndarray:
        return np.asarray(pattern, np.float32).clip(0)

    def from_ink(self, ink: np.ndarray) -> np.ndarray:
        return ink > 0.5

    def describe(self, pattern: np.ndarray) -> str:
        return describe_rate(pattern)

    def first_brush(self, pattern: np.ndarray) -> int:
        return max(pattern.shape) // BRUSHES_ACROSS + 1


class CartesianView(ScanView[MriProblem]):
    drawing = MaskDrawing()
    without_pattern = "All acquired"
    study_patterns = ("radial:0.1", "radial:0.2", "radial:0.3")

    def miniatures(self, problem: MriProblem) -> list[Miniature]:
        rate, tip = f"{problem.mask.mean():.1%}", f"The mask: {describe_rate(problem.mask)}, shown in white"
        return [Miniature(problem.mask, rate, tip, f"Mask, {rate} sampled")]

    def kspace(self, problem: MriProblem) -> tuple[np.ndarray, str]:
        return problem.measured, f"{problem.mask.mean():.1%} sampled"
