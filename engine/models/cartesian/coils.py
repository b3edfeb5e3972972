"""Coil sensitivities by ESPIRiT (Uecker et al. 2014), and prewhitening."""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.errors import CoilError
from engine.operators.fourier import to_image

SMALLEST_CALIBRATION = 6
LARGEST_CALIBRATION = 32
_PATCH = 6
_THRESHOLD = 0.02  # of the largest singular value: what lies below is noise
_FEWEST_WHOLE = 0.3  # of the patches: with fewer, those that have a hole are used as well
_VIRTUAL_COILS = 20  # larger arrays are solved for in their principal components, as the cost is cubic
_GRID = 96  # sensitivities are smooth, so they are solved for on this many points a side and interpolated


def root_sum_of_squares(coils: np.ndarray) -> np.ndarray:
    return np.hypot.reduce(np.abs(coils), axis=0)  # hypot neither overflows nor underflows, whatever the units


def calibration_region(mask: np.ndarray, offset: tuple[int, int] = (0, 0)) -> tuple[slice, slice]:
    """The largest fully sampled rectangle about the centre of k-space, or about the place `offset` from it."""

    def block(height: int, width: int, down: int, across: int) -> tuple[slice, slice]:
        top, left = mask.shape[0] // 2 + down - height // 2, mask.shape[1] // 2 + across - width // 2
        return slice(max(top, 0), top + height), slice(max(left, 0), left + width)

    heights, widths = (range(SMALLEST_CALIBRATION, min(side, LARGEST_CALIBRATION) + 1) for side in mask.shape)
    blocks = product(heights, widths, dict.fromkeys((0, offset[0])), dict.fromkeys((0, offset[1])))
    full = [each for each in blocks if np.count_nonzero(mask[block(*each)]) == each[0] * each[1]]
    if not full:
        raise CoilError(
            f"there is no calibration region (a fully sampled centre of {SMALLEST_CALIBRATION}x{SMALLEST_CALIBRATION}"
            " or more) to estimate coil maps from; supply the maps, or choose other axes if these are slices"
        )
    return block(*max(full, key=lambda size: (size[0] - 5) * (size[1] - 5)))


def espirit(calibration: np.ndarray, shape: tuple[int, int], holes: np.ndarray | None = None) -> np.ndarray:
    """Maps of root-sum-of-squares 1 over the whole field, from the fully sampled centre (coils, h, w).

    Their phase is that of the low-resolution image, so the image that goes with them is nearly real.
    `holes`, (h, w), marks the few places that hold no measurement.
    """
    calibration = (calibration / np.abs(calibration).max()).astype(np.complex64)
    virtual = np.linalg.svd(calibration.reshape(len(calibration), -1), full_matrices=False).U[:, :_VIRTUAL_COILS]
    patches = _signal_patches(np.tensordot(virtual.conj().T, calibration, 1), holes)
    places = [np.linspace(0, side - 1, min(side, _GRID)) for side in shape]
    down, across = (
        np.exp(2j * np.pi * np.outer(place - side // 2, np.arange(length)) / side).astype(np.complex64)
        for place, side, length in zip(places, shape, patches.shape[2:], strict=True)
    )
    # At each point the sensitivities are the first eigenvector of the sum, over patches, of v v', v the patch's image.
    rows = []
    for wave in down:
        images = np.einsum("ncyx,y,wx->wcn", patches, wave, across, optimize=True)
        rows.append(np.linalg.eigh(images @ images.conj().swapaxes(1, 2)).eigenvectors[..., -1])
    coarse = np.tensordot(virtual, np.array(rows), (1, 2))

    blurred = _low_resolution(calibration, shape)
    nearest = np.ix_(np.arange(len(blurred)), *(place.round().astype(int) for place in places))
    down, across = (_interpolation(place, side) for place, side in zip(places, shape, strict=True))
    maps = _in_phase(down @ _in_phase(coarse, blurred[nearest]) @ across.T, blurred)
    return maps / np.maximum(root_sum_of_squares(maps), 1e-12)


def prewhiten(measured: np.ndarray, maps: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mix the coils so that their noise is white. The maps are mixed alike, so the image stays what it was."""
    variances, directions = np.linalg.eigh(covariance / np.abs(covariance).max())
    mixing = (directions / np.sqrt(np.maximum(variances, 1e-4 * variances.max()))) @ directions.conj().T
    mixing *= np.linalg.norm(maps) / np.linalg.norm(np.tensordot(mixing, maps, 1))
    mixing = mixing.astype(np.complex64)
    return np.tensordot(mixing, measured, 1), np.tensordot(mixing, maps, 1)


def _signal_patches(calibration: np.ndarray, holes: np.ndarray | None) -> np.ndarray:
    """An orthonormal basis (n, coils, h, w) of the patches that occur in k-space."""
    size = [min(_PATCH, side // 2) for side in calibration.shape[1:]]
    windows = sliding_window_view(calibration, (len(calibration), *size))
    matrix = windows.reshape(-1, windows[0, 0, 0].size)
    if holes is not None:
        whole = ~sliding_window_view(holes, tuple(size)).any(axis=(2, 3)).ravel()
        matrix = matrix[whole] if whole.mean() > _FEWEST_WHOLE else matrix
    _, strengths, basis = np.linalg.svd(matrix, full_matrices=False)
    # Strong noise passes the threshold too, but one smooth set of maps spans only so many patches.
    most = round(min(2.25, 0.7 * len(calibration)) * size[0] * size[1])
    return basis[strengths > _THRESHOLD * strengths[0]][:most].reshape(-1, len(calibration), *size)


def _low_resolution(calibration: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    padding = [
        (side // 2 - n // 2, side - n - side // 2 + n // 2)
        for side, n in zip(shape, calibration.shape[1:], strict=True)
    ]
    # A triangular window has a point-spread function without negative lobes, which would flip the phase.
    rows, columns = (1 - np.abs(np.arange(n) - n // 2) / ((n + 1) // 2) for n in calibration.shape[1:])
    return to_image(np.pad(calibration * np.outer(rows, columns).astype(np.float32), [(0, 0), *padding]))


def _in_phase(maps: np.ndarray, images: np.ndarray) -> np.ndarray:
    return maps * np.exp(1j * np.angle((maps.conj() * images).sum(axis=0)))


def _interpolation(places: np.ndarray, side: int) -> np.ndarray:
    return np.maximum(1 - np.abs(np.arange(side)[:, None] - places) / places[1], 0).astype(np.float32)
