"""A blurred image with its kernel."""

from dataclasses import replace

import numpy as np

from engine.errors import InputError
from engine.files.entries import Loaded, Reading
from engine.files.images import read_image
from engine.files.psf import read_kernel
from engine.files.reading import naming
from engine.loading.loader import Loader, white_of
from engine.operators.kernels import KERNELS, build_kernel, normalise_kernel, turn_kernel
from engine.problem import BlurProblem, Problem


def load_blur(loader: Loader) -> tuple[Problem, np.ndarray | None, float]:
    recipe = loader.recipe
    source = loader.read("source", _read_measurement)
    if not recipe.kernel:
        raise InputError(f"{recipe.source}: a kernel is needed to deblur it: build one, draw one or open one")
    kernel = normalise_kernel(loader.operator("kernel", KERNELS, build_kernel, read_kernel))
    kernel = turn_kernel(kernel) if recipe.turn_kernel else kernel
    with naming(f"{recipe.source} with the kernel {recipe.kernel}"):
        if recipe.mode == "simulate":
            from engine.simulate import blurred

            if not np.isfinite(source.array).all():
                raise InputError("an image with values that are not finite cannot be the truth of a simulation")
            white = white_of(source)
            return *blurred(source.array, kernel, recipe.borders, recipe.noise * white, recipe.seed), white
        problem = BlurProblem(source.array, kernel, recipe.borders)
    from engine.estimation.flaws import describe_flaws, examined

    problem = examined(problem)
    loader.notes += describe_flaws(problem)
    white = white_of(replace(source, array=problem.filled))
    return problem, loader.truth(problem.image_shape, white) if recipe.truth else None, white


def _read_measurement(file: str, reading: Reading) -> Loaded:
    reading.takes_gaps = True
    return read_image(file, reading)
