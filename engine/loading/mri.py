"""K-space with its mask and coil maps."""

import numpy as np

from engine.errors import InputError
from engine.files.entries import Loaded
from engine.files.images import read_mask
from engine.files.kspace import COMBINATIONS, read_mri
from engine.files.reading import naming
from engine.loading.coils import with_coils
from engine.loading.loader import Loader, peak_of, white_of
from engine.operators.coils import root_sum_of_squares
from engine.operators.fourier import to_image
from engine.operators.masks import MASKS, build_mask, describe_rate
from engine.problem import MriProblem, Problem, nominal_white, size_text
from engine.recipe import DRAWN
from engine.scans.coverage import is_fully_sampled, is_partial_fourier


def load_mri(loader: Loader) -> tuple[Problem, np.ndarray | None, float]:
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

    white = white_of(source)
    loader.notes.append(describe_rate(mask))
    with naming(recipe.source):
        return *sampled(source.array, mask, recipe.noise * white, recipe.seed), white


def _scan(loader: Loader, source: Loaded, wanted: np.ndarray) -> tuple[Problem, np.ndarray | None, float]:
    """Measured k-space. Positions that it never acquired, such as padding, are not samples whatever the mask says."""
    recipe, acquired = loader.recipe, source.extras["acquired"]
    echo, spikes = source.extras.get("echo", np.zeros(2, int)), source.extras.get("spikes", np.False_)
    if recipe.mask != DRAWN:  # that one was drawn over k-space as it is shown; any other goes with the file
        wanted = np.roll(wanted, -echo, (0, 1))
    as_scanned = np.roll(acquired | spikes, echo, (0, 1))
    mask = wanted & acquired
    if not (source.array * mask).any():
        raise InputError(f"{recipe.source}: the mask {recipe.mask} is empty wherever the k-space holds data")
    loader.notes.append(describe_rate(mask))
    if recipe.mask and (missing := np.count_nonzero(wanted & ~acquired & ~spikes)):
        loader.notes.append(f"{missing:,} positions of the mask hold no data and are not counted as samples")
    measured = source.array * mask
    white = nominal_white(peak_of(root_sum_of_squares(to_image(measured))))
    noise = recipe.noise * white if recipe.mode == "simulate" else 0
    if noise:
        real, imaginary = np.random.default_rng(recipe.seed).standard_normal((2, *measured.shape), np.float32)
        measured = measured + noise * mask * (real + 1j * imaginary)

    truth = None
    if recipe.truth:
        truth = loader.truth(mask.shape, white)
    elif is_fully_sampled(as_scanned) and (noise or (mask != acquired).any()):
        truth = root_sum_of_squares(to_image(source.array))
        loader.notes.append("The fully sampled data serve as the truth")
    elif is_fully_sampled(as_scanned):
        loader.notes.append(
            "The data are fully sampled; with a mask they are undersampled and serve as their own truth"
        )
    elif is_partial_fourier(as_scanned):
        loader.notes.append("The scan is partial Fourier: one side of k-space stops short")

    measured, maps = with_coils(loader, source, measured, mask)
    combine = next((choice.chosen for choice in source.choices if choice.key == "combine"), "auto")
    with naming(recipe.maps or recipe.source):
        return MriProblem(measured, mask, maps, COMBINATIONS[combine]), truth, white
