"""Simulated non-Cartesian scans, and the files that tools write them to."""

import numpy as np

from engine.models.noise import with_noise
from engine.models.noncartesian import nufft
from engine.models.noncartesian.trajectories import build_trajectory
from engine.scene import Recipe, load_scene


def loop_coils(shape, count):
    """Coils in a ring outside the field, of root-sum-of-squares 1. Their maps are smooth and not periodic."""
    if count == 1:
        return np.ones((1, *shape))
    rows, columns = (np.arange(side) / side - 0.5 for side in shape)
    places = 0.8 * np.exp(2j * np.pi * (np.arange(count) + 0.3) / count)
    offsets = rows[:, None] + 1j * columns - places[:, None, None]
    maps = 1 / (offsets * np.abs(offsets))
    return maps / np.linalg.norm(maps, axis=0)


def scan(image, spec, coils=1, sigma=0.0):
    """The samples, (coils, readouts, samples), and their trajectory in cycles a pixel."""
    trajectory = build_trajectory(spec, image.shape)
    clean = nufft.forward(loop_coils(image.shape, coils) * image, trajectory)
    return with_noise(clean, sigma, seed=1).astype(np.complex64), trajectory


def write_bart(path, array):
    path.with_suffix(".hdr").write_text("# Dimensions\n" + " ".join(map(str, array.shape)) + "\n")
    array.astype(np.complex64).ravel("F").tofile(path.with_suffix(".cfl"))
    return str(path.with_suffix(".cfl"))


def bart_files(folder, samples, trajectory, side, name="scan"):
    """1 x samples x spokes x coils, and 3 x samples x spokes in 1/FOV."""
    points = np.concatenate([side * trajectory, np.zeros_like(trajectory[..., :1])], -1)
    return write_bart(folder / name, samples.T[None]), write_bart(folder / "trajectory", points.T)


def scene_of(folder, image, spec, coils=1, sigma=0.0, **options):
    source, trajectory = bart_files(folder, *scan(image, spec, coils, sigma), len(image))
    return load_scene(Recipe(source, kind="noncartesian", trajectory=trajectory, **options))


def psnr(image, truth):
    return float(-10 * np.log10(np.mean((np.abs(image).clip(0, 1) - truth) ** 2)))
