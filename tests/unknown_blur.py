"""Seeded photographs with a blur that is not given away: shake, defocus, straight motion, a Gaussian, or none."""

import io
from typing import NamedTuple

import imageio.v3 as iio
import numpy as np
from scipy.signal import fftconvolve
from skimage import data
from skimage.color import rgb2gray

from engine.models.blur.kernels import NO_BLUR, build_kernel
from engine.models.tones import SRGB

PHOTOGRAPHS = {
    "astronaut": data.astronaut,
    "camera": data.camera,
    "cat": data.chelsea,
    "coffee": data.coffee,
    "coins": data.coins,
    "motorcycle": lambda: data.stereo_motorcycle()[0],
    "rocket": data.rocket,
}
KINDS = ("shake", "disk", "none", "motion", "shake", "gaussian", "large disk", "shake", "none", "long shake")
LEAST_DEVIATION = 0.08  # of a crop: an empty sky says nothing of its blur


class Shot(NamedTuple):
    name: str
    pixels: np.ndarray  # 8 bits
    truth: np.ndarray
    kernel: np.ndarray
    light: str


def shoot(sharp, kernel, light="stored", noise=0.005, quality=None, seed=0, name=""):
    """Only pixels whose whole neighbourhood is known are kept."""
    scene = np.atleast_3d(SRGB.decoded(sharp) if light == "linear" else sharp)
    blurred = fftconvolve(scene, kernel[..., None], "valid", (0, 1)).squeeze()
    blurred = SRGB.encoded(blurred) if light == "linear" else blurred
    noisy = blurred + noise * np.random.default_rng(seed).standard_normal(blurred.shape)
    pixels = np.round(255 * noisy.clip(0, 1)).astype(np.uint8)
    if quality:
        pixels = iio.imread(io.BytesIO(iio.imwrite("<bytes>", pixels, extension=".jpg", quality=quality)))
    top, left = ((size - 1) // 2 for size in kernel.shape)
    return Shot(name, pixels, sharp[top : top + pixels.shape[0], left : left + pixels.shape[1]], kernel, light)


def draw(seed, index):
    random, kind = np.random.default_rng([seed, index]), KINDS[index % len(KINDS)]
    spec = {
        "shake": f"shake:{random.integers(9, 32)},{random.integers(1000)}",
        "long shake": f"shake:75,{random.integers(1000)}",
        "disk": f"disk:{random.uniform(2, 7):.1f}",
        "large disk": f"disk:{random.uniform(8, 14):.1f}",
        "motion": f"motion:{random.uniform(7, 30):.1f},{random.integers(180)}",
        "gaussian": f"gaussian:{random.uniform(1.2, 2.8):.1f}",
    }.get(kind)
    kernel = build_kernel(spec) if spec else NO_BLUR
    height, width = np.add(384 if kind == "long shake" else 256, kernel.shape) - 1
    while True:
        name = random.choice(list(PHOTOGRAPHS))
        whole = PHOTOGRAPHS[name]() / 255
        if whole.shape[0] >= height and whole.shape[1] >= width:
            top, left = random.integers(whole.shape[0] - height + 1), random.integers(whole.shape[1] - width + 1)
            sharp = whole[top : top + height, left : left + width]
            if sharp.std((0, 1)).mean() >= LEAST_DEVIATION:
                break
    sharp = rgb2gray(sharp) if sharp.ndim == 3 and random.random() < 0.7 else sharp
    light, noise = random.choice(["stored", "linear"]), random.choice([0.002, 0.005, 0.01, 0.02])
    quality = random.choice([None, None, 95, 90])
    name = f"{name} {spec or 'sharp'} {light} noise {noise}" + (f" JPEG {quality}" if quality else "")
    return shoot(sharp, kernel, str(light), noise, quality, random.integers(1000), name)


def aligned_psnr(image, truth, edge=15):
    """At the best shift, to a quarter of a pixel, since a kernel is known only up to one (Levin et al. 2009)."""
    image, inner = np.atleast_3d(image.clip(0, 1)), np.atleast_3d(truth)[edge:-edge, edge:-edge]
    distances = fftconvolve(image**2, np.ones_like(inner), "valid") - 2 * fftconvolve(image, np.flip(inner), "valid")
    best = edge - np.array(np.unravel_index(distances.argmin(), distances.shape)[:2], float)

    def error(shift):
        moved = image
        for axis, (whole, part) in enumerate(zip(*np.divmod(shift, 1), strict=True)):
            moved = (1 - part) * np.roll(moved, int(whole), axis) + part * np.roll(moved, int(whole) + 1, axis)
        return np.mean((moved[edge:-edge, edge:-edge] - inner) ** 2)

    for step in (0.5, 0.25, 0.25):
        best = min((best + step * (np.array(move) - 1) for move in np.ndindex(3, 3)), key=error)
    return float(-10 * np.log10(error(best)))
