"""A whole forward model, as docs/architecture.md describes it: each measured pixel is the mean of 2x2."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch.nn.functional as F

from engine.estimation.patches import Patches
from engine.models.noise import Noise
from engine.models.protocol import ForwardModel
from engine.operators.linear import Operator
from engine.problem import Problem, white_level
from engine.reading.images import read_image


@dataclass(frozen=True, eq=False)
class HalvedProblem(Problem):
    kind = "halved"

    @property
    def shape(self):
        return 2 * self.measured.shape[0], 2 * self.measured.shape[1]


class Halving(Operator):
    def forward(self, x):
        return F.pixel_unshuffle(x, 2).mean(-3, keepdim=True)

    def adjoint(self, y):
        return y.repeat_interleave(2, -2).repeat_interleave(2, -1) / 4

    def start(self, y, observed, hidden=None):
        return 4 * self.adjoint(observed * y)


class SuperResolution(ForwardModel[HalvedProblem]):
    problem_type, label = HalvedProblem, "2x super-resolution"

    @classmethod
    def load(cls, sources):
        problem = HalvedProblem(sources.read("source", read_image).array)
        white = white_level(problem.measured)
        return problem, sources.truth(problem.image_shape, white), white

    def operator(self, device="cpu", dtype=None):
        return Halving(self.problem.shape, device, dtype)

    @cached_property
    def noise(self):
        sigma = float(np.sqrt(Patches(self.problem.measured, self.exact).flattest()[0]))
        return Noise(sigma, sigma)
