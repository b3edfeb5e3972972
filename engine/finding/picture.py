"""The photograph as the search for its kernel sees it: grey, at any scale, and a window at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage

from engine.estimation.compression import LUMA
from engine.finding.fingerprint import Fingerprint
from engine.methods.regions import richest_regions
from engine.models.blur.model import BlurModel
from engine.models.blur.noise.estimate import noise_without_kernel
from engine.models.blur.pixels import part_of
from engine.models.tones import SRGB
from engine.problem import BlurProblem, Flaw, Light, Region, thinned

GLARE_FROM = 0.96  # of the ceiling, in any channel
GLARE_RIM = 2  # pixels
PLAIN = 0.26  # of the range
MIXED = float(np.linalg.norm(LUMA))
LARGEST_GLARE = 0.01  # of the pixels: a larger bright area is a sky or a page, whose edges blur like any other


class Picture:
    def __init__(self, problem: BlurProblem, device: torch.device, sigma: float | None = None) -> None:
        self.problem, self.device, self.shape, self._sigma = problem, device, problem.shape, sigma
        self.model = BlurModel(problem)
        self._fingerprints: dict[Light, Fingerprint] = {}

    @cached_property
    def grey(self) -> np.ndarray:
        filled = self.model.pixels.filled.astype(np.float32, copy=False)
        return filled if filled.ndim == 2 else filled @ LUMA.astype(np.float32)

    @cached_property
    def is_measured(self) -> np.ndarray:
        flawed = self.problem.flawed_pixels()
        return np.ones(self.shape, bool) if flawed is None else ~flawed

    @cached_property
    def glare(self) -> np.ndarray:
        """Saturated lights, whose streaks are far dimmer than they should be."""
        bright = np.atleast_3d(self.problem.measured).max(-1) >= GLARE_FROM * (self.problem.clips_at or np.inf)
        if not bright.any():
            return bright
        areas, _ = ndimage.label(bright)
        is_small = np.bincount(areas.ravel()) <= LARGEST_GLARE * bright.size
        return ndimage.maximum_filter(bright & is_small[areas], 2 * GLARE_RIM + 1)

    @property
    def has_ground(self) -> bool:
        """Whether half of it lies near one end of its range, as a page or a night sky does."""
        low, middle, high = np.quantile(self.grey[thinned(self.shape)], [0.005, 0.5, 0.995])
        return bool(min(middle - low, high - middle) < PLAIN * (high - low))

    def part(self, region: Region) -> "Picture":
        if region[2:] == self.shape:
            return self
        return Picture(part_of(self.problem, region.slices), self.device, self._sigma)

    def richest(self, side: int) -> Iterator[Region]:
        """Squares with many edges, the richest first."""
        return richest_regions(self.model, min(side, self.shape[0]), min(side, self.shape[1]))

    def halved(self) -> "Picture":
        missing = (shrunk(self.is_measured & ~self.glare, 0.5) < 0.7).astype(np.uint8)
        problem = replace(self.problem, measured=shrunk(self.grey, 0.5), borders="real", flaws=missing)
        return Picture(problem, self.device, self.sigma / 2)

    def blurred_by(self, kernel: np.ndarray, light: Light) -> BlurModel:
        """The grey problem. Channels are mixed where the blur is linear, so that their mixture has the same kernel."""
        grey = self.grey if light == "stored" else self._grey_of_light
        flaws = np.uint8(Flaw.LAMP) * (self.glare | ~self.is_measured)
        return BlurModel(replace(self.problem, measured=grey, kernel=kernel, light=light, flaws=flaws))

    def grey_in(self, light: Light) -> np.ndarray:
        """The values that a blur in this light has averaged."""
        return self.grey if light == "stored" else SRGB.decoded(self._grey_of_light)

    def evidence(self, kernel: np.ndarray, *lights: Light) -> float:
        """That of its spectrum for this blur, in whichever of the lights it shows best: see `Fingerprint`."""
        for light in set(lights) - self._fingerprints.keys():
            self._fingerprints[light] = Fingerprint(self.grey_in(light))
        return max(self._fingerprints[light].evidence(kernel) for light in lights)

    @cached_property
    def sigma(self) -> float:
        """Of the grey picture, in which the channels' noise has partly cancelled."""
        if self._sigma is not None:
            return self._sigma
        noise = noise_without_kernel(self.model.pixels)
        return noise.strongest * (1 if self.grey.ndim == self.problem.measured.ndim or noise.is_correlated else MIXED)

    @cached_property
    def _grey_of_light(self) -> np.ndarray:
        if self.problem.channels == "grey":
            return self.grey
        return SRGB.encoded(SRGB.decoded(self.model.pixels.filled) @ LUMA.astype(np.float32))


def window(shape: tuple[int, int], around: Region, side: int) -> Region:
    """A square about the middle of `around`, moved and cut to lie within an image."""
    height, width = min(side, shape[0]), min(side, shape[1])
    top = min(max(around.top + (around.height - height) // 2, 0), shape[0] - height)
    left = min(max(around.left + (around.width - width) // 2, 0), shape[1] - width)
    return Region(top, left, height, width)


def shrunk(plane: np.ndarray, scale: float) -> np.ndarray:
    if scale == 1:
        return plane
    size = [max(round(side * scale), 1) for side in plane.shape]
    planes = torch.tensor(plane, dtype=torch.float32)[None, None]
    return F.interpolate(planes, size, mode="bicubic", antialias=True)[0, 0].numpy()
