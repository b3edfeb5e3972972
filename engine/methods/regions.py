"""Large images: the part on which to tune, and the overlapping tiles in which to restore the whole."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.methods.steps import within
from engine.models.protocol import ForwardModel
from engine.problem import Region
from engine.records import Tile, Update

REGION_SIDE = 256
TILE_SIDE = 512
WHOLE_UP_TO, WHOLE_UP_TO_PERIODIC = 2.25, 4  # regions' worth of pixels
TRUSTED_SHARE = 0.99  # of the pixels of a cell that counts
MARGIN = 24  # pixels around a tile, besides most of the model's reach
CELLS = 8  # a region is placed to within this fraction of its side
APART = 6  # cells

Focus = Callable[[], tuple[float, float]]  # the row and the column that someone is looking at just now


class _Strip(NamedTuple):
    """A tile along one axis."""

    pixels: np.ndarray
    weights: np.ndarray  # they fade between neighbours, and sum to 1 everywhere
    own: np.ndarray  # which of the pixels lie nearer to this tile than to a neighbour


def choose_region(model: ForwardModel, wanted: Region | None = None) -> Region | None:
    """Where to tune: `wanted`, moved and grown to fit, or else the part richest in edges. None is the whole."""
    if model.tiling is None:
        return None
    (reach, wraps), problem = model.tiling, model.problem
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
    if math.prod(problem.shape) <= (WHOLE_UP_TO_PERIODIC if wraps else WHOLE_UP_TO) * height * width:
        return None
    return next(richest_regions(model, height, width))


def richest_regions(model: ForwardModel, height: int, width: int) -> Iterator[Region]:
    """Those of this size with the most edges, the richest first. No two overlap by more than a quarter."""
    problem, tall, wide = model.problem, height // CELLS, width // CELLS
    rows, columns = problem.shape[0] // tall, problem.shape[1] // wide
    image, untrusted = model.first_image(), model.untrusted_pixels()

    def cells(array: np.ndarray, row: int) -> np.ndarray:
        return array[row * tall : (row + 1) * tall, : columns * wide].reshape(tall, columns, wide, -1).swapaxes(0, 1)

    detail = np.empty((rows, columns))
    for row in range(rows):
        # The square root favours edges everywhere over a few strong ones.
        detail[row] = np.sqrt(cells(image, row).std((1, 2)).mean(-1))
        if untrusted is not None:
            detail[row] *= 1 - cells(untrusted, row).mean((1, 2, 3)) > TRUSTED_SHARE
    totals = sliding_window_view(detail, (CELLS, CELLS)).sum((2, 3))
    while totals.max() >= 0:
        row, column = map(int, np.unravel_index(totals.argmax(), totals.shape))
        top, left = min(row * tall, problem.shape[0] - height), min(column * wide, problem.shape[1] - width)
        yield Region(top, left, height, width)
        totals[max(row - APART + 1, 0) : row + APART, max(column - APART + 1, 0) : column + APART] = -1


def in_tiles(
    model: ForwardModel,
    restore: Callable[[ForwardModel], Generator[Update, None, np.ndarray]],
    focus: Focus | None = None,
) -> Generator[Update, None, np.ndarray]:
    """Blend `restore(tile)` over the image, and send each as it is finished. The one nearest to `focus` goes next."""
    if model.tiling is None:
        return (yield from restore(model))
    (reach, wraps), problem = model.tiling, model.problem
    margin = MARGIN + reach * 3 // 4
    core = max(TILE_SIDE, 4 * margin)
    if max(problem.shape) <= core + 2 * margin:
        return (yield from restore(model))
    whole = np.zeros(problem.image_shape, np.complex64 if model.gives_complex else np.float32)
    strips = product(*(_strips(side, core, margin, wraps) for side in problem.shape))
    waiting = {_own_region(*pair): pair for pair in strips}
    for start, end in pairwise(np.linspace(0, 1, len(waiting) + 1).tolist()):
        region = _nearest(waiting, focus()) if focus else next(iter(waiting))
        (rows, row_weights, own_rows), (columns, column_weights, own_columns) = waiting.pop(region)
        image = yield from within(restore(model.part(rows, columns)), start, end)
        weights = np.outer(row_weights, column_weights)
        used = np.ix_(row_weights > 0, column_weights > 0)
        whole[np.ix_(rows[row_weights > 0], columns[column_weights > 0])] += (image.T * weights.T).T[used]
        yield Update("Reconstructing", end, tile=Tile(image[np.ix_(own_rows, own_columns)], region))
    return whole


def _own_region(down: _Strip, across: _Strip) -> Region:
    rows, columns = down.pixels[down.own], across.pixels[across.own]
    return Region(int(rows[0]), int(columns[0]), len(rows), len(columns))


def _nearest(regions: Iterable[Region], point: tuple[float, float]) -> Region:
    return min(regions, key=lambda each: math.dist(point, (each.top + each.height / 2, each.left + each.width / 2)))


def _strips(side: int, core: int, margin: int, wraps: bool) -> list[_Strip]:
    strips = []
    for start, end in pairwise(np.linspace(0, side, math.ceil(side / core) + 1).round().astype(int)):
        pixels = np.arange(start - margin, end + margin)
        inside = (pixels >= 0) & (pixels < side)
        rising = (0.5 + (pixels + 0.5 - start) / margin).clip(0, 1) if start > 0 else 1
        falling = (0.5 + (end - pixels - 0.5) / margin).clip(0, 1) if end < side else 1
        weights = inside * np.float32(1) * rising * falling
        own, kept = (pixels >= start) & (pixels < end), inside | wraps
        strips.append(_Strip(pixels[kept] % side, weights[kept], own[kept]))
    return strips
