"""The noise of an image from its flattest patches, which needs no stop band in the kernel.

Patches are ranked by their energy in the strong principal components, and the noise is read from the weakest ones. For
white noise the two are independent, so choosing flat patches does not choose quiet noise.
"""

from itertools import compress

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter

SIDE = 7
QUIET, MIDDLE, LOUD = slice(0, 8), slice(8, 16), slice(16, None)  # of the principal components, weakest first
BAND = 16  # rows
FLAT_SHARE, BUSY_SHARE = 0.1, 0.2
WIDER_SHARE, WIDER_RISE, WIDER_WHITE_UP_TO = 0.4, 1.4, 1.1  # that many count, if their variance and colour stay so low
FEWEST_PATCHES, MOST_PATCHES = 200, 40_000
BRIGHTNESS_EDGES = (0.04, 0.1, 0.2, 0.4, 0.7)  # shares of the range, between the classes of patches
CLASS_FLAT_SHARE, FEWEST_IN_CLASS = 0.3, 100
SCATTER = 3.0  # a variance from n overlapping patches is good to about SCATTER / sqrt(n)
WHITE_UP_TO = 1.25  # the middle components' energy over the quiet ones'; detail gives more
BEYOND_EVIDENCE = 3.0  # times the highest variance that was seen
BLURRED_FROM = 2.3  # as `WHITE_UP_TO`, for noise that compression has coloured
BRIGHT_FROM = 0.8  # the rank correlation of a patch's brightness and its energy
POINTS_FROM = 9  # kurtosis
EDGES_FROM, FLAT_EDGES_FROM = 0.46, 0.33  # `_coupling`, in a whole class and in the flattest patches
CUT_SHARE = 0.02  # of the values
UNEVEN_FROM = 2.0  # a class's variance over the darkest's


