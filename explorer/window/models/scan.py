"""What the window says of any MRI scan."""

from typing import TypeVar

from engine.models.noncartesian.problem import NonCartesianProblem
from engine.problem import MriProblem
from explorer.window.models.protocol import Miniature, ModelView

Scan = TypeVar("Scan", bound=MriProblem | NonCartesianProblem)


class ScanView(ModelView[Scan]):
    study_images = ("sample:brain",)

    def describe(self, problem: Scan) -> str:
        coils = len(problem.measured)
        return f"{coils} coils" if coils > 1 else "one coil"

    def title(self, problem: Scan) -> str:
        return super().title(problem) + " and coils" * self.uses_maps(problem)

    def exhibits(self, problem: Scan) -> list[Miniature]:
        return self.miniatures(problem) + self.coils(problem)

    def coils(self, problem: Scan) -> list[Miniature]:
        maps = () if problem.maps is None else problem.maps
        return [
            Miniature(each, f"Coil {number}", f"The magnitude of coil {number}'s sensitivity")
            for number, each in enumerate(maps)
        ]

    def uses_maps(self, problem: Scan) -> bool:
        return problem.maps is not None
