"""The coil maps of a scan, supplied or estimated, and the mixing that evens out the coils' noise."""

import numpy as np

from engine.models.cartesian.coils import calibration_region, espirit, prewhiten, root_sum_of_squares
from engine.models.cartesian.faults.echo import echo_offset, phase_ramp
from engine.models.cartesian.faults.noisy_coils import coil_weights
from engine.models.cartesian.kspace_files import read_maps
from engine.operators.fourier import nonzero, to_image, to_kspace
from engine.problem import size_text
from engine.reading.arrays import naming
from engine.reading.entries import Loaded
from engine.reading.sources import Sources


def with_coils(
    sources: Sources, source: Loaded, measured: np.ndarray, mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """The measurement and its maps, both mixed alike. One coil needs no maps."""
    maps = sources.read("maps", read_maps).array if sources.options["maps"] else None
    if (maps is None and len(measured) == 1) or (maps is not None and maps.shape != measured.shape):
        return measured, maps  # `MriProblem` refuses maps that do not fit

    covariance = source.extras.get("covariance")
    if covariance is not None and not (np.isfinite(covariance).all() and covariance.any()):
        covariance = None
    weights = coil_weights(measured, mask) if covariance is None else np.ones(len(measured), np.float32)
    if maps is None:
        maps = _estimated(sources, source, measured, mask, weights)
    elif "moved" in source.extras:
        maps = _following(maps, measured, source.extras["moved"])
    if "echo" in source.extras:
        # Maps from the file's own layout may hold the phase ramp that the data have lost.
        maps = maps * phase_ramp(mask.shape, echo_offset(np.abs(to_kspace(_combined(maps, to_image(measured))))))

    if covariance is not None:
        sources.notes.append("The coils are prewhitened from the noise scan")
        return prewhiten(measured, maps, covariance)
    for coil in np.flatnonzero(weights < 1):
        sources.notes.append(f"Coil {coil} is noisier than most, and is weighted down to {weights[coil]:.2g}")
    return prewhiten(measured, maps, np.diag(weights**-2)) if (weights < 1).any() else (measured, maps)


def _estimated(
    sources: Sources, source: Loaded, measured: np.ndarray, mask: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """By ESPIRiT, from the weighted coils: it would take a noisy one's noise for signal."""
    separate = source.extras.get("calibration")
    with naming(sources.options["source"]):
        if separate is None:
            spikes = source.extras.get("spikes", np.zeros_like(mask))
            down, across = -source.extras.get("echo", np.zeros(2, int))  # where the file's centre now is
            rows, columns = calibration_region(mask | spikes, (down, across))
            centre, holes = measured[:, rows, columns], spikes[rows, columns]
        else:
            rows, columns = calibration_region(nonzero(separate))
            centre, holes = separate[:, rows, columns], None
    maps = espirit(weights[:, None, None] * centre, mask.shape, holes)
    sources.notes.append(f"Maps of {len(maps)} coils by ESPIRiT, from the central {size_text(centre.shape[1:])}")
    if (weights < 1).any():
        maps /= weights[:, None, None]
        maps /= np.maximum(root_sum_of_squares(maps), 1e-12)
    is_left_behind = separate is not None and "moved" in source.extras
    return _following(maps, measured, source.extras["moved"]) if is_left_behind else maps


def _following(maps: np.ndarray, measured: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """The maps where they are, or moved as the image was: whichever explains more of the data."""
    images = to_image(measured / np.abs(measured).max())
    options = maps, np.roll(maps, np.trunc(moved).astype(int), (1, 2))
    return max(options, key=lambda option: float(np.linalg.norm(_combined(option, images))))


def _combined(maps: np.ndarray, images: np.ndarray) -> np.ndarray:
    return np.asarray((maps.conj() * images).sum(axis=0))
