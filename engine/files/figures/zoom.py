"""Which part of an image its inset enlarges, and in which corner the inset hides least."""

import numpy as np

from engine.problem import Region, thinned

INSET_SHARE = 0.4  # of the image's side
MAGNIFICATION = 2.5
LARGEST_SIDE = 200  # pixels: in more than this, print would not show what deblurring did
CORNERS = {"bottom right": (1, 0), "bottom left": (0, 0), "top right": (1, 1), "top left": (0, 1)}
CELLS = 4  # a zoom is placed to within this fraction of its side


def usual_side(shape: tuple[int, ...]) -> int:
    return int(np.clip(min(shape[:2]) * INSET_SHARE / MAGNIFICATION, 4, LARGEST_SIDE))


def centred(row: float, column: float, side: int, within: Region) -> Region:
    """A square about this point, moved and shrunk to fit."""
    side = min(side, within.height, within.width)
    top = np.clip(round(row - side / 2), within.top, within.top + within.height - side)
    left = np.clip(round(column - side / 2), within.left, within.left + within.width - side)
    return Region(int(top), int(left), side, side)


def most_detailed(image: np.ndarray, side: int) -> Region:
    """The square with the most edges, favouring the middle, where the subject usually is."""
    cell = max(side // CELLS, 1)
    rows, columns = image.shape[0] // cell, image.shape[1] // cell
    detail = _detail(image[: rows * cell, : columns * cell]).reshape(rows, cell, columns, cell).mean(axis=(1, 3))
    span = min(side // cell, rows, columns)
    totals = np.lib.stride_tricks.sliding_window_view(detail, (span, span)).sum(axis=(2, 3))
    totals *= np.outer(*(1 - 0.4 * np.linspace(-1, 1, count) ** 2 for count in totals.shape))
    top, left = np.array(np.unravel_index(totals.argmax(), totals.shape)) * cell
    return centred(top + side / 2, left + side / 2, side, Region(0, 0, *image.shape[:2]))


def inset_place(zoom: Region, shape: tuple[int, ...], corner: str) -> tuple[float, float, float, float]:
    """Left, bottom, width and height, as parts of the image."""
    height, width = shape[:2]
    scale = INSET_SHARE * min(height / zoom.height, width / zoom.width)
    across, up = scale * zoom.width / width, scale * zoom.height / height
    is_right, is_top = CORNERS[corner]
    return is_right * (1 - across), is_top * (1 - up), across, up


def plainest_corner(image: np.ndarray, zoom: Region) -> str:
    """Where an inset hides the least detail, and none of the zoom's own frame if that can be."""
    detail = _detail(image[thinned(image.shape)])
    (height, width), (rows, columns) = image.shape[:2], detail.shape
    ys, xs = 1 - (np.arange(rows)[:, None] + 0.5) / rows, (np.arange(columns) + 0.5) / columns

    def inside(left: float, bottom: float, across: float, up: float) -> np.ndarray:
        return (left <= xs) & (xs <= left + across) & (bottom <= ys) & (ys <= bottom + up)

    framed = inside(zoom.left / width, 1 - (zoom.top + zoom.height) / height, zoom.width / width, zoom.height / height)

    def hidden(corner: str) -> tuple[int, float]:
        covered = inside(*inset_place(zoom, image.shape, corner))
        return (covered & framed).sum(), detail[covered].sum()

    return min(CORNERS, key=hidden)


def _detail(image: np.ndarray) -> np.ndarray:
    """The square root favours fine detail everywhere over one strong outline."""
    grey = np.atleast_3d(np.nan_to_num(image)).mean(axis=2)
    return np.sqrt(np.hypot(*np.gradient(grey)))
