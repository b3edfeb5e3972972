"""The phase that eddy currents add to each readout, found where all readouts meet: at the centre of k-space.

There the samples far outnumber what a small image can vary. With Q an orthonormal basis of such images' samples, the
factors c_r that bring the readouts into agreement maximise

    sum over coils |Q' (c . y)|^2 / |c . y|^2

which is the first singular vector of a small matrix.
"""

import numpy as np

from engine.models.noncartesian.trajectories import radii

RADIUS = 2  # cells of k-space
GRID = 12  # points a side, across the field and a little more
MARGIN = 1.1
NEGLIGIBLE = 1e-4  # of the basis's largest singular value
MOST_SAMPLES = 50_000  # within that radius: thousands of readouts, whose errors average out
OVERDETERMINED = 2  # samples for each unknown, at least
WORTHWHILE = 2  # the factor by which the disagreement must fall; fitting noise never gains that much
FAINT = 1e-4  # of the centre's energy: a smaller disagreement does no harm


def readout_phases(
    measured: np.ndarray, trajectory: np.ndarray, mask: np.ndarray, field: tuple[int, int]
) -> np.ndarray | None:
    """In radians, with a mean of zero. None if the readouts agree as they are, or if phases do not explain why not."""
    central = mask & (radii(trajectory * field) < RADIUS)
    if not central.any(1)[mask.any(1)].all() or central.sum() > MOST_SAMPLES:
        return None
    places = MARGIN * (np.indices((GRID, GRID)).reshape(2, -1) / (GRID - 1) - 0.5)
    waves = np.exp(-2j * np.pi * (trajectory[central] * field) @ places)
    basis, strengths, _ = np.linalg.svd(waves, full_matrices=False)
    basis = basis[:, strengths > NEGLIGIBLE * strengths[0]]
    present, starts = np.unique(np.nonzero(central)[0], return_index=True)
    if len(basis) < OVERDETERMINED * (basis.shape[1] + len(present)):
        return None
    samples = measured[:, central].astype(complex)
    # One column for each readout: its share of Q'y, for every coil.
    parts = np.hstack([np.add.reduceat(basis.conj() * coil[:, None], starts) for coil in samples]).T
    sizes = np.sqrt(np.add.reduceat(np.sum(np.abs(samples) ** 2, 0), starts))
    factors = np.linalg.svd(parts / sizes, full_matrices=False).Vh[0].conj()
    found = -np.angle(factors * factors.sum().conj())

    def disagreement(phases: np.ndarray) -> float:
        return float(1 - np.sum(np.abs(parts @ np.exp(-1j * phases)) ** 2) / np.sum(sizes**2))

    if disagreement(0 * found) < max(WORTHWHILE * disagreement(found), FAINT):
        return None
    phases = np.zeros(len(mask))
    phases[present] = found
    return phases
