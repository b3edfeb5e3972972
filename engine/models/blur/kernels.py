"""Blur kernels from a spec. Each sums to 1, and its centre of mass is the pixel at `size // 2`."""

import math

import numpy as np

from engine.errors import InputError
from engine.reading.builders import SEED, Argument, Builder, parse_spec

_STEPS_PER_PIXEL = 16
NO_BLUR = np.ones((1, 1))


def gaussian(sigma: float) -> np.ndarray:
    profile = np.exp(-0.5 * (_offsets(math.ceil(4 * sigma)) / sigma) ** 2)
    return np.outer(profile, profile)


def disk(radius: float) -> np.ndarray:
    """Each pixel holds the part of its area that the disk covers."""
    reach = math.ceil(radius - 0.5)
    within_pixel = (np.arange(_STEPS_PER_PIXEL) + 0.5) / _STEPS_PER_PIXEL - 0.5
    squares = (_offsets(reach)[:, None] + within_pixel) ** 2
    return (np.add.outer(squares, squares) <= radius**2).mean(axis=(1, 3))


def box(side: int) -> np.ndarray:
    """An even side covers half of each outer pixel, so that the blur shifts nothing."""
    profile = np.minimum((side + 1) / 2 - np.abs(_offsets(side // 2)), 1)
    return np.outer(profile, profile)


def motion(length: float, angle: float) -> np.ndarray:
    along = np.linspace(-0.5, 0.5, math.ceil(length)) * (length - 1)
    return _expose(along * np.exp(-1j * math.radians(angle)))


def shake(extent: int, seed: int) -> np.ndarray:
    """A hand's path: a few random oscillations, the faster ones weaker."""
    random = np.random.default_rng(seed)
    time = np.linspace(0, 1, 4 * extent * _STEPS_PER_PIXEL)
    cycles = np.array([-4, -3, -2, -1, 1, 2, 3, 4]) * 0.6
    amplitudes = (random.normal(size=8) + 1j * random.normal(size=8)) / np.abs(cycles) ** 1.5
    path = np.exp(2j * np.pi * np.outer(time, cycles)) @ amplitudes
    path -= path.mean()
    return _expose(path * (extent - 1) / max(np.ptp(path.real), np.ptp(path.imag)))


KERNELS = {
    "gaussian": Builder(
        "Gaussian",
        "A soft blur, as from the atmosphere or a microscope",
        (Argument("sigma", 1.6, 0.1, 30, "The standard deviation, in pixels"),),
        gaussian,
    ),
    "disk": Builder(
        "Disk", "A lens out of focus", (Argument("radius", 4, 0.5, 100, "The disk's radius, in pixels"),), disk
    ),
    "box": Builder(
        "Box", "The mean over a square", (Argument("side", 9, 1, 201, "The square's side, in pixels", True),), box
    ),
    "motion": Builder(
        "Straight motion",
        "The camera or the subject moved along a line",
        (
            Argument("length", 15, 1, 200, "The length of the streak, in pixels"),
            Argument("angle", 0, -360, 360, "Its direction, in degrees anticlockwise from horizontal"),
        ),
        motion,
    ),
    "shake": Builder(
        "Camera shake",
        "The random path of an unsteady hand",
        (Argument("extent", 15, 3, 150, "How far the path reaches, in pixels", True), SEED),
        shake,
    ),
}


def build_kernel(spec: str) -> np.ndarray:
    name, values = parse_spec(spec, KERNELS)
    return normalise_kernel(KERNELS[name].make(*values))


def normalise_kernel(kernel: np.ndarray) -> np.ndarray:
    if not kernel.any():
        raise InputError("the kernel is all zero")
    kernel = kernel.astype(np.float64)
    kernel /= np.abs(kernel).max()
    if not kernel.sum() > 1e-6 * np.abs(kernel).sum():
        raise InputError("the kernel's sum is not positive, so it is not a blur")
    return kernel / kernel.sum()


def turn_kernel(kernel: np.ndarray) -> np.ndarray:
    """Turned by 180 degrees about the pixel at `size // 2`. An even side grows by one to keep that centre."""
    return np.pad(kernel, [(0, 1 - side % 2) for side in kernel.shape])[::-1, ::-1].copy()


def _offsets(reach: int) -> np.ndarray:
    return np.arange(-reach, reach + 1)


def _expose(path: np.ndarray) -> np.ndarray:
    """The light that a point leaves along `path` (column + i row), shared bilinearly between pixels."""
    rows, columns = (
        np.maximum(1 - np.abs(_offsets(math.ceil(np.abs(place).max() - 1e-9))[:, None] - place), 0)
        for place in (path.imag, path.real)
    )
    return rows @ columns.T
