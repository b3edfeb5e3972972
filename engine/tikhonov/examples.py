"""Training data: sharp images degraded by an operator, or pairs of a measurement and its truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from engine.errors import InputError
from engine.limits import MIN_SIDE
from engine.methods.steps import Steps
from engine.models import model_of
from engine.models.noise import white_noise
from engine.operators.bases import Basis
from engine.problem import BlurProblem, Problem, size_text, white_level
from engine.reading.images import grey, read_image
from engine.scene import SAMPLES
from engine.tikhonov.losses import Loss, Norm
from engine.tikhonov.matrices import blur_matrix, decompose, regulariser_matrix

PHOTOGRAPHS = tuple(
    recipe.source for _, recipe in SAMPLES.values() if recipe.mode == "simulate" and not recipe.model.gives_complex
)
MAX_TRAINING_VALUES = 40_000_000
COLUMN_SHARE = 200 / 256  # the talk's: an image's outer columns are mostly empty


@dataclass(frozen=True)
class Plan:
    """What to learn, and from which files."""

    sharp: tuple[str, ...]
    measured: tuple[str, ...] = ()  # for pairs: the measurement of each sharp file, matched by name
    regularisers: tuple[str, ...] = ("gradient",)
    loss: Loss = Norm(2)  # noqa: RUF009
    noise: tuple[float, float] = (0.01, 0.05)  # the deviation, as a fraction of white, is drawn from this range
    relative: bool = False  # the range is of |noise|^2 / |A x|^2 instead, as in the talk
    rotations: int = 1
    size: int = 256  # larger images are cut to their centre
    columns: bool = False  # each column is a signal of its own
    validation: float = 0.25  # the share of the files kept out of training
    by_file: bool = True  # or of the examples, though a rotated twin of a training image flatters the validation
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.noise[0] <= self.noise[1] < math.inf:
            raise InputError("the range of noise must run from low to high, and not below zero")
        if self.rotations < 1 or self.size < MIN_SIDE or not 0 <= self.validation < 1 or self.seed < 0:
            raise InputError(f"learning needs rotations ≥ 1, a size ≥ {MIN_SIDE}, 0 ≤ validation < 1 and a seed ≥ 0")
        if self.measured and (self.rotations > 1 or self.columns):
            raise InputError("pairs cannot be rotated or cut into columns: their blur is already in them")
        if not self.sharp or not self.regularisers:
            raise InputError("learning needs an image and a regulariser")


class Examples(NamedTuple):
    measured: np.ndarray  # (K, ...), where white is 1
    sharp: np.ndarray

    def part(self, chosen: slice | np.ndarray) -> "Examples":
        return Examples(self.measured[chosen], self.sharp[chosen])


class Data(NamedTuple):
    training: Examples  # in random order
    validation: Examples
    operator: Problem | np.ndarray  # a diagonal problem, or the matrix that blurs a column

    def basis(self, names: Sequence[str]) -> Basis:
        return _basis(self.operator, names)


def gather_examples(plan: Plan, problem: Problem) -> Steps[Data]:
    """Examples under the operator of `problem`, whose own measurement is not used.

    Sharp images under true borders are blurred periodically, which asks for the same lambdas; coils become one coil.
    """
    blur = problem if isinstance(problem, BlurProblem) else None
    if not blur and (plan.measured or plan.columns):
        raise InputError("pairs and columns are for blur; for anything else, learn from whole sharp images")
    most = (plan.size, plan.size) if blur else problem.shape
    if len(plan.sharp) * plan.rotations * math.prod(most) > MAX_TRAINING_VALUES:
        count = len(plan.sharp) * plan.rotations
        raise InputError(
            f"{count:,} examples of {size_text(most)} are past the limit of {MAX_TRAINING_VALUES:,} pixels"
        )
    random = np.random.default_rng(plan.seed)
    if blur and plan.measured:
        examples, operator = yield from _pairs(plan, blur)
    else:
        examples, operator = yield from _simulated(plan, problem, blur, random)

    groups = len(plan.sharp) if plan.by_file else len(examples.sharp)
    kept_out = random.permutation(groups)[: min(math.ceil(plan.validation * groups), groups - 1)]
    order = random.permutation(len(examples.sharp))
    order = order[
        np.count_nonzero(examples.sharp.reshape(len(order), -1), axis=1)[order] > 0
    ]  # black has no relative error
    validates = np.isin(order // (len(examples.sharp) // groups), kept_out)
    if validates.all():
        raise InputError(f"{Path(plan.sharp[0]).parent}: the training images are all black")
    return Data(examples.part(order[~validates]), examples.part(order[validates]), operator)


def _basis(operator: Problem | np.ndarray, names: Sequence[str]) -> Basis:
    if isinstance(operator, np.ndarray):
        return decompose(operator, regulariser_matrix(names[0], len(operator)))
    return model_of(operator).basis(names)


def _simulated(
    plan: Plan, problem: Problem, blur: BlurProblem | None, random: np.random.Generator
) -> Steps[tuple[Examples, Problem | np.ndarray]]:
    images = []
    for path in plan.sharp:
        yield
        image = _grey(path)
        image /= white_level(image)
        if blur is None:  # a mask fixes the size
            images.append(ndimage.zoom(image, np.divide(problem.shape, image.shape), order=1))
        else:
            _check_fit(path, image, blur, plan)
            images.append(_centre(image, (plan.size, plan.size)))
    shape = _common_shape(images)
    turned = []
    for image in images:
        for angle in np.arange(plan.rotations) * 360 / plan.rotations:
            yield
            turned.append(
                _centre(ndimage.rotate(image, angle, reshape=False, mode="reflect") if angle else image, shape)
            )
    sharp = np.array(turned)

    operator: Problem | np.ndarray
    sampled: np.ndarray | bool = True
    if blur and plan.columns:
        operator = blur_matrix(blur.kernel.sum(axis=1), shape[0])
        sharp = np.concatenate([_centre(image, (shape[0], round(COLUMN_SHARE * shape[1]))).T for image in sharp])
    else:
        relative = model_of(problem).diagonal_relative(shape)
        operator, sampled = relative.problem, relative.exact.reshape(shape)
    basis, measured = _basis(operator, ["identity"]), []
    for x in sharp:
        yield
        clean = basis.predict(x)
        noise, level = sampled * white_noise(clean, random), random.uniform(*plan.noise)
        if plan.relative:
            level = math.sqrt(level) * float(np.linalg.norm(clean) / np.linalg.norm(noise))
        measured.append(clean + level * noise)
    return Examples(np.array(measured), sharp), operator


def _pairs(plan: Plan, problem: BlurProblem) -> Steps[tuple[Examples, Problem | np.ndarray]]:
    by_name = {Path(path).stem: path for path in plan.measured}
    pairs, sizes = [], set()
    for path in plan.sharp:
        yield
        if (partner := by_name.get(Path(path).stem)) is None:
            raise InputError(f"{path}: no measurement has the same name")
        x, y = _grey(path), _grey(partner)
        if x.shape != y.shape:
            raise InputError(f"{partner}: it is {size_text(y.shape)} but its sharp image is {size_text(x.shape)}")
        _check_fit(path, x, problem, plan)
        sizes.add(x.shape)
        white = white_level(x)
        pairs.append([_centre(image, (plan.size, plan.size)) / white for image in (x, y)])
    shape = _common_shape([x for x, _ in pairs])
    borders = problem.borders if sizes == {shape} else "real"  # the scene goes on past a cut
    stand_ins = []
    for _, y in pairs:
        yield
        stand_ins.append(model_of(BlurProblem(_centre(y, shape), problem.kernel, borders)).diagonal_stand_in().problem)
    measured = np.array([each.measured for each in stand_ins], float)
    return Examples(measured, np.array([_centre(x, shape) for x, _ in pairs])), stand_ins[0]


def _grey(path: str) -> np.ndarray:
    return grey(read_image(path).array).astype(float)


def _check_fit(path: str, image: np.ndarray, problem: BlurProblem, plan: Plan) -> None:
    used = np.minimum(image.shape, plan.size)
    if (used < np.maximum(problem.kernel.shape, MIN_SIDE)).any():
        raise InputError(
            f"{path}: {size_text(tuple(used))} is too small for a kernel of {size_text(problem.kernel.shape)}"
        )


def _common_shape(images: list[np.ndarray]) -> tuple[int, int]:
    return min(image.shape[0] for image in images), min(image.shape[1] for image in images)


def _centre(image: np.ndarray, most: tuple[int, int]) -> np.ndarray:
    top, left = (max(side - size, 0) // 2 for side, size in zip(image.shape, most, strict=True))
    return image[top : top + most[0], left : left + most[1]].copy()
