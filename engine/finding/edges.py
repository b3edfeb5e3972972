"""A first kernel from the picture's strong edges, coarse to fine (Xu, Zheng and Jia 2013)."""

import math
from collections.abc import Generator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from engine.denoisers.denoiser import Denoiser
from engine.finding.fitting import KernelFit, gradients
from engine.finding.picture import Picture, shrunk, window
from engine.finding.support import framed, reach_of, resized, tidied
from engine.models.blur.kernels import NO_BLUR
from engine.models.blur.operator import Blur
from engine.models.tones import SRGB
from engine.operators.conjugate_gradients import Accuracy
from engine.operators.tensors import to_array
from engine.problem import BlurProblem, Light, Region
from engine.records import Forming

STEP = 2**0.5  # from one scale to the next
COARSE_ROUNDS, FINE_ROUNDS, FINE_UP_TO = 9, 5, 2  # at each scale; and the depth that still counts as fine
FALL, LEAST_WEIGHT = 1.6, 1e-4  # of the weight on edges, at each scale
WINDOW_SIDE, WINDOW_REACHES = 320, 7  # at any scale
MARGIN, MARGIN_SHARE = 2, 0.25  # room for the kernel to grow, in pixels and of its reach
TYPICAL_EDGE, EDGE_QUANTILE, EDGE_SCALE = 0.2, 0.9, 4  # the picture is scaled so that its edges are this strong
DENOISED_FROM = 0.006  # sigma, once so scaled
SMOOTHING, FILL = 0.02, Accuracy(4, 0)  # of the Tikhonov solution from which a flat image starts
STIFFEST, STIFFENING = 300, 2.5
FIT_STEPS, RIDGE, FAINT, ISLAND = 35, 0.01, 0.025, 0.02


class Draft(NamedTuple):
    """A kernel on its way up the scales."""

    kernel: np.ndarray  # square
    depth: int  # its scale is STEP^-depth
    weight: float  # on the number of edges
    reach: float  # the most that it may have at this scale
    light: Light = "stored"
    heeds_glare: bool = False  # whether saturated streaks count: they mislead, unless they are all there is
    has_ground: bool = False  # whether most pixels are taken to be plain background, as around print

    @classmethod
    def blob(cls, depth: int, weight: float, reach: int, deviation: float) -> "Draft":
        return cls(ndimage.gaussian_filter(framed(NO_BLUR, reach), deviation), depth, weight, reach)

    def at(self, depth: int) -> "Draft":
        """At another scale, with room to grow."""
        factor = STEP ** (self.depth - depth)
        kernel = tidied(resized(self.kernel, factor), FAINT / 10)
        reach = min(math.ceil((1 + MARGIN_SHARE) * reach_of(kernel)) + MARGIN, math.ceil(factor * self.reach))
        return self._replace(kernel=framed(kernel, reach), depth=depth, reach=factor * self.reach)


class Level(NamedTuple):
    region: Region
    y: np.ndarray
    is_measured: np.ndarray
    glare: np.ndarray


