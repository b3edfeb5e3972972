"""The forward model of non-Cartesian MRI."""

import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.judging.decision import CriterionRule
from engine.judging.holdout import HoldOut, random_share
from engine.models.cartesian.model import combined_scan
from engine.models.noise import Noise, outer_noise, with_noise
from engine.models.noncartesian import nufft
from engine.models.noncartesian.density import sparseness
from engine.models.noncartesian.loading import TRAJECTORY, blank_scan, load_scan, read_data
from engine.models.noncartesian.oversampling import power, pure_noise
from engine.models.noncartesian.problem import NonCartesianProblem
from engine.models.noncartesian.scan_files import holds_readouts
from engine.models.noncartesian.trajectories import radii
from engine.models.protocol import ForwardModel
from engine.models.scan import KEPT_CENTRE, KSPACE_ENDINGS, UNSAMPLED, ScanModel, simulation_of_image
from engine.models.starts import UNDERSAMPLED, SearchStart
from engine.problem import white_level
from engine.reading.endings import ending
from engine.reading.sources import Sources

if TYPE_CHECKING:
    import torch

    from engine.operators.linear import Operator

HIDDEN_RUN = 8  # cells of k-space along a readout
LEAST_START = 0.25  # of the outermost samples' level: the noise that a search assumes, however clean the data


class NonCartesianModel(ScanModel[NonCartesianProblem]):
    problem_type = NonCartesianProblem
    label, description = "Radial", "Reconstruct an image from radial, spiral or other non-Cartesian k-space"
    options, pattern = ("trajectory", "size", "spokes", "maps"), TRAJECTORY
    first_image_label = "Gridding"
    likely_fault = "Most likely the trajectory, its units or the image's size do not fit the data."

    @classmethod
    def load(cls, sources: Sources) -> tuple[NonCartesianProblem, np.ndarray | None, float]:
        source = read_data(sources)
        if np.iscomplexobj(source.array):
            noise, seed = sources.simulation or (0, 0)
            problem = load_scan(sources, source)
            white = white_level(cls(problem).first_image())
            if noise:
                problem = replace(problem, measured=with_noise(problem.measured, noise * white, seed, problem.mask))
            return problem, sources.truth(problem.shape, white), white
        noise, seed = simulation_of_image(sources)
        white = white_level(source.array, source.full_scale)
        blank = cls(blank_scan(sources, source.array.shape))
        return blank.simulated(source.array, noise * white, seed), source.array, white

    @classmethod
    def recognises(cls, path: str | Path) -> bool:
        return ending(path) in KSPACE_ENDINGS and holds_readouts(path)

    def operator(self, device: "torch.device | str" = "cpu", dtype: "torch.dtype | None" = None) -> "Operator":
        from engine.models.noncartesian.operator import NonCartesianMri

        return NonCartesianMri(self.problem, device, dtype)

    @cached_property
    def exact(self) -> np.ndarray:
        return self._for_each_coil(self.problem.mask)

    def predicted(self, image: np.ndarray) -> np.ndarray:
        """Without torch, like `_started_from`, so that the window can show a scan before that has loaded."""
        coils = image[None] if self.problem.maps is None else self.problem.maps * image
        return self.exact * nufft.forward(coils.astype(np.complex64), self.problem.trajectory)

    def _started_from(self, measured: np.ndarray) -> np.ndarray:
        problem = self.problem
        coils = nufft.adjoint(problem.areas * measured, problem.trajectory, problem.shape)
        return coils[0] if problem.maps is None else np.sum(problem.maps.conj() * coils, 0)

    def describe(self) -> str:
        coils, readouts, _ = self.problem.measured.shape
        return f"{super().describe()}, {readouts} readouts" + (f", {coils} coils" if coils > 1 else "")

    @cached_property
    def noise(self) -> Noise:
        """From what oversampled readouts hold besides the image; or else from the outermost samples."""
        problem = self.problem
        outer = outer_noise(problem.measured[:, problem.mask], radii(problem.trajectory[problem.mask]))
        noise = pure_noise(problem.measured, problem.trajectory, problem.mask, problem.solved_shape)
        sigma = outer if noise is None else math.sqrt(power(noise) / 2)
        # Where the image outweighs the noise even far out, so do the errors of the model and of the denoiser.
        return Noise(sigma, max(math.sqrt(sigma * outer), sigma, LEAST_START * outer))

    def hold_out(self, seed: int, lines: bool = False) -> HoldOut:
        return self.hiding_runs(math.inf if lines else HIDDEN_RUN, seed)

    def hiding_runs(self, cells: float, seed: int) -> HoldOut:
        """Runs of this length along the readouts, since neighbours on an oversampled one predict each other."""
        problem = self.problem
        steps = radii(np.diff(problem.trajectory * problem.shape, axis=1, prepend=0))
        steps[:, 0] = 0
        runs = (np.cumsum(steps, 1, dtype=float) / cells).astype(int)
        units = runs + (runs.max() + 1) * np.arange(len(runs))[:, None]
        eligible = problem.mask & (radii(problem.trajectory) > KEPT_CENTRE)
        hidden = eligible & random_share(units, eligible, seed)
        return self._hiding(hidden)

    def criterion_rule(self) -> CriterionRule:
        return UNSAMPLED

    def tikhonov_rule(self) -> CriterionRule:
        return UNSAMPLED

    def search_start(self, rule: CriterionRule) -> SearchStart:
        """A scan that covers k-space several times over is a Cartesian one with less noise, and a larger A'A."""
        density = 1 / float(self._sparseness[self.problem.mask].mean())
        return replace(UNDERSAMPLED, gain=max(density, self.problem.solved_share))

    def diagonal_stand_in(self) -> ForwardModel:
        return combined_scan(self.first_image())

    @cached_property
    def _sparseness(self) -> np.ndarray:
        """A sample speaks for the unsampled k-space around it too, and shares a dense centre with many."""
        return sparseness(self.problem.trajectory, self.problem.mask, self.problem.shape)
