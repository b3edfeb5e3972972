"""Non-Cartesian MRI in the window: its trajectory, and its samples where they lie in k-space."""

from functools import lru_cache

import numpy as np

from engine.models.noncartesian.loading import readouts_in
from engine.models.noncartesian.problem import NonCartesianProblem
from engine.scene import Scene
from explorer.window.models.protocol import Miniature
from explorer.window.models.scan import ScanView

THUMBNAIL_SIDE, EXHIBIT_SIDE = 128, 640


class NonCartesianView(ScanView[NonCartesianProblem]):
    without_pattern = "The file's own"
    study_patterns = ("golden:34", "golden:55", "spiral:16,3")

    def miniatures(self, problem: NonCartesianProblem, side: int = THUMBNAIL_SIDE) -> list[Miniature]:
        points, (readouts, samples) = problem.trajectory[problem.mask], problem.mask.shape
        tip = f"The trajectory: {readouts} readouts of {samples} samples"
        return [
            Miniature(_dotted(points, side), f"{readouts} × {samples}", tip, "Trajectory"),
            Miniature(
                _dotted(problem.trajectory[0], side), "Readout", "Its first readout: one spoke, or one spiral arm"
            ),
        ]

    def exhibits(self, problem: NonCartesianProblem) -> list[Miniature]:
        return self.miniatures(problem, EXHIBIT_SIDE) + self.coils(problem)

    def readouts(self, scene: Scene) -> int | None:
        return readouts_in(scene.inputs["source"])

    def kspace(self, problem: NonCartesianProblem) -> tuple[np.ndarray, str]:
        return _on_grid(problem), f"{len(problem.mask)} readouts"


def _cells(points: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Which of the points lie on a centred grid, and for those the nearest rows and columns."""
    sides = np.array(shape)
    cells = np.rint(points * sides).astype(int) + sides // 2
    inside = np.all((cells >= 0) & (cells < sides), 1)
    return inside, cells[inside].T


def _dotted(points: np.ndarray, side: int) -> np.ndarray:
    picture = np.zeros((side, side), bool)
    picture[*_cells(points, picture.shape)[1]] = True
    if side > THUMBNAIL_SIDE:  # two pixels a side, or the dots would fade where the picture is shrunk
        picture[1:] |= picture[:-1]
        picture[:, 1:] |= picture[:, :-1]
    return picture


@lru_cache(1)  # the panes tell by its identity whether they have drawn an array already
def _on_grid(problem: NonCartesianProblem) -> np.ndarray:
    inside, cells = _cells(problem.trajectory[problem.mask], problem.shape)
    kspace = np.zeros((len(problem.measured), *problem.shape), np.complex64)
    kspace[:, *cells] = problem.measured[:, problem.mask][:, inside]
    return kspace
