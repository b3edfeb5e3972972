"""K-space with its mask and coil maps."""

import numpy as np

from engine.errors import InputError
from engine.models.cartesian.coils import root_sum_of_squares
from engine.models.cartesian.faults.coverage import is_fully_sampled, is_partial_fourier
from engine.models.cartesian.kspace_files import COMBINATIONS, read_mri
from engine.models.cartesian.maps import with_coils
from engine.models.cartesian.masks import MASKS, build_mask, describe_rate
from engine.models.noise import with_noise
from engine.operators.fourier import to_image
from engine.problem import MriProblem, size_text, white_level
from engine.reading.arrays import naming
from engine.reading.entries import Loaded, Reading
from engine.reading.images import read_mask
from engine.reading.sources import DRAWN, Pattern, Sources

MASK = Pattern("mask", MASKS, "radial:0.3")


def load_mask(sources: Sources, shape: tuple[int, int]) -> np.ndarray:
    if not sources.options["mask"]:
        return np.ones(shape, bool)
    mask = sources.pattern(MASK, lambda spec: build_mask(spec, shape), lambda file, how: read_mask(file, shape, how))
    if mask.shape != shape:
        raise InputError(f"the drawn mask is {size_text(mask.shape)} but the k-space is {size_text(shape)}")
    return mask.astype(bool)


def load_scan(sources: Sources, source: Loaded, wanted: np.ndarray) -> tuple[MriProblem, np.ndarray | None, float]:
    """Measured k-space. Positions that it never acquired, such as padding, are not samples whatever the mask says."""
    options, acquired = sources.options, source.extras["acquired"]
    echo, spikes = source.extras.get("echo", np.zeros(2, int)), source.extras.get("spikes", np.False_)
    if options["mask"] != DRAWN:  # that one was drawn over k-space as it is shown; any other goes with the file
        wanted = np.roll(wanted, -echo, (0, 1))
    as_scanned = np.roll(acquired | spikes, echo, (0, 1))
    mask = wanted & acquired
    if not (source.array * mask).any():
        raise InputError(f"{options['source']}: the mask {options['mask']} is empty wherever the k-space holds data")
    sources.notes.append(describe_rate(mask))
    if options["mask"] and (missing := np.count_nonzero(wanted & ~acquired & ~spikes)):
        sources.notes.append(f"{missing:,} positions of the mask hold no data and are not counted as samples")
    measured = source.array * mask
    white = white_level(root_sum_of_squares(to_image(measured)))
    noise, seed = sources.simulation or (0, 0)
    if noise:
        measured = with_noise(measured, noise * white, seed, mask)

    truth = None
    if options["truth"]:
        truth = sources.truth(mask.shape, white, _read_truth)
    elif is_fully_sampled(as_scanned) and (noise or (mask != acquired).any()):
        truth = root_sum_of_squares(to_image(source.array))
        sources.notes.append("The fully sampled data serve as the truth")
        if "target" in source.extras:
            truth = sources.on_centre(_centre_crop(truth, source.extras["target"]), mask.shape)
    elif is_fully_sampled(as_scanned):
        sources.notes.append(
            "The data are fully sampled; with a mask they are undersampled and serve as their own truth"
        )
    elif is_partial_fourier(as_scanned):
        sources.notes.append("The scan is partial Fourier: one side of k-space stops short")

    measured, maps = with_coils(sources, source, measured, mask)
    combine = next((choice.chosen for choice in source.choices if choice.key == "combine"), "auto")
    with naming(options["maps"] or options["source"]):
        return MriProblem(measured, mask, maps, COMBINATIONS[combine]), truth, white


def _centre_crop(image: np.ndarray, shape: np.ndarray) -> np.ndarray:
    top, left = (np.subtract(image.shape, shape) // 2).clip(0)
    return image[top : top + shape[0], left : left + shape[1]]


def _read_truth(file: str, reading: Reading) -> Loaded:
    """An image, or the root-sum-of-squares of a whole scan."""
    loaded = read_mri(file, reading)
    if not np.iscomplexobj(loaded.array):
        return loaded
    if not is_fully_sampled(loaded.extras["acquired"]):
        raise InputError(f"{file}: this k-space is not fully sampled, so it cannot be a truth")
    return Loaded(root_sum_of_squares(to_image(loaded.array)))
