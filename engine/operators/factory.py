"""From a problem to its operator."""

import torch

from engine.operators.base import Operator
from engine.operators.blur import Blur, ReflexiveBlur
from engine.operators.mri import Mri
from engine.problem import MriProblem, Problem


def operator_for(problem: Problem, device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32) -> Operator:
    if isinstance(problem, MriProblem):
        return Mri(problem, device, dtype)
    return (ReflexiveBlur if problem.borders == "reflexive" else Blur)(problem, device, dtype)
