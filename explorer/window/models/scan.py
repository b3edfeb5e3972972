"""What the window says of any MRI scan."""

from typing import TypeVar

from engine.models.noncartesian.problem import NonCartesianProblem
from engine.problem import MriProblem
from explorer.window.models.protocol import ModelView

Scan = TypeVar("Scan", bound=MriProblem | NonCartesianProblem)


class ScanView(ModelView[Scan]):
    study_images = ("sample:brain",)

    def describe(self, problem: Scan) -> str:
        coils = len(problem.measured)
        return f"{coils} coils" if coils > 1 else "one coil"

    def uses_maps(self, problem: Scan) -> bool:
        return problem.maps is not None
