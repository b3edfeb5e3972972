"""Spikes: single samples that a spark has thrown far above their neighbours, and that stripe the whole image."""

import numpy as np

from engine.operators.bands import bands

STANDS_OUT = 4  # times its neighbours' level, which for noise alone is about 7 times the root mean square
NEIGHBOURS = 32  # the fewest samples around a peak that it is compared with
ALONG_A_LINE = 4  # samples to either side
SUSPECTS = 256  # the most peaks that are looked at closely
WINDOW = 9  # samples a side, in which suspects are looked for
ECHO_REACH = 2  # samples around the echo, which is a lone peak by nature
MIRRORED = 1 / 3  # of a peak's height, at the opposite frequency

Place = tuple[int, int]


def find_spikes(size: np.ndarray, acquired: np.ndarray) -> np.ndarray:
    """Where they are, given k-space's magnitude.

    Peaks of the object differ from spikes in three ways. A straight edge makes a ridge, so its samples have equals
    nearby. Stripes that end with the object make a peak with shoulders. And stripes of any extent make a second peak
    at the opposite frequency.
    """
    size = size / size.max()
    echo = _echo(size, _lone_peaks(size, acquired))
    # Spectra fall about as 1 / frequency. With that taken out, the echo's foot does not hide a spike beside it.
    rows, columns = (np.arange(side, dtype=np.float32) - at for side, at in zip(size.shape, echo, strict=True))
    size = size * np.hypot(np.hypot(rows[:, None], columns), 1)
    peaks = _lone_peaks(size, acquired)
    centres = np.array([echo, np.array(size.shape) // 2])
    peaks = [place for place in peaks if np.abs(centres - place).max(axis=1).min() > ECHO_REACH]
    mirrors = {place: tuple((2 * echo - place) % size.shape) for place in peaks}
    paired = {place for place in peaks if size[_around(mirrors[place], 1)].max() > MIRRORED * size[place]}
    spikes = np.zeros(size.shape, bool)
    for place in set(peaks) - paired:
        # In an object known to be periodic, a peak whose opposite was not sampled has the benefit of the doubt.
        spikes[place] = acquired[mirrors[place]] or not paired
    return spikes


def _lone_peaks(size: np.ndarray, acquired: np.ndarray) -> list[Place]:
    return [place for place in _suspects(size, acquired) if size[place] > STANDS_OUT * _level(size, acquired, place)]


def _suspects(size: np.ndarray, acquired: np.ndarray) -> list[Place]:
    """The samples that stand highest over the mean of those around them."""
    height = np.empty(size.shape, np.float32)
    for band in bands(size.shape, 8 * WINDOW):
        sums, counts = _sums_around(size, band), _sums_around(acquired, band)
        height[band] = size[band] * np.maximum(counts, 1) / np.maximum(sums, 1e-9)
    places = np.flatnonzero(height > STANDS_OUT)
    highest = places[np.argsort(-height.flat[places])[:SUSPECTS]]
    return [divmod(int(place), size.shape[1]) for place in highest]


def _sums_around(values: np.ndarray, band: slice) -> np.ndarray:
    """Over each sample's window, without the sample."""
    from scipy.ndimage import uniform_filter

    above = min(band.start, WINDOW // 2)
    means = uniform_filter(values[band.start - above : band.stop + WINDOW // 2], WINDOW, np.float64, mode="constant")
    return WINDOW**2 * means[above : above + band.stop - band.start] - values[band]


def _level(size: np.ndarray, acquired: np.ndarray, place: Place) -> float:
    """How high the object's spectrum could be here, judged by the other samples. One of them may be a spike too."""
    reach = 3
    while acquired[_around(place, reach)].sum() <= NEIGHBOURS and reach < max(size.shape):
        reach += 1 + reach // 4
    levels = [_ranked(size[_around(place, reach)], 3)]
    row, column = place
    for line, sampled, at in ((size[row], acquired[row], column), (size[:, column], acquired[:, column], row)):
        before, after = line[:at][sampled[:at]], line[at + 1 :][sampled[at + 1 :]]
        levels.append(_ranked(np.concatenate([before[-ALONG_A_LINE:], after[:ALONG_A_LINE]]), 1))
        if 0 < at < len(line) - 1:
            levels.append(1.5 * min(line[at - 1], line[at + 1]))  # shoulders
    return max(levels)


def _ranked(values: np.ndarray, rank: int) -> float:
    """The value that has `rank` larger ones, or else the least."""
    return float(np.sort(values, axis=None)[-min(rank + 1, values.size)]) if values.size else 0.0


def _echo(size: np.ndarray, peaks: list[Place]) -> np.ndarray:
    """A spike can be higher than the echo, but only the echo has a high foot."""
    foot = size.copy()
    for place in peaks:
        foot[place] = 0
    highest = np.unravel_index(foot.argmax(), size.shape)
    window = _around(highest, ECHO_REACH)
    return np.add([span.start for span in window], np.unravel_index(size[window].argmax(), size[window].shape))


def _around(place: tuple[int | np.integer, ...], reach: int) -> tuple[slice, ...]:
    return tuple(slice(max(int(at) - reach, 0), int(at) + reach + 1) for at in place)
