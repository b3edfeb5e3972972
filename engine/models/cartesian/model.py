"""The forward model of Cartesian MRI."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from engine.judging.decision import CriterionRule
from engine.judging.holdout import HoldOut, random_share
from engine.models.cartesian.kspace_files import holds_complex, read_mri
from engine.models.cartesian.loading import MASK, load_mask, load_scan
from engine.models.cartesian.masks import describe_rate
from engine.models.noise import Noise, outer_noise
from engine.models.protocol import ForwardModel
from engine.models.scan import KEPT_CENTRE, KSPACE_ENDINGS, UNSAMPLED, ScanModel, simulation_of_image
from engine.models.starts import UNDERSAMPLED, SearchStart
from engine.operators.fourier import to_image, to_kspace
from engine.problem import MriProblem, white_level
from engine.reading.arrays import naming
from engine.reading.endings import ending
from engine.reading.sources import Sources

if TYPE_CHECKING:
    import torch

    from engine.operators.bases import Basis
    from engine.operators.linear import Operator

DENSITY_WIDTH, LEAST_DENSITY = 6, 0.02  # samples; their share of the positions


class CartesianModel(ScanModel[MriProblem]):
    problem_type = MriProblem
    label, description = "MRI", "Reconstruct an image from undersampled k-space"
    options, pattern = ("mask", "maps"), MASK
    first_image_label = "Zero-filled"
    likely_fault = "Most likely the mask, the coil maps or the layout of k-space were misread."

    @classmethod
    def load(cls, sources: Sources) -> tuple[MriProblem, np.ndarray | None, float]:
        file, source = sources.options["source"], sources.read("source", read_mri)
        if np.iscomplexobj(source.array):
            return load_scan(sources, source, load_mask(sources, source.array.shape[1:]))
        noise, seed = simulation_of_image(sources)
        mask, white = load_mask(sources, source.array.shape), white_level(source.array, source.full_scale)
        sources.notes.append(describe_rate(mask))
        with naming(file):
            return *sampled(source.array, mask, noise * white, seed), white

    @classmethod
    def recognises(cls, path: str | Path) -> bool:
        return ending(path) in KSPACE_ENDINGS and holds_complex(path)

    def operator(self, device: "torch.device | str" = "cpu", dtype: "torch.dtype | None" = None) -> "Operator":
        from engine.models.cartesian.operator import Mri

        return Mri(self.problem, device, dtype)

    @cached_property
    def exact(self) -> np.ndarray:
        return self._for_each_coil(self.problem.mask)

    def describe(self) -> str:
        coils = len(self.problem.measured)
        return super().describe() + (f", {coils} coils" if coils > 1 else "")

    @cached_property
    def noise(self) -> Noise:
        problem = self.problem
        rows, columns = np.nonzero(problem.mask)
        radius = np.hypot(rows / problem.shape[0] - 0.5, columns / problem.shape[1] - 0.5)
        sigma = outer_noise(problem.measured[:, rows, columns], radius)
        return Noise(sigma, sigma)

    def hold_out(self, seed: int, lines: bool = False) -> HoldOut:
        shape, mask, readout = self.problem.shape, np.fft.ifftshift(self.problem.mask), self.problem.readout_axis()
        rows, columns = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij")
        if lines and readout is not None:
            across = rows if readout == 1 else columns
            units, distance = np.unique(across, return_inverse=True)[1].reshape(shape), np.abs(across)
        else:
            units, distance = np.arange(mask.size).reshape(shape), np.hypot(rows, columns)
        hidden = np.fft.fftshift(mask & random_share(units, mask & (distance > KEPT_CENTRE), seed))
        return self._hiding(hidden)

    def criterion_rule(self) -> CriterionRule:
        return super().criterion_rule() if self.problem.mask.all() else UNSAMPLED

    def search_start(self, rule: CriterionRule) -> SearchStart:
        if self.problem.readout_axis() is None:
            return UNDERSAMPLED
        # Under a mask of lines a high first tau removes their ghosts, which hidden samples on those lines cannot see.
        return replace(UNDERSAMPLED, strides=UNDERSAMPLED.strides._replace(first_tau=0))

    @property
    def is_diagonal(self) -> bool:
        return self.problem.maps is None

    def basis(self, regularisers: Sequence[str]) -> "Basis":
        from engine.models.cartesian.basis import Sampling

        return Sampling(self.problem.mask, regularisers)

    def diagonal_stand_in(self) -> ForwardModel:
        if (maps := self.problem.maps) is None:
            return self
        return combined_scan(np.sum(maps.conj() * to_image(self.problem.measured), axis=0))

    def diagonal_relative(self, shape: tuple[int, int]) -> Self:
        return type(self)(_unmeasured(self.problem.mask))

    @cached_property
    def _sparseness(self) -> np.ndarray:
        """1 / (the mask's local density): a sample speaks for the unsampled values around it too."""
        from scipy.ndimage import gaussian_filter

        return 1 / gaussian_filter(self.problem.mask.astype(float), DENSITY_WIDTH, mode="wrap").clip(LEAST_DENSITY)


def sampled(image: np.ndarray, mask: np.ndarray, noise: float, seed: int = 0) -> tuple[MriProblem, np.ndarray]:
    """A simulated scan by one coil, and its truth."""
    return CartesianModel(_unmeasured(mask)).simulated(image, noise, seed), image


def combined_scan(image: np.ndarray) -> CartesianModel:
    """One coil's full scan of an image."""
    return CartesianModel(MriProblem(to_kspace(image[None]), np.ones(image.shape, bool)))


def _unmeasured(mask: np.ndarray) -> MriProblem:
    return MriProblem(np.zeros((1, *mask.shape), np.complex64), mask)
