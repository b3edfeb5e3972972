"""Large images: the part on which to tune, and the overlapping tiles in which to restore the whole."""

import math
from collections.abc import Callable, Generator
from itertools import pairwise, product
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.problem import BlurProblem, Problem, Region

REGION_SIDE = 256
TILE_SIDE = 512
CELLS = 8  # a region is placed to within this fraction of its side
Report = TypeVar("Report")


def choose_region(problem: Problem, wanted: Region | None = None) -> Region | None:
    """Where to tune: `wanted`, moved and grown to fit, or else the part richest in edges. None is the whole."""
    if not isinstance(problem, BlurProblem):
        return None
    reach = max(problem.kernel.shape)
    if wanted is not None:
        height, width = (
            min(max(size, 2 * reach, 32), side) for size, side in zip(wanted[2:], problem.shape, strict=True)
        )
        top, left = (
            min(max(wanted.top, 0), problem.shape[0] - height),
            min(max(wanted.left, 0), problem.shape[1] - width),
        )
        return None if (height, width) == problem.shape else Region(top, left, height, width)
    height, width = (min(max(REGION_SIDE, 3 * reach), side) for side in problem.shape)
    # A part has real borders, whose data step costs more than a periodic one.
    if math.prod(problem.shape) <= (4 if problem.borders == "periodic" else 2.25) * height * width:
        return None
    return _richest(problem, height, width)


def _richest(problem: BlurProblem, height: int, width: int) -> Region:
    tall, wide = height // CELLS, width // CELLS
    rows, columns = problem.shape[0] // tall, problem.shape[1] // wide
    detail = np.empty((rows, columns))
    for row in range(rows):
        cells, exact = (
            each[row * tall : (row + 1) * tall, : columns * wide].reshape(tall, columns, wide, -1).swapaxes(0, 1)
            for each in (problem.measured, problem.exact)
        )
        # The square root favours edges everywhere over a few strong ones; clipped and missing values say little.
        detail[row] = np.sqrt(cells.std((1, 2)).mean(-1)) * (exact.mean((1, 2, 3)) > 0.99)
    totals = sliding_window_view(detail, (CELLS, CELLS)).sum((2, 3))
    row, column = map(int, np.unravel_index(totals.argmax(), totals.shape))
    return Region(
        min(row * tall, problem.shape[0] - height), min(column * wide, problem.shape[1] - width), height, width
    )


def in_tiles(
    problem: Problem, restore: Callable[[Problem, float, float], Generator[Report, None, np.ndarray]]
) -> Generator[Report, None, np.ndarray]:
    """Blend `restore(tile, start, end)` over the image; start and end are the tile's part of the work, in 0 to 1."""
    if not isinstance(problem, BlurProblem):
        return (yield from restore(problem, 0, 1))
    margin = 24 + max(problem.kernel.shape) * 3 // 4
    core = max(TILE_SIDE, 4 * margin)
    if max(problem.shape) <= core + 2 * margin:
        return (yield from restore(problem, 0, 1))
    whole = np.zeros(problem.measured.shape, np.float32)
    tiles = list(product(*(_strips(side, core, margin, problem.borders == "periodic") for side in problem.shape)))
    for index, ((rows, row_weights), (columns, column_weights)) in enumerate(tiles):
        tile = problem.part(np.ix_(rows, columns))
        image = yield from restore(tile, index / len(tiles), (index + 1) / len(tiles))
        weights = np.outer(row_weights, column_weights)
        used = np.ix_(row_weights > 0, column_weights > 0)
        whole[np.ix_(rows[row_weights > 0], columns[column_weights > 0])] += (image.T * weights.T).T[used]
    return whole


def _strips(side: int, core: int, margin: int, wraps: bool) -> list[tuple[np.ndarray, np.ndarray]]:
    """Along one axis: each tile's pixels, and weights that fade between neighbours and sum to 1 everywhere."""
    strips = []
    for start, end in pairwise(np.linspace(0, side, math.ceil(side / core) + 1).round().astype(int)):
        pixels = np.arange(start - margin, end + margin)
        inside = (pixels >= 0) & (pixels < side)
        rising = (0.5 + (pixels + 0.5 - start) / margin).clip(0, 1) if start > 0 else 1
        falling = (0.5 + (end - pixels - 0.5) / margin).clip(0, 1) if end < side else 1
        weights = inside * np.float32(1) * rising * falling
        strips.append((pixels % side, weights) if wraps else (pixels[inside], weights[inside]))
    return strips
