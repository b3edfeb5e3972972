"""Coil maps from the oversampled centre of k-space, the coils' noise, and a few virtual coils in place of many."""

import math

import numpy as np

from engine.models.cartesian.coils import espirit, root_sum_of_squares
from engine.models.noncartesian import nufft
from engine.models.noncartesian.density import point_spread
from engine.models.noncartesian.oversampling import power, pure_noise
from engine.models.noncartesian.trajectories import radii
from engine.operators.fourier import to_kspace

VIRTUAL_COILS = 8
SMALL_SIDE, FITTED_RADIUS = 32, 14  # pixels of the coils' small images; cells of k-space to which they are fitted
DAMPING = 0.02  # of that fit, beside the weight 1 of a cell that is sampled once
# ESPIRiT's maps are periodic and real coils are not, which spoils an object that reaches the edge of the field.
BORDER = 0.25  # of the field, added on each side
CALIBRATION = 20  # samples a side, on the finer grid of the field with its border
QUIETEST_COIL = 1e-4  # of the noisiest one's variance; a dead coil has none
UNEVEN = 1.5  # the spread of the noise's variances, over that which chance gives, from which it is whitened
FAINTEST_NOISE = 0.01  # of the outer samples' power: anything less may be round-off, which is no guide


def estimate_maps(
    measured: np.ndarray,
    trajectory: np.ndarray,
    mask: np.ndarray,
    shape: tuple[int, int],
    field: tuple[int, int],
    covariance: np.ndarray | None = None,
) -> np.ndarray:
    """(coils, H, W), by ESPIRiT. The object lies within `field`, the middle of `shape` or all of it."""
    # ESPIRiT would take a noisy coil's noise for signal, so it sees each coil in units of its own noise.
    variances = np.ones(len(measured)) if covariance is None else covariance.diagonal().real
    levels = np.sqrt((variances / variances.max()).clip(QUIETEST_COIL), dtype=np.float32)[:, None, None]
    border = round(BORDER * SMALL_SIDE)
    images = np.pad(_small_images(measured, trajectory, mask, field) / levels, [(0, 0), *[(border, border)] * 2])
    padded = (field[0] + 2 * round(BORDER * field[0]), field[1] + 2 * round(BORDER * field[1]))
    side = min(CALIBRATION, *padded)
    maps = levels * _middle(espirit(_middle(to_kspace(images), (side, side)), padded), shape)
    return maps / np.maximum(root_sum_of_squares(maps), 1e-12)


def has_centre(trajectory: np.ndarray, mask: np.ndarray, field: tuple[int, int]) -> bool:
    """Whether the middle of k-space holds at least a sample for every second cell."""
    radius = min(FITTED_RADIUS, *field) / 4
    return bool(np.sum(radii(trajectory[mask] * field) < radius) >= math.pi * radius**2 / 2)


def uneven_noise(
    measured: np.ndarray, trajectory: np.ndarray, mask: np.ndarray, field: tuple[int, int]
) -> np.ndarray | None:
    """The covariance of the coils' noise, if the readouts' oversampling shows that it is not white."""
    noise, radius = pure_noise(measured, trajectory, mask, field), radii(trajectory[mask])
    if noise is None or noise.shape[1] < 10 * len(noise):
        return None
    if power(noise) <= FAINTEST_NOISE * power(measured[:, mask][:, radius >= np.median(radius)]):
        return None
    covariance = np.cov(noise)
    variances, chance = np.linalg.eigvalsh(covariance), math.sqrt(len(noise) / noise.shape[1])
    spread = ((1 + chance) / (1 - chance)) ** 2  # Marchenko and Pastur's, for white noise
    return covariance if variances[-1] > UNEVEN * spread * variances[0] else None


def compressed(measured: np.ndarray, maps: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Data and maps of the `count` strongest principal components, and their share of the data's energy."""
    samples = measured.reshape(len(measured), -1).astype(complex)
    energies, directions = np.linalg.eigh(samples @ samples.conj().T)
    mixing = directions[:, ::-1][:, :count].conj().T.astype(np.complex64)
    share = float(energies[-count:].sum() / energies.sum())
    return np.tensordot(mixing, measured, 1), np.tensordot(mixing, maps, 1), share


def _small_images(measured: np.ndarray, trajectory: np.ndarray, mask: np.ndarray, field: tuple[int, int]) -> np.ndarray:
    """Each coil's image at a low resolution, by least squares: exact where the centre is sampled densely enough."""
    central = mask & (radii(trajectory * field) < FITTED_RADIUS)
    points, shape = trajectory[central] * field / SMALL_SIDE, (SMALL_SIDE, SMALL_SIDE)
    rows, columns = np.indices(shape).reshape(2, -1)
    spread = point_spread(points, np.ones(len(points)), shape)
    normal = spread[rows[:, None] - rows + SMALL_SIDE, columns[:, None] - columns + SMALL_SIDE]
    projections = nufft.adjoint(measured[:, central].astype(complex), points, shape).reshape(len(measured), -1)
    return np.linalg.solve(normal + DAMPING * np.eye(len(normal)), projections.T).T.reshape(-1, *shape)


def _middle(planes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Cropped about `size // 2`, or continued by their edges."""
    rows, columns = (
        (np.arange(new) - new // 2 + old // 2).clip(0, old - 1)
        for new, old in zip(shape, planes.shape[1:], strict=True)
    )
    return planes[:, rows[:, None], columns]