class EdgeSearch:
    """Holds the picture at each scale, which all the drafts share."""

    def __init__(self, picture: Picture, middle: Region, denoiser: Denoiser) -> None:
        self.picture, self.middle, self.denoiser = picture, middle, denoiser
        self.level, self.gain = cache(self._level), cache(self._gain)

    def followed(self, draft: Draft, depth: int = 0) -> Generator[Forming, None, Draft]:
        """From its own scale up to another."""
        draft = yield from self._improved(draft)
        while draft.depth > depth:
            draft = yield from self._improved(draft.at(draft.depth - 1))
        return draft

    def _improved(self, draft: Draft) -> Generator[Forming, None, Draft]:
        reach = min(len(draft.kernel) // 2, max(int(min(self.picture.shape) / STEP**draft.depth / 3), 1))
        kernel, weight = framed(draft.kernel, reach), draft.weight
        level = self.level(draft.depth, max(WINDOW_SIDE, 64 * math.ceil(WINDOW_REACHES * reach / 64)), draft.light)
        problem = BlurProblem(level.y, kernel)
        blur = Blur(problem, self.picture.device)
        y, laplacian = blur.load(level.y), blur.laplacian()
        fit = KernelFit(blur, level.is_measured & (draft.heeds_glare | ~level.glare), reach)
        x, rounds = blur.extend(y), FINE_ROUNDS if draft.depth <= FINE_UP_TO else COARSE_ROUNDS
        for _ in range(rounds):
            x = _flat_image(blur, y, x, laplacian, weight, draft.has_ground)
            kernel = tidied(fit.fitted(blur, kernel, x, y, FIT_STEPS, RIDGE), FAINT, ISLAND)
            blur = Blur(replace(problem, kernel=kernel), blur.device)
            weight = max(weight / FALL ** (1 / rounds), LEAST_WEIGHT)
            image = to_array(blur.crop(x)) / self.gain(draft.light)
            yield Forming(kernel, SRGB.encoded(image.clip(0)) if draft.light == "linear" else image, level.region)
        return draft._replace(kernel=kernel, weight=weight)

    def _shrunk(self, region: Region, scale: float, light: Light) -> np.ndarray:
        grey = self.picture.grey[region.slices]
        return shrunk(SRGB.decoded(grey) if light == "linear" else grey, scale)

    def _gain(self, light: Light) -> float:
        """A faint picture's edges are found like a strong one's."""
        coarse = self._shrunk(window(self.picture.shape, self.middle, EDGE_SCALE * WINDOW_SIDE), 1 / EDGE_SCALE, light)
        steps = np.hypot(np.diff(coarse, axis=0)[:, 1:], np.diff(coarse, axis=1)[1:])
        strong = steps[steps >= np.quantile(steps, EDGE_QUANTILE)]
        return TYPICAL_EDGE / (float(np.sqrt(np.mean(strong.astype(float) ** 2))) or 1.0)

    def _level(self, depth: int, side: int, light: Light) -> Level:
        picture, scale = self.picture, STEP**-depth
        region = window(picture.shape, self.middle, round(side / scale))
        y = self.gain(light) * self._shrunk(region, scale, light)
        if (sigma := self.gain(light) * picture.sigma * scale) > DENOISED_FROM:
            noisy = torch.from_numpy(y - y.min()).to(picture.device)[None, None, None]
            y = y.min() + to_array(self.denoiser(noisy, noisy.new_tensor([sigma]))[0, 0])
        is_measured, glare = (shrunk(each[region.slices], scale) > 0.5 for each in (picture.is_measured, picture.glare))
        return Level(region, y, is_measured, glare)


def _flat_image(blur: Blur, y: Tensor, guess: Tensor, laplacian: Tensor, weight: float, has_ground: bool) -> Tensor:
    """argmin |k * x - y|^2 + weight |grad x|_0, by half-quadratic splitting.

    On a ground g, weight |x - g|_0 is added (Pan et al. 2014): by edges alone a stroke and its ghost are two strokes.
    """
    x = blur.solve(y, None, torch.zeros_like(guess), SMOOTHING * laplacian, guess, FILL)
    filled = blur.periodic(x, blur.spectrum)
    filled[blur.window] = y
    data, stiffness = blur.spectrum.conj() * torch.fft.rfft2(filled), 2 * weight
    ground = y.median() if has_ground else 0.0
    while stiffness < STIFFEST:
        edges = gradients(x)
        down, across = edges * (edges.square().sum(0) > weight / stiffness)
        pull = down.roll(1, 0) - down + across.roll(1, 1) - across
        if has_ground:
            pull = pull + torch.where((x - ground).square() > weight / stiffness, x, ground)
        top, bottom = data + stiffness * torch.fft.rfft2(pull), blur.gain + stiffness * (laplacian + has_ground)
        x = torch.fft.irfft2(top * bottom.reciprocal(), blur.canvas)
        stiffness *= STIFFENING
    return x
