"""The forward model of a blur."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from engine.errors import InputError
from engine.judging.decision import CriterionRule
from engine.judging.holdout import HoldOut
from engine.models.blur import tuning
from engine.models.blur.kernel_files import read_kernel
from engine.models.blur.kernels import KERNELS, build_kernel, normalise_kernel, turn_kernel
from engine.models.blur.narrowness import is_narrow, is_sharp
from engine.models.blur.pixels import Pixels, part_of
from engine.models.blur.questions import lights_of, problem_so_far, shape_to_find
from engine.models.noise import with_noise
from engine.models.protocol import ForwardModel, Tiling
from engine.models.starts import SearchStart
from engine.models.tones import EVEN_NOISE, SRGB, ToneCurve
from engine.problem import BlurProblem, Borders, Light, white_level
from engine.reading.arrays import naming
from engine.reading.entries import Loaded, Reading
from engine.reading.images import read_image
from engine.reading.sources import Pattern, Sources

if TYPE_CHECKING:
    import torch

    from engine.models.blur.noise.kinds import BlurNoise
    from engine.operators.bases import Basis
    from engine.operators.linear import Operator, Weights

KERNEL = Pattern("kernel", KERNELS, "gaussian:1.6")
SYMMETRY_TOLERANCE = 1e-7


class BlurModel(ForwardModel[BlurProblem]):
    problem_type = BlurProblem
    label, description = "Blur", "Deblur an image"
    options, pattern = ("kernel", "turn_kernel", "refine_kernel", "light", "borders"), KERNEL
    first_image_label = "Measured"
    measures_images = True
    likely_fault = "Most likely the kernel is not this image's blur: too wide, of another shape, or turned round."

    def __init__(self, problem: BlurProblem) -> None:
        super().__init__(problem)
        self.pixels = Pixels(problem)

    @classmethod
    def load(cls, sources: Sources) -> tuple[BlurProblem, np.ndarray | None, float]:
        options = sources.options
        source = sources.read("source", _read_with_gaps)
        kernel = None
        if shape_to_find(options["kernel"]) is None:
            kernel = normalise_kernel(sources.pattern(KERNEL, build_kernel, read_kernel))
            kernel = turn_kernel(kernel) if options["turn_kernel"] else kernel
        elif sources.simulation:
            raise InputError(f"{options['source']}: a kernel is needed to blur it: build one, draw one or open one")
        with naming(
            options["source"] if kernel is None else f"{options['source']} with the kernel {options['kernel']}"
        ):
            if sources.simulation and kernel is not None:
                noise, seed = sources.simulation
                white, light = white_level(source.array, source.full_scale), lights_of(sources)[0]
                return *blurred(source.array, kernel, options["borders"], noise * white, seed, light), white
            model = cls(problem_so_far(sources, kernel)).examined()
        from engine.models.blur.flaws import describe_flaws

        sources.notes += describe_flaws(model.problem)
        white = white_level(model.pixels.filled, source.full_scale)
        return model.problem, sources.truth(model.problem.image_shape, white), white

    def examined(self) -> Self:
        if self.problem.clips_at is not None:
            return self
        from engine.models.blur.flaws import examined

        return type(self)(examined(self.problem))

    def operator(self, device: "torch.device | str" = "cpu", dtype: "torch.dtype | None" = None) -> "Operator":
        from engine.models.blur.operator import Blur, ReflexiveBlur

        return (ReflexiveBlur if self.problem.borders == "reflexive" else Blur)(self.problem, device, dtype)

    @cached_property
    def exact(self) -> np.ndarray:
        return self.pixels.exact

    @cached_property
    def clipped(self) -> np.ndarray | None:
        return self.pixels.clipped

    @cached_property
    def black(self) -> float:
        return float(self._as_blurred(np.array(self.pixels.black)))

    def data(self, black: float = 0.0) -> np.ndarray:
        filled = self._as_blurred(self.pixels.filled)
        return filled - filled.dtype.type(black) if black else filled

    @property
    def noise_curve(self) -> ToneCurve | None:
        return EVEN_NOISE if self.problem.light == "linear" else None

    def stored(self, image: Any) -> Any:
        return SRGB.encoded(image.clip(0, None)) if self.problem.light == "linear" else image

    def _as_blurred(self, values: np.ndarray) -> np.ndarray:
        return SRGB.decoded(values) if self.problem.light == "linear" else values

    def finished(self, image: np.ndarray) -> np.ndarray:
        if self.clipped is not None and is_sharp(self.problem.kernel):
            image = self.pixels.with_plateaus_kept(image)
        return self.pixels.with_flaws_kept(image)

    def predicted(self, image: np.ndarray) -> np.ndarray:
        import torch

        operator = self.operator()
        channels = operator.load(self._as_blurred(image)).split(1)  # one at a time, to bound the memory
        blurred = torch.cat([operator.forward(operator.extend(channel)) for channel in channels])
        return operator.unload(self.stored(blurred))

    def first_image(self) -> np.ndarray:
        return self.problem.measured

    def residual(self, image: np.ndarray) -> np.ndarray:
        misfit = self.exact * (self.problem.measured - self.predicted(image))
        if self.problem.borders != "real":
            return misfit
        # Pixels near the edge also saw what lies outside the image, so the image alone cannot predict them.
        inner, known = _inner_pixels(self.problem), np.zeros_like(misfit)
        known[inner] = misfit[inner]
        return known

    @cached_property
    def noise(self) -> "BlurNoise":
        from engine.models.blur.noise.estimate import estimate_noise

        return estimate_noise(self.pixels)

    def hold_out(self, seed: int, lines: bool = False) -> HoldOut:
        return tuning.hold_out(self.problem.kernel, self.noise, self.exact, seed)

    def untouched(self) -> Self | None:
        if is_narrow(self.problem.kernel):  # then no kernel at all predicts about as well as the right one
            return None
        return type(self)(replace(self.problem, kernel=np.ones((1, 1))))

    def residual_weights(self, operator: "Operator") -> "Weights":
        from engine.models.blur.operator import Blur, residual_weights

        assert isinstance(operator, Blur)
        return residual_weights(operator)

    def criterion_rule(self) -> CriterionRule:
        return tuning.criterion_rule(self.problem, self.noise)

    def search_start(self, rule: CriterionRule) -> SearchStart:
        return tuning.search_start(self.problem, self.noise, rule, self.pixels.has_wide_clipping)

    @property
    def tiling(self) -> Tiling:
        return Tiling(max(self.problem.kernel.shape), self.problem.borders == "periodic")

    def part(self, rows: np.ndarray | slice, columns: np.ndarray | slice) -> Self:
        place = (rows, columns) if isinstance(rows, slice) or isinstance(columns, slice) else np.ix_(rows, columns)
        return type(self)(replace(part_of(self.problem, place), black=self.pixels.black))

    def untrusted_pixels(self) -> np.ndarray:
        return ~np.logical_and.reduce(np.atleast_3d(self.exact), 2)

    @property
    def is_diagonal(self) -> bool:
        if self.problem.missing is not None or self.problem.borders == "real":
            return False
        return self.problem.borders == "periodic" or _is_doubly_symmetric(self.problem.kernel)

    def basis(self, regularisers: Sequence[str]) -> "Basis":
        from engine.models.blur.bases import Cosine, Fourier

        waves = Cosine if self.problem.borders == "reflexive" else Fourier
        return waves(self.problem.kernel, self.problem.shape, regularisers)

    def planes(self) -> np.ndarray:
        from engine.operators.bases import as_planes

        return as_planes(self.data())

    def diagonal_stand_in(self) -> Self:
        from engine.models.blur.extension import extended

        if self.is_diagonal:
            return self
        return type(self)(BlurProblem(extended(self.data(), self.problem.kernel), self.problem.kernel, "periodic"))

    def diagonal_relative(self, shape: tuple[int, int]) -> Self:
        borders = self.problem.borders if self.is_diagonal else "periodic"
        return type(self)(BlurProblem(np.zeros(shape), self.problem.kernel, borders))


def blurred(
    sharp: np.ndarray, kernel: np.ndarray, borders: Borders, noise: float, seed: int = 0, light: Light = "stored"
) -> tuple[BlurProblem, np.ndarray]:
    """A simulated problem and its truth. Real borders keep only the pixels whose whole neighbourhood is known."""
    if not np.isfinite(sharp).all():
        raise InputError("an image with values that are not finite cannot be the truth of a simulation")
    whole = BlurProblem(sharp, kernel, "periodic" if borders == "real" else borders, light=light)
    kept = _inner_pixels(whole) if borders == "real" else ()
    measured = with_noise(BlurModel(whole).predicted(sharp)[kept], noise, seed)
    return BlurProblem(measured, kernel, borders, clips_at=np.inf, light=light), sharp[kept] if kept else sharp


def _inner_pixels(problem: BlurProblem) -> tuple[slice, ...]:
    """Those whose whole neighbourhood, as far as the kernel reaches, lies within the image."""
    sizes = zip(problem.shape, problem.kernel.shape, strict=True)
    return tuple(slice((size - 1) // 2, side - size // 2) for side, size in sizes)


def _is_doubly_symmetric(kernel: np.ndarray) -> bool:
    centred = np.pad(kernel, [(0, 1 - size % 2) for size in kernel.shape])
    return all(np.abs(centred - np.flip(centred, axis)).max() <= SYMMETRY_TOLERANCE * centred.max() for axis in (0, 1))


def _read_with_gaps(file: str, reading: Reading) -> Loaded:
    reading.takes_gaps = True
    return read_image(file, reading)