class Patches:
    def __init__(self, image: np.ndarray, exact: np.ndarray) -> None:
        """Only patches whose values are all `exact` count."""
        image, exact = np.atleast_3d(image).astype(float), np.atleast_3d(exact)
        self.image = image
        self.cut_share = float(np.mean(exact & (image == image.min())))  # of the values, which lie at black
        places = np.argwhere(sliding_window_view(exact, (SIDE, SIDE), (0, 1)).all((3, 4)))
        places = places[:: len(places) // MOST_PATCHES + 1]
        patches = sliding_window_view(image, (SIDE, SIDE), (0, 1))[tuple(places.T)].reshape(-1, SIDE**2)
        brightness = patches.mean(1)
        patches -= brightness[:, None]
        # Components fit the noise of the patches that they come from, so each band of rows takes the other bands'.
        energy, is_odd = np.zeros((len(patches), SIDE**2 - 1)), places[:, 0] // BAND % 2 == 1
        for own in (is_odd, ~is_odd):
            others = patches[~own] if np.count_nonzero(~own) >= FEWEST_PATCHES else patches
            energy[own] = (patches[own] @ _components(others)) ** 2
        flattest_first = np.argsort(energy[:, LOUD].sum(1))
        self.brightness = brightness[flattest_first]
        self.noise, self.middle = (energy[flattest_first, part].mean(1) for part in (QUIET, MIDDLE))

    def flattest(self) -> tuple[float, float] | None:
        """The quiet components' variance in the flattest patches, and the factor by which the middle ones exceed it.

        That factor is near 1 if the variance is white noise, and higher if detail hides the noise even there.
        """
        if len(self.noise) < FEWEST_PATCHES:
            return None
        flat, wider = (self._flat_share(share) for share in (FLAT_SHARE, WIDER_SHARE))
        # Clipped or compressed noise is uneven, so the very flattest patches hold too little of it.
        is_noise_too = wider[0] < WIDER_RISE * flat[0] and wider[1] < WIDER_WHITE_UP_TO
        return wider if is_noise_too else flat

    def flattest_have_edges(self) -> bool:
        return self._coupling(np.arange(self._count(FLAT_SHARE))) > FLAT_EDGES_FROM

    def busiest(self) -> tuple[float, float]:
        """As `flattest`, at the other end."""
        return self._quiet_and_excess(np.s_[-int(BUSY_SHARE * len(self.noise)) :])

    def busiest_are_noisy(self) -> bool:
        """Whether they are bright, as for photons; too white for blurred detail; and too even for points of light."""
        if len(self.noise) < FEWEST_PATCHES or self.busiest()[1] > BLURRED_FROM:
            return False
        if _rank_correlation(self.brightness, np.arange(len(self.noise))) < BRIGHT_FROM:
            return False
        return not self.has_points()

    def has_points(self) -> bool:
        """Whether the image's finest part, where that is strong, lies on single pixels."""
        squares = np.diff(np.diff(self.image, 2, 0), 2, 1) ** 2
        power, fourth = (uniform_filter(each, SIDE + 2, axes=(0, 1)) for each in (squares, squares**2))
        busy = power > np.quantile(power, 1 - BUSY_SHARE)
        return bool(busy.any() and np.median(fourth[busy] / power[busy] ** 2) > POINTS_FROM)

    def _flat_share(self, share: float) -> tuple[float, float]:
        return self._quiet_and_excess(np.s_[: self._count(share)])

    def _count(self, share: float) -> int:
        return max(int(share * len(self.noise)), FEWEST_PATCHES // 2)

    def _quiet_and_excess(self, patches: slice) -> tuple[float, float]:
        quiet, middle = float(self.noise[patches].mean()), float(self.middle[patches].mean())
        return quiet, middle / quiet if quiet > 0 else 1.0

    def variance_line(self) -> tuple[float, float, float, float] | None:
        """(black, v, a, most) if the variance is v + a (brightness - black), as for photons; None if it is even.

        Detail also raises a class's variance. So only classes whose spectrum is white are evidence, and the line is
        no steeper than any class allows, and is not followed far past the evidence.
        """
        if len(self.noise) < FEWEST_PATCHES:
            return None
        low, high = np.quantile(self.brightness, [0.02, 0.998])
        classes = np.digitize(self.brightness, low + (high - low) * np.array(BRIGHTNESS_EDGES))
        members = [np.flatnonzero(classes == each) for each in np.flatnonzero(np.bincount(classes) >= FEWEST_IN_CLASS)]
        flat = [each[: int(CLASS_FLAT_SHARE * len(each))] for each in members]
        levels, variances, middles = (
            np.array([values[each].mean() for each in flat]) for values in (self.brightness, self.noise, self.middle)
        )
        if len(flat) < 3 or not variances[0] > 0:
            return None
        black, floor, scatter = levels[0], variances[0], SCATTER / np.sqrt([len(each) for each in flat])
        is_evidence = (middles < WHITE_UP_TO * variances) & (variances * (1 - scatter) > UNEVEN_FROM * floor)
        if not is_evidence.any() or np.mean([*map(self._coupling, compress(members, is_evidence))]) > EDGES_FROM:
            return None
        allowed = np.min((variances * (1 + scatter) - floor)[1:] / (levels[1:] - black))
        slope = min(allowed, np.median((variances[is_evidence] - floor) / (levels[is_evidence] - black)))
        is_uneven = floor + slope * (levels[-1] - black) > UNEVEN_FROM * floor
        # Noise that was cut off at black rises with brightness too, but only until it is whole.
        most = variances[is_evidence].max() * (1 if self.cut_share > CUT_SHARE else BEYOND_EVIDENCE)
        return (float(black), float(floor), float(slope), float(most)) if is_uneven else None

    def _coupling(self, patches: np.ndarray) -> float:
        """The rank correlation of the quiet and the middle components, which an edge raises together."""
        return _rank_correlation(self.noise[patches], self.middle[patches])


def _rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first.argsort().argsort(), second.argsort().argsort())[0, 1])


def _components(patches: np.ndarray) -> np.ndarray:
    """Weakest first, and without the constant, which is made the strongest so that it can be dropped."""
    return np.linalg.eigh(patches.T @ patches + (np.vdot(patches, patches) or 1) / SIDE**2).eigenvectors[:, :-1]
