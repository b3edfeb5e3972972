"""The error that JPEG compression left in a picture, read from its pixels, whatever file they are in now.

On the encoder's grid of 8x8 blocks each DCT coefficient is a multiple of its frequency's step. Blocks off that grid are
like the ones that the encoder was given, so rounding them to the same steps shows how much was lost.
"""

import io
import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from scipy.fft import dct, dctn
from scipy.special import ndtr

BLOCK = 8
LUMA = np.array([0.299, 0.587, 0.114])
STEPS = np.arange(3, 121)  # in grey levels; finer ones drown in the rounding of the pixels
ROUNDING = 0.8  # grey levels by which that rounding may move a coefficient
ON_STEP = 0.75  # the share of the coefficients that must lie on a step; clipping moves some
FEWEST_COEFFICIENTS, MOST_COEFFICIENTS = 4, 200
FEWEST_LEVELS, FEWEST_BLOCKS = 6, 16
LEVEL_SLACK, ON_LEVEL = 0.11, 0.9  # of a level; and the share of the gaps that must be multiples of it
COARSEST, COARSE_HARM = [0, 1, 7, 8, 15], 0.8  # the lowest frequencies, and how much their error alone counts
# Grey levels within which a quarter of the coefficients lie of their steps; and the same if every block is clipped.
UNDISTURBED, CLIPPING_DISTURBS = 0.25, 1.0
QUALITIES = range(20, 97)
CERTAIN_FROM = 5.5  # standard deviations; pictures that were never compressed stayed under 4.5
BANDS = np.digitize(np.add.outer(range(BLOCK), range(BLOCK)).ravel()[1:], [3, 5, 8])  # of frequencies, lowest first
FLAT_SHARE = 0.3  # of the blocks
DEVIATIONS = np.geomspace(0.3, 40, 60)  # in grey levels
LIKELY = 2  # the fall in log likelihood within which a deviation is possible
WHITE_UP_TO, KNOWN_FROM = 1.25, 0.6  # one band's deviation over another's; and the least possible over the most


class Compression(NamedTuple):
    error: float = 0.0  # root-mean-square
    where_busy: float = 0.0  # nearer to that of the blocks with detail, since flat ones have no error
    is_certain: bool = False  # whether the grid stands out. A smooth picture that was only rounded has an error too.
    earlier_noise: float = 0.0  # the deviation of white noise that the encoder was given, if that shows


def grey_level(image: np.ndarray) -> float:
    """The step between the values of a picture that has, or had, 8 bits; 0 for any other."""
    values = np.unique(image)
    if len(values) < 2:
        return 0.0
    gaps = np.diff(values)
    level = float(np.median(gaps))
    if len(values) < FEWEST_LEVELS and not is_of_8_bits(level):
        return 0.0
    if values[-1] - values[0] >= 256 * level:
        return 0.0
    # A blurred drawing also has few values, but they are not evenly spaced.
    return next((each for each in (level, 1 / 255) if _are_multiples(gaps, each)), 0.0)


def _are_multiples(gaps: np.ndarray, level: float) -> bool:
    return bool(np.mean(np.abs(gaps / level - np.round(gaps / level).clip(1)) < LEVEL_SLACK) > ON_LEVEL)


def is_of_8_bits(level: float) -> bool:
    return math.isclose(level, 1 / 255, rel_tol=1e-3)


def compression_error(image: np.ndarray, exact: np.ndarray) -> Compression:
    """Over the blocks that are all `exact`; 0 if the picture shows no compression."""
    if min(image.shape[:2]) < 4 * BLOCK or not (level := grey_level(image)):
        return Compression()
    grey = (image @ LUMA if image.ndim == 3 else image.astype(float)) / level
    exact = np.logical_and.reduce(np.atleast_3d(exact), -1)
    within_range = np.logical_and.reduce(np.atleast_3d((image > image.min()) & (image < image.max())), -1)
    # Fine detail hides the grid from the quick search for it, and an uncropped picture has it at its corner.
    corners = dict.fromkeys([(_grid_offset(grey.T), _grid_offset(grey)), (0, 0)])
    found = (_on_grid(grey, level, exact, within_range, *corner) for corner in corners)
    first = next(found)
    return first if first.is_certain else next((each for each in found if each.is_certain), first)


