"""Coils that are noisier than the others, found without a noise scan."""

import numpy as np

OUTER, INNER = (0.7, 1.0), (0.2, 0.45)  # rings of samples, ranked by their distance from the centre
FEWEST_SAMPLES, MOST_SAMPLES = 100, 20_000  # in a ring
UNPREDICTED = 0.5  # of a noisy coil's variance, at least
NOISIER = 2  # times the typical coil's variance; weighting gains next to nothing below that
SIGNAL_FALLS = 2  # a spectrum is at least this many times stronger in the inner ring than in the outer


def coil_weights(measured: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """1 for each ordinary coil, and for a noisy one the factor that brings its noise down to theirs.

    A coil near the object has more power far out in k-space too. But that power falls with the frequency, and the other
    coils predict it; neither holds for noise.
    """
    rows, columns = np.nonzero(mask)
    order = np.argsort(np.hypot(rows / mask.shape[0] - 0.5, columns / mask.shape[1] - 0.5))
    rings = [order[int(low * len(order)) : int(high * len(order))] for low, high in (OUTER, INNER)]
    weights = np.ones(len(measured), np.float32)
    if min(map(len, rings)) < FEWEST_SAMPLES:
        return weights
    rings = [ring[:: 1 + len(ring) // MOST_SAMPLES] for ring in rings]
    far, near = (measured[:, rows[ring], columns[ring]].astype(complex) for ring in rings)
    outer, inner = (np.median(np.abs(samples), axis=1) ** 2 for samples in (far, near))
    live = outer > 0
    if not live.any():
        return weights
    # From outer = noise + s and inner >= noise + SIGNAL_FALLS s.
    least_noise = outer - np.maximum(inner - outer, 0) / (SIGNAL_FALLS - 1)
    covariance = far @ far.conj().T
    total = covariance.diagonal().real
    # What is left of a coil's variance once the others have predicted it is 1 / (C^-1)_ii.
    own = 1 / np.linalg.inv(covariance + 1e-9 * total.max() * np.eye(len(far))).diagonal().real
    noisy = (least_noise > NOISIER * _typical(outer[live])) & (own > UNPREDICTED * total)
    weights[noisy] = np.sqrt(np.minimum(_typical(own[live]) / own[noisy], 1))
    return weights


def _typical(variances: np.ndarray) -> float:
    """Of two coils, the quieter."""
    return float(np.quantile(variances, 0.5, method="lower"))
