"""The inputs and the runs of the scaling benchmark. No default was fitted on its picture."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import imageio.v3 as iio
import numpy as np
import tifffile
from scipy import ndimage
from skimage import data

from engine.methods.pnp.parameters import PnpParameters
from engine.models.blur.kernels import build_kernel
from engine.models.cartesian.masks import build_mask
from engine.operators.fourier import to_kspace
from engine.scene import Recipe
from engine.settings import Settings
from tests.noncartesian import bart_files, scan

KERNEL = "shake:13,4"
FIXED = Settings(search="manual", parameters=PnpParameters(1, 0.01, 1.5, 1e-4), criterion="gcv")
TIKHONOV = Settings(method="tikhonov")
PAGES, COILS = 8, 4
SMALL, MEDIUM = 256**2, 1024**2  # pixels, up to which the costlier runs are affordable


class Tuning(NamedTuple):
    name: str
    recipe: Recipe
    settings: Settings
    is_stack: bool = False


class Feature(NamedTuple):
    name: str
    prepare: Callable[[], Callable[[], object]]  # not timed; what it returns is


def write_inputs(folder: Path, shape: tuple[int, int]) -> None:
    """One picture mirrored out to any size: blurred, stacked, and scanned on a grid and on spokes."""
    sharp = np.pad(data.grass() / 255, [(0, max(side - 512, 0)) for side in shape], "symmetric")[: shape[0], : shape[1]]
    noise = np.random.default_rng(0).normal(0, 0.01, (3, *shape))
    blurred = ndimage.convolve(sharp, build_kernel(KERNEL), mode="wrap") + noise[0]
    for name, image in (("sharp", sharp), ("blurred", blurred)):
        iio.imwrite(folder / f"{name}.png", (255 * image.clip(0, 1)).round().astype(np.uint8))
    kspace = build_mask("lines:0.3", shape) * (to_kspace(sharp) + noise[1] + 1j * noise[2])
    np.save(folder / "scan.npy", kspace.astype(np.complex64))
    if math.prod(shape) <= MEDIUM:
        pages = np.stack([np.roll(blurred, 7 * page, 0) for page in range(PAGES)])
        tifffile.imwrite(folder / "stack.tif", (65535 * pages.clip(0, 1)).astype(np.uint16))
        samples, trajectory = scan(sharp, f"golden:{max(shape) // 2}", COILS, 0.01)
        bart_files(folder, samples, trajectory * shape, 1, "spokes")


def tunings(folder: Path, shape: tuple[int, int]) -> list[Tuning]:
    """The last is the one that the saves and the exports use."""
    photo = Recipe(str(folder / "blurred.png"), kernel=KERNEL, truth=str(folder / "sharp.png"))
    periodic = replace(photo, borders="periodic")
    stack = Recipe(str(folder / "stack.tif"), kernel=KERNEL, borders="periodic")
    grid = Recipe(str(folder / "scan.npy"), kind="mri")
    spokes = Recipe(str(folder / "spokes.cfl"), kind="noncartesian", trajectory=str(folder / "trajectory.cfl"))
    spokes = replace(spokes, size=shape)
    limited = (
        (MEDIUM, Tuning("PnP, automatic", periodic, Settings())),  # past that: the same search, then the next row
        (
            math.inf,
            Tuning("PnP, one iteration, real borders", replace(photo, light="stored", turn_kernel=False), FIXED),
        ),
        (math.inf, Tuning("PnP, one iteration, MRI", grid, FIXED)),
        (math.inf, Tuning("find the kernel, and one iteration", replace(photo, kernel=None), FIXED)),
        (MEDIUM, Tuning(f"radial scan of {COILS} coils, one iteration", spokes, FIXED)),
        (SMALL, Tuning(f"radial scan of {COILS} coils, automatic", spokes, Settings())),
        (MEDIUM, Tuning(f"stack of {PAGES}, one iteration each", stack, FIXED, is_stack=True)),
        (SMALL, Tuning(f"stack of {PAGES}, automatic", stack, Settings(), is_stack=True)),
        (math.inf, Tuning("Tikhonov, real borders", photo, TIKHONOV)),
        (math.inf, Tuning("Tikhonov, MRI", grid, TIKHONOV)),
        (math.inf, Tuning("Tikhonov, periodic", periodic, TIKHONOV)),
    )
    return [each for most, each in limited if math.prod(shape) <= most]


def simulations(folder: Path) -> dict[str, Recipe]:
    sharp = Recipe(str(folder / "sharp.png"), "simulate", noise=0.01)
    return {
        "open and simulate a blur": replace(sharp, kernel=KERNEL),
        "open and simulate a scan": replace(sharp, kind="mri", mask="spiral:0.3"),
    }
