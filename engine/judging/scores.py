"""PSNR, SSIM and NMSE against a truth. They score results and never steer one."""

import math

import numpy as np
import torch
from torch import Tensor

from engine.operators.tensors import IMAGE_AXES, to_tensor
from engine.problem import Region, check_truth, known_part, white_level

WINDOW = 7  # SSIM's uniform window, as in scikit-image's default
BAND_PIXELS = 1 << 19


class Scorer:
    """Compares images, clipped to the truth's range, with the truth. Complex images count by their magnitude."""

    def __init__(self, truth: np.ndarray, device: torch.device | str = "cpu", region: Region | None = None) -> None:
        """With a `region`, the images to score cover only that part of the truth."""
        truth = np.abs(truth) if np.iscomplexobj(truth) else truth
        self.white = white_level(truth[known_part(truth)])
        truth = truth[region.slices] if region else truth
        self.part = known_part(truth)
        self.truth = to_tensor(truth[self.part], device, torch.float32).div_(self.white)
        self.range = min(float(self.truth.min()), 0), max(float(self.truth.max()), 1)

    def __call__(self, images: Tensor) -> dict[str, Tensor]:
        """The scores of each image of a batch (..., channels, H, W)."""
        images = images[(..., *self.part)]
        channels, height, width = self.truth.shape
        error = similarity = torch.zeros((), device=images.device)
        rows = max(BAND_PIXELS // width, WINDOW)
        for top in range(0, height, rows):  # in bands, which bounds the memory that a large image takes
            band = (..., slice(top, top + rows + WINDOW - 1), slice(None))
            x = ((images[band].abs() if images.is_complex() else images[band]) / self.white).clamp(*self.range)
            error = error + (x - self.truth[band])[..., :rows, :].square().sum(IMAGE_AXES)
            if x.shape[-2] >= WINDOW:
                similarity = similarity + _similarity(x, self.truth[band]).sum(IMAGE_AXES)
        return {
            "psnr": -10 * (error / self.truth.numel()).clamp_min(1e-20).log10(),
            "ssim": similarity / (channels * (height - WINDOW + 1) * (width - WINDOW + 1)),
        }


def score(image: np.ndarray, truth: np.ndarray, region: Region | None = None) -> dict[str, float]:
    check_truth(truth[region.slices] if region else truth, image.shape)
    scores = {name: float(value) for name, value in Scorer(truth, region=region)(to_tensor(image, "cpu")).items()}
    return scores | {"nmse": _nmse(image, truth[region.slices] if region else truth)}


def _nmse(image: np.ndarray, truth: np.ndarray) -> float:
    """|truth - image|^2 / |truth|^2, as fastMRI defines it: nothing is clipped."""
    part = known_part(truth)
    error = energy = 0.0
    for top in range(0, len(truth[part]), rows := max(BAND_PIXELS // truth.shape[1], 1)):
        x, y = (each[part][top : top + rows] for each in (image, truth))
        x, y = (np.abs(each) if np.iscomplexobj(each) else each for each in (x, y))
        error += float(np.square(x - y, dtype=float).sum())
        energy += float(np.square(y, dtype=float).sum())
    return error / energy if energy else math.nan


def _similarity(x: Tensor, y: Tensor) -> Tensor:
    """SSIM's map (Wang et al. 2004): (2 mx my + c1)(2 cov + c2) / ((mx^2 + my^2 + c1)(var x + var y + c2))."""
    mx, my = _local_mean(x), _local_mean(y)
    product, squares, unbiased = mx * my, mx * mx + my * my, WINDOW**2 / (WINDOW**2 - 1)
    covariance = unbiased * (_local_mean(x * y) - product)
    variances = unbiased * (_local_mean(x * x + y * y) - squares)
    return (2 * product + 0.01**2) * (2 * covariance + 0.03**2) / ((squares + 0.01**2) * (variances + 0.03**2))


def _local_mean(x: Tensor) -> Tensor:
    for axis in (-2, -1):
        length = x.shape[axis] - WINDOW + 1
        total = x.narrow(axis, 0, length).clone()
        for shift in range(1, WINDOW):
            total += x.narrow(axis, shift, length)
        x = total
    return x / WINDOW**2