def _on_grid(
    grey: np.ndarray, level: float, exact: np.ndarray, within_range: np.ndarray, top: int, left: int
) -> Compression:
    blocks = sliding_window_view(grey, (BLOCK, BLOCK))

    def coefficients(down: int, across: int, usable: np.ndarray) -> np.ndarray:
        grid = np.s_[(top + down) % BLOCK :: BLOCK, (left + across) % BLOCK :: BLOCK]
        is_whole = sliding_window_view(usable, (BLOCK, BLOCK))[grid].all((2, 3))
        return dctn(blocks[grid][is_whole], axes=(1, 2), norm="ortho").reshape(-1, BLOCK**2)[:, 1:]

    rounded, unseen = coefficients(0, 0, exact), coefficients(3, 5, exact)
    if min(len(rounded), len(unseen)) < FEWEST_BLOCKS:
        return Compression()
    # Clipping moves a block's coefficients off their steps, so such blocks count only where no others tell.
    unclipped = coefficients(0, 0, exact & within_range)
    steps = np.array(
        [_step(clean) or _step(every) or STEPS[-1] for clean, every in zip(unclipped.T, rounded.T, strict=True)]
    )
    table, evidence = _usual_table(rounded, unseen)
    # Noise or an edit since then blurs the steps. That compression is part of the picture, and not of its noise.
    allowed = np.interp(len(unclipped) / len(rounded), (0, 1), (CLIPPING_DISTURBS, UNDISTURBED))
    came_last = np.quantile(np.abs(rounded - table * np.round(rounded / table)), 0.25) < allowed
    if has_usual_table := came_last and evidence > CERTAIN_FROM:
        steps = np.where(np.isin(steps, (1, STEPS[-1])), table, steps)
    is_certain = bool(came_last and max(evidence, _excess_of_zeros(rounded, unseen)) > CERTAIN_FROM)
    squares = (unseen - steps * np.round(unseen / steps)) ** 2
    errors = squares.mean(1)
    if not errors.any():
        return Compression()
    mean, weighted = float(errors.mean()), float(np.average(errors, weights=errors))
    coarse = COARSE_HARM * float(squares[:, COARSEST].mean()) ** 0.5 * is_certain  # all that a faint picture has
    earlier = _earlier_noise(rounded, table) if has_usual_table else 0.0
    return Compression(level * mean**0.5, level * max((mean * weighted) ** 0.25, coarse), is_certain, level * earlier)


def _earlier_noise(rounded: np.ndarray, table: np.ndarray) -> float:
    """From how many coefficients of flat blocks outlived the rounding, if all bands tell of one deviation.

    Rounding erases noise at high frequencies, where it is usually read, and keeps it at the picture's own.
    """
    flattest = np.argsort(np.sum(rounded[:, BANDS == 0] ** 2, 1))[: max(int(FLAT_SHARE * len(rounded)), FEWEST_BLOCKS)]
    some = flattest[:: len(flattest) // MOST_COEFFICIENTS + 1]
    multiples, steps = np.abs(np.round(rounded[some] / table)), table / DEVIATIONS[:, None, None]
    chances = 2 * (ndtr(-(multiples - 0.5).clip(0) * steps) - ndtr(-(multiples + 0.5) * steps))
    logs = np.log(chances.clip(1e-4)).sum(1)  # a stray edge must not decide
    likelihoods = (logs[:, band == BANDS].sum(1) for band in (1, 2, 3))
    ranges = [DEVIATIONS[each > each.max() - LIKELY][[0, -1]] for each in likelihoods]
    known = [float(least * most) ** 0.5 for least, most in ranges if least > KNOWN_FROM * most]
    is_white = len(known) > 1 and ranges[0][0] < WHITE_UP_TO * min(most for _, most in ranges)
    return min(known) if is_white else 0.0


def _usual_table(rounded: np.ndarray, unseen: np.ndarray) -> tuple[np.ndarray, float]:
    """The steps of libjpeg's that fit best, and by how many deviations better on the grid than off it.

    All frequencies vote together, so this finds steps that are too fine, or too disturbed by clipping, for `_step`.
    """

    def votes(coefficients: np.ndarray, table: np.ndarray) -> np.ndarray:
        some = coefficients[:: len(coefficients) // MOST_COEFFICIENTS + 1]
        return np.cos(2 * np.pi * (some / table)[(np.abs(some) > 0.75 * table) & (table > 1)])

    def evidence(table: np.ndarray) -> float:
        on, off = votes(rounded, table), votes(unseen, table)
        return float(on.sum() - off.sum()) / ((len(on) + len(off)) / 2 + 1) ** 0.5

    best = max(map(_table_of, QUALITIES), key=evidence)
    return best, evidence(best)


@cache
def _table_of(quality: int) -> np.ndarray:
    Image.new("L", (BLOCK, BLOCK)).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.array(JpegImageFile(io.BytesIO(file.getvalue())).quantization[0][1:])


def _excess_of_zeros(rounded: np.ndarray, unseen: np.ndarray) -> float:
    """By how many standard errors more coefficients vanish on the grid than off it, whatever the steps."""
    on, off = (np.mean(np.abs(each) < ROUNDING, 1) for each in (rounded, unseen))
    return float((on.mean() - off.mean()) / (on.var() / len(on) + off.var() / len(off) + 1e-12) ** 0.5)


def _grid_offset(grey: np.ndarray) -> int:
    """The column at which blocks begin: there the fewest coefficients are other than zero."""
    sizes = np.log1p(np.abs(dct(sliding_window_view(grey, BLOCK, 1), norm="ortho")[..., BLOCK // 2 :])).mean((0, 2))
    return int(np.argmin([sizes[offset::BLOCK].mean() for offset in range(BLOCK)]))


def _step(coefficients: np.ndarray) -> float:
    """The largest of which they are all multiples. 0 if too few are left to tell."""
    kept = np.abs(coefficients[np.abs(coefficients) > 2 * ROUNDING])[:MOST_COEFFICIENTS, None]
    if len(kept) < FEWEST_COEFFICIENTS:
        return 0.0
    off_step = np.abs(kept - STEPS * np.round(kept / STEPS))
    fits = np.mean(off_step < np.minimum(ROUNDING, STEPS / 6), 0) >= ON_STEP
    return float(STEPS[fits].max(initial=1))
