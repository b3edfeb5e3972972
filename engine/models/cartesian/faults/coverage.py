"""Which positions of k-space hold a measurement, and whether they make a whole scan."""

import numpy as np

from engine.models.cartesian.coils import root_sum_of_squares
from engine.operators.fourier import to_image

LARGEST_ROUND_OFF = 1e-4  # of the peak
GAP = 3  # octaves that lie empty between round-off and measurements
STRAYS = 2e-3  # the share of the smaller group that may lie in the gap all the same
SMALLEST_GROUP = 0.01  # of all positions, on either side of the gap
EMPTY_LINES = 0.1  # of an image's rows, and of its columns: with more, nothing has aliased in either direction
EMPTY = 1e-6  # of an image's peak
LOPSIDED = 0.05  # of a scan's extent: how much further it may reach on one side of the centre than on the other


def round_off(kspace: np.ndarray) -> np.ndarray:
    """Where a transform there and back has left tiny values in place of zeros.

    Noise and spectra fill every octave of magnitude down to their least values; round-off lies below a gap.
    """
    size = root_sum_of_squares(kspace)
    tiny = (size > 0) & (size < _gap(size))
    if not tiny.any():
        return tiny
    # The spectrum of a noise-free box has zeros of its own. They are data: with them, nothing aliases into the ground.
    image = root_sum_of_squares(to_image(kspace))
    is_phantom = all(np.mean(image.max(axis) < EMPTY * image.max()) > EMPTY_LINES for axis in (0, 1))
    return np.zeros_like(tiny) if is_phantom else tiny


def acquired_positions(filled: np.ndarray) -> np.ndarray:
    """Those that are `filled`; but a stray zero on otherwise whole lines is a measurement."""
    lines = np.outer(filled.any(axis=1), filled.any(axis=0))
    return lines if filled.sum() >= 0.999 * lines.sum() else filled


def is_fully_sampled(acquired: np.ndarray) -> bool:
    """Padding on both sides does not count against it, and nor do the corners that an elliptical scan leaves out."""
    return _is_dense(acquired) and not _is_lopsided(acquired)


def is_partial_fourier(acquired: np.ndarray) -> bool:
    """Nothing is skipped, but one side stops short."""
    return _is_dense(acquired) and _is_lopsided(acquired)


def _gap(size: np.ndarray) -> float:
    """A level in the middle of the gap; 0 if there is none."""
    exponents = np.frexp(size[size > 0] / size.max())[1]
    counts = np.bincount(1 - exponents)  # by octave, from the peak down
    above, total = np.cumsum(counts), counts.sum()
    fewest, level = np.inf, 0.0
    for octave in range(int(-np.log2(LARGEST_ROUND_OFF)), len(counts) - GAP):
        strays = above[octave + GAP] - above[octave]
        smaller = min(above[octave], total - above[octave + GAP])
        if smaller >= SMALLEST_GROUP * size.size and strays <= STRAYS * smaller and strays < fewest:
            fewest, level = strays, float(size.max()) * 2 ** -(octave + GAP / 2)
    return level


def _extent(acquired: np.ndarray) -> tuple[slice, ...]:
    lines = (np.flatnonzero(acquired.any(axis=other)) for other in (1, 0))
    return tuple(slice(places[0], places[-1] + 1) for places in lines)


def _is_dense(acquired: np.ndarray) -> bool:
    inside = acquired[_extent(acquired)]
    if 4 * inside.size <= acquired.size or 2 * np.count_nonzero(inside) < inside.size:
        return False
    rows, columns = (np.linspace(-1, 1, side) for side in inside.shape)
    return bool(inside[np.hypot(rows[:, None], columns) < 0.95].mean() > 0.99)


def _is_lopsided(acquired: np.ndarray) -> bool:
    return any(
        abs(span.start - (side - span.stop)) > max(2, LOPSIDED * (span.stop - span.start))
        for span, side in zip(_extent(acquired), acquired.shape, strict=True)
    )
