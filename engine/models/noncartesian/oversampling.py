"""What an oversampled readout holds besides the image: noise, and evidence of how large the object is.

The samples of an object within a field of H x W pixels have the correlations

    G(k, k') = sinc(H (k - k')_1) sinc(W (k - k')_2)

Along an oversampled run of samples G has a null space, and what the data have in it cannot come from the object.
"""

import numpy as np

from engine.models.noncartesian.trajectories import radii

RUN, FEWEST_RUNS = 64, 3  # samples at most; on a readout, so that some runs stay clear of the centre
MOST_RUNS = 80
NULL = 1e-7  # of G's largest eigenvalue
MARGIN = 1.03  # the field is taken this much larger, for the half pixel at its edge
FEWEST_VALUES = 60  # of each coil, for a deviation to within 7%
MOST_SPOKES = 64
EVEN = 0.02  # the share by which a spoke's steps may differ
# Blackman and Harris's window: side lobes of -92 dB, and a main lobe that reaches this many bins each way.
WINDOW, MAIN_LOBE = (0.35875, -0.48829, 0.14128, -0.01168), 4
FEWEST_BINS = 8  # of a projection, outside the field
EXCESS = 3  # times the noise's power, from which they hold signal
LEAKAGE = 1e-5  # of a projection's power: what round-off and a NUFFT's errors put there


def pure_noise(
    measured: np.ndarray, trajectory: np.ndarray, mask: np.ndarray, field: tuple[int, int]
) -> np.ndarray | None:
    """(coils, n) values that are noise alone, if readouts are oversampled. Far out, where errors of the model fade."""
    samples, points = _outer_runs(measured, trajectory, mask)
    correlations = np.sinc(MARGIN * np.array(field) * (points[:, :, None] - points[:, None])).prod(-1)
    strengths, directions = np.linalg.eigh(correlations)
    components = (directions.mT @ samples)[strengths < NULL * strengths[:, -1:]]
    return components.T if len(components) >= FEWEST_VALUES else None


def lies_within(measured: np.ndarray, trajectory: np.ndarray, mask: np.ndarray, field: tuple[int, int]) -> bool:
    """Whether spokes show the object to fit this field, to within a few pixels. Curved readouts show nothing.

    A spoke's Fourier transform is a projection of the object, which is then only noise past the field's shadow.
    """
    if (noise := pure_noise(measured, trajectory, mask, field)) is None:
        return False
    excesses = []
    for spoke in range(0, len(mask), len(mask) // MOST_SPOKES + 1):
        samples, steps = measured[:, spoke, mask[spoke]], np.diff(trajectory[spoke, mask[spoke]], axis=0)
        if (count := samples.shape[1]) < FEWEST_BINS:
            continue
        step = steps.mean(0)
        if not radii(steps - step).max() < EVEN * radii(step):
            return False
        window = np.cos(2 * np.pi * np.outer(np.arange(count) / count, range(len(WINDOW)))) @ WINDOW
        projection = np.fft.fft(samples * window) / np.linalg.norm(window)
        outside = np.abs(np.fft.fftfreq(count)) > np.abs(step) @ field / 2 + MAIN_LOBE / count
        if outside.sum() >= FEWEST_BINS:
            excesses.append(power(projection[:, outside]) - LEAKAGE * power(projection))
    # A few spokes may exceed by chance, while an object outside shows in many.
    return bool(excesses) and bool(np.quantile(excesses, 0.9) < EXCESS * power(noise))


def power(values: np.ndarray) -> float:
    return float(np.mean(np.abs(values).astype(float) ** 2))


def _outer_runs(measured: np.ndarray, trajectory: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outer half of the unbroken runs: their samples, (runs, length, coils), and points, (runs, length, 2)."""
    length = int(np.clip(mask.shape[1] // FEWEST_RUNS, 1, RUN))
    places = np.arange(mask.size).reshape(mask.shape)[:, : mask.shape[1] // length * length].reshape(-1, length)
    places, points = places[mask.ravel()[places].all(1)], trajectory.reshape(-1, 2)
    places = places[np.argsort(radii(points[places]).min(1), kind="stable")][len(places) // 2 :]
    places = places[:: len(places) // MOST_RUNS + 1]
    return np.moveaxis(measured.reshape(len(measured), -1)[:, places], 0, -1), points[places].astype(float)
