"""Where the echo lies. Off the centre of k-space it winds the image's phase, which a denoiser takes for stripes."""

from collections.abc import Iterable

import numpy as np

from engine.operators.fourier import to_image, to_kspace

REACH = 4  # samples around the peak that count towards the echo's place
FRACTIONS = np.arange(-6, 7) / 10  # of a sample
CLEARLY_STRONGER = 2  # the energy at the echo over that at the centre


def echo_offset(size: np.ndarray) -> tuple[int, int]:
    """How many rows and columns the echo lies past the centre, given k-space's magnitude; (0, 0) if it hardly does.

    The centroid of the energy is the image's mean phase slope (Ahn and Cho 1987).
    """
    peak = np.array(np.unravel_index(size.argmax(), size.shape))
    middle = np.array(size.shape) // 2
    energy = _energy_around(size, peak, REACH)
    steps = np.arange(-REACH, REACH + 1)
    echo = peak + np.rint([steps @ energy.sum(axis=other) / energy.sum() for other in (1, 0)]).astype(int)
    rows, columns = map(int, echo - middle)
    # One sample away, only the two samples themselves tell them apart; and the centre's must have been measured.
    is_adjacent = max(abs(rows), abs(columns)) <= 1
    at_echo, at_middle = (_energy_around(size, place, 0 if is_adjacent else 1).sum() for place in (echo, middle))
    is_off = at_echo > CLEARLY_STRONGER * at_middle and (at_middle > 0 or not is_adjacent)
    return (rows, columns) if is_off else (0, 0)


def finely_centred(kspace: np.ndarray, acquired: np.ndarray) -> np.ndarray:
    """One coil's k-space, moved by the last fraction of a sample along each axis whose lines are whole."""
    for axis, side in enumerate(acquired.shape):
        if (acquired.any(axis=axis) != acquired.all(axis=axis)).any():
            continue
        # Between its samples, the line through the centre is the transform of its image under a phase ramp.
        line = to_image(np.take(kspace[0], acquired.shape[1 - axis] // 2, 1 - axis), (0,))
        ramps = np.exp(-2j * np.pi * np.outer(FRACTIONS, np.arange(side) - side // 2) / side).astype(np.complex64)
        best = np.abs(ramps @ line).argmax()
        if FRACTIONS[best]:
            kspace = to_kspace(to_image(kspace, (1 + axis,)) * np.expand_dims(ramps[best], 1 - axis), (1 + axis,))
    return kspace


def with_real_echo(kspace: np.ndarray) -> np.ndarray:
    """Centred k-space, turned so that its image's mean is positive. The real part then holds most of the image."""
    mean = kspace[0, kspace.shape[1] // 2, kspace.shape[2] // 2]
    return kspace * (abs(mean) / mean) if mean else kspace


def phase_ramp(shape: tuple[int, ...], offset: Iterable[float]) -> np.ndarray:
    """The factor on an image that moves its k-space by `offset`; on k-space it moves the image the other way."""
    rows, columns = ((np.arange(side) - side // 2) * step / side for side, step in zip(shape, offset, strict=True))
    return np.exp(2j * np.pi * np.add.outer(rows, columns)).astype(np.complex64)


def _energy_around(size: np.ndarray, place: np.ndarray, reach: int) -> np.ndarray:
    spans = (np.arange(at - reach, at + reach + 1) % side for at, side in zip(place, size.shape, strict=True))
    return (size[np.ix_(*spans)] / size.max()) ** 2
