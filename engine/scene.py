"""From a recipe to a problem: read the files, build the kernel or the mask, and simulate if asked to."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from engine.files.entries import Choice, Loaded
from engine.files.kspace import holds_complex
from engine.files.reading import ending
from engine.loading.blur import load_blur
from engine.loading.loader import Loader
from engine.loading.mri import load_mri
from engine.operators.coils import CoilError
from engine.problem import Problem
from engine.recipe import DRAWN, SAMPLES, Recipe

__all__ = ["DRAWN", "SAMPLES", "Choice", "Recipe", "Scene", "load_scene", "open_scene", "recipe_for"]


@dataclass(frozen=True, eq=False)
class Scene:
    recipe: Recipe
    problem: Problem
    truth: np.ndarray | None = None  # of the problem's `image_shape`; for MRI a magnitude
    white: float = 1.0  # the value to show as white
    notes: tuple[str, ...] = ()
    inputs: dict[str, Loaded] = field(default_factory=dict)  # by role: enough to rebuild without the files

    @property
    def choices(self) -> tuple[Choice, ...]:
        return tuple(choice for loaded in self.inputs.values() for choice in loaded.choices)


def recipe_for(path: str | Path) -> Recipe:
    """Complex data are taken for k-space, and anything else for a blurred image."""
    may_be_kspace = ending(path) in (".npy", ".npz", ".mat", ".cfl", ".hdr", ".h5", ".hdf5", ".mrd")
    return Recipe(str(path), kind="mri" if may_be_kspace and holds_complex(path) else "blur")


def load_scene(recipe: Recipe, previous: Scene | None = None, drawn: np.ndarray | None = None) -> Scene:
    """Whatever `previous` has already read is not read again. `drawn` is the kernel or mask that DRAWN stands for."""
    loader = Loader(recipe, previous.inputs if previous else {}, drawn)
    problem, truth, white = load_blur(loader) if recipe.kind == "blur" else load_mri(loader)
    return Scene(recipe, problem, truth, white, tuple(dict.fromkeys(loader.notes)), loader.inputs)


def open_scene(recipe: Recipe) -> Scene:
    """If the coils cannot be used together, take the first, so that the window can offer maps or other axes."""
    try:
        return load_scene(recipe)
    except CoilError as error:
        scene = load_scene(recipe.choose("coil", "0"))
        return replace(scene, notes=(f"Only the first coil is used. {error}", *scene.notes))
