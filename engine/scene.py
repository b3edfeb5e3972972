"""From a recipe to a problem: read the files, build the kernel or the mask, and simulate if asked to."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.files.entries import Choice, Loaded, Reading
from engine.files.images import grey, read_image, read_kernel, read_mask
from engine.files.kspace import holds_complex, is_fully_sampled, read_maps, read_mri
from engine.files.reading import ending, naming
from engine.operators.builders import Builder, is_spec
from engine.operators.coils import CoilError, calibration_region, espirit, nonzero, prewhiten, root_sum_of_squares
from engine.operators.fourier import to_image
from engine.operators.kernels import KERNELS, build_kernel, normalise_kernel, turn_kernel
from engine.operators.masks import MASKS, build_mask, describe_rate
from engine.problem import BlurProblem, MriProblem, Problem, nominal_white, size_text
from engine.recipe import DRAWN, SAMPLES, Recipe, role_of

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
    loader = _Loader(recipe, previous.inputs if previous else {}, drawn)
    problem, truth, white = _blur(loader) if recipe.kind == "blur" else _mri(loader)
    return Scene(recipe, problem, truth, white, tuple(dict.fromkeys(loader.notes)), loader.inputs)


def open_scene(recipe: Recipe) -> Scene:
    """If the coils cannot be used together, take the first, so that the window can offer maps or other axes."""
    try:
        return load_scene(recipe)
    except CoilError as error:
        scene = load_scene(recipe.choose("coil", "0"))
        return replace(scene, notes=(f"Only the first coil is used. {error}", *scene.notes))


@dataclass
class _Loader:
    recipe: Recipe
    known: dict[str, Loaded]
    drawn: np.ndarray | None
    inputs: dict[str, Loaded] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def read(self, role: str, reader: Callable[[str, Reading], Loaded]) -> Loaded:
        file = str(getattr(self.recipe, role))
        given = {key: str(value) for key, value in self.recipe.choices.items() if role_of(key) == role}
        # The other files of a scan follow the source's slice, and a mask is fitted to its shape.
        source = None if role == "kernel" else self.inputs.get("source")
        places = {choice.key: choice.chosen for choice in source.choices if choice.chosen.isdigit()} if source else {}
        request = json.dumps([file, self.recipe.kind, given, places, source and source.array.shape], sort_keys=True)
        loaded = self.known.get(role)
        if loaded is None or loaded.request != request:
            reading = Reading(given, role, defaults=places)
            loaded = reader(file, reading)
            unused = sorted(given.keys() - {choice.key for choice in reading.choices})
            notes = [
                *reading.notes,
                *(f"it has no {key} to choose, so {key}={given[key]} is ignored" for key in unused),
            ]
            named = tuple(f"{Path(file).name}: {note}" for note in notes)
            loaded = replace(loaded, choices=tuple(reading.choices), notes=named, request=request)
        self.inputs[role] = loaded
        self.notes += loaded.notes
        return loaded

    def operator(
        self,
        role: str,
        builders: Mapping[str, Builder],
        build: Callable[[str], np.ndarray],
        reader: Callable[[str, Reading], Loaded],
    ) -> np.ndarray:
        """A kernel or a mask: drawn, built or read."""
        text = getattr(self.recipe, role)
        if text == DRAWN:
            loaded = self.known.get(role) if self.drawn is None else Loaded(np.array(self.drawn), request=DRAWN)
            if loaded is None or loaded.request != DRAWN:
                raise InputError(f"no {role} has been drawn")
            self.inputs[role] = loaded
            return loaded.array
        is_misspelt = not Path(text).suffix[1:2].isalpha() and not os.path.exists(text)
        return build(text) if is_spec(text, builders) or is_misspelt else self.read(role, reader).array

    def truth(self, shape: tuple[int, ...], white: float) -> np.ndarray:
        loaded = self.read("truth", read_image if self.recipe.kind == "blur" else read_mri)
        truth = loaded.array
        with naming(str(self.recipe.truth)):
            if np.iscomplexobj(truth):
                if not is_fully_sampled(loaded.extras["acquired"]):
                    raise InputError("this k-space is not fully sampled, so it cannot be a truth")
                truth = root_sum_of_squares(to_image(truth))
            if truth.shape[:2] == shape and (truth == truth[..., :1]).all():
                truth = grey(truth)  # a grey picture saved as RGB
            if truth.shape != shape:
                raise InputError(f"the truth is {size_text(truth.shape)} but the image is {size_text(shape)}")
        if not white / 8 < nominal_white(_peak(truth)) < 8 * white:
            self.notes.append("The truth and the measurement seem to be in different units, which spoils the scores")
        return truth


def _blur(loader: _Loader) -> tuple[Problem, np.ndarray | None, float]:
    recipe = loader.recipe
    source = loader.read("source", read_image)
    if not recipe.kernel:
        raise InputError(f"{recipe.source}: a kernel is needed to deblur it: build one, draw one or open one")
    kernel = normalise_kernel(loader.operator("kernel", KERNELS, build_kernel, read_kernel))
    kernel = turn_kernel(kernel) if recipe.turn_kernel else kernel
    white = _white(source)
    with naming(f"{recipe.source} with the kernel {recipe.kernel}"):
        if recipe.mode == "simulate":
            from engine.simulate import blurred

            return *blurred(source.array, kernel, recipe.borders, recipe.noise * white, recipe.seed), white
        problem = BlurProblem(source.array, kernel, recipe.borders)
    return problem, loader.truth(problem.image_shape, white) if recipe.truth else None, white


def _mri(loader: _Loader) -> tuple[Problem, np.ndarray | None, float]:
    recipe = loader.recipe
    source = loader.read("source", read_mri)
    shape = source.array.shape[-2], source.array.shape[-1]
    is_kspace = np.iscomplexobj(source.array)
    if not is_kspace and recipe.mode == "restore":
        raise InputError(f"{recipe.source}: this is a real-valued image, not k-space; simulate a scan of it instead")
    mask = np.ones(shape, bool)
    if recipe.mask:
        mask = loader.operator(
            "mask", MASKS, lambda spec: build_mask(spec, shape), lambda file, reading: read_mask(file, shape, reading)
        ).astype(bool)
    if mask.shape != shape:
        raise InputError(f"the drawn mask is {size_text(mask.shape)} but the k-space is {size_text(shape)}")
    if is_kspace:
        return _scan(loader, source, mask)

    from engine.simulate import sampled

    white = _white(source)
    loader.notes.append(describe_rate(mask))
    with naming(recipe.source):
        return *sampled(source.array, mask, recipe.noise * white, recipe.seed), white


def _scan(loader: _Loader, source: Loaded, wanted: np.ndarray) -> tuple[Problem, np.ndarray | None, float]:
    """Measured k-space. Positions that it never acquired, such as padding, are not samples whatever the mask says."""
    recipe, acquired = loader.recipe, source.extras["acquired"]
    mask = wanted & acquired
    if not (source.array * mask).any():
        raise InputError(f"{recipe.source}: the mask {recipe.mask} is empty wherever the k-space holds data")
    loader.notes.append(describe_rate(mask))
    if recipe.mask and (missing := np.count_nonzero(wanted & ~acquired)):
        loader.notes.append(f"{missing:,} positions of the mask hold no data and are not counted as samples")
    measured = source.array * mask
    white = nominal_white(_peak(root_sum_of_squares(to_image(measured))))
    noise = recipe.noise * white if recipe.mode == "simulate" else 0
    if noise:
        real, imaginary = np.random.default_rng(recipe.seed).standard_normal((2, *measured.shape), np.float32)
        measured = measured + noise * mask * (real + 1j * imaginary)

    truth = None
    if recipe.truth:
        truth = loader.truth(mask.shape, white)
    elif is_fully_sampled(acquired) and (noise or (mask != acquired).any()):
        truth = root_sum_of_squares(to_image(source.array))
        loader.notes.append("The fully sampled data serve as the truth")
    elif is_fully_sampled(acquired):
        loader.notes.append(
            "The data are fully sampled; with a mask they are undersampled and serve as their own truth"
        )

    maps = loader.read("maps", read_maps).array if recipe.maps else None
    with naming(recipe.maps or recipe.source):
        if maps is None and len(measured) > 1:
            separate = source.extras.get("calibration")
            rows, columns = calibration_region(mask if separate is None else nonzero(separate))
            centre = (measured if separate is None else separate)[:, rows, columns]
            maps = espirit(centre, mask.shape)
            loader.notes.append(f"Maps of {len(maps)} coils by ESPIRiT, from the central {size_text(centre.shape[1:])}")
        is_sense = recipe.choices.get("combine") == "sense"
        problem = MriProblem(measured, mask, maps, completes_coils=not is_sense)
    covariance = source.extras.get("covariance")
    if maps is not None and covariance is not None and np.isfinite(covariance).all() and covariance.any():
        measured, maps = prewhiten(measured, maps, covariance)
        problem = replace(problem, measured=measured, maps=maps)
        loader.notes.append("The coils are prewhitened from the noise scan")
    return problem, truth, white


def _white(image: Loaded) -> float:
    """A dark 8-bit picture is dark; a dark 16-bit one is data that do not fill their type."""
    return 1.0 if image.full_scale == 255 else nominal_white(_peak(image.array))


def _peak(array: np.ndarray) -> float:
    return float(max(array.max(), -array.min()))
