"""The image figure: results side by side with their names and scores, a zoom inset, and error maps on one scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.errors import InputError
from engine.files.figures.page import HAIRLINE, IMAGE_PANEL, Page, lettered
from engine.files.figures.panels import Panel, Subject, panel_of, pattern_of, relative, shared_region
from engine.files.figures.sheet import GAP, Sheet
from engine.files.figures.zoom import inset_place, most_detailed, plainest_corner, usual_side
from engine.problem import Region, thinned
from engine.settings import DECIMALS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ZOOM_COLOUR, ERROR_COLOURS = "#ffd500", "inferno"
ERROR_PERCENTILE = 99.5  # of the worst result's errors: the end of the colour bar
# In units of the font's size
NARROWEST, BAR_HEIGHT = 9, 0.7
SCORE_SIZE = 0.875
Levels = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Comparison:
    panels: Sequence[Panel]
    region: Region  # the part of the whole image that they show
    zoom: Region | None = None  # in the whole image's pixels
    corner: str | None = None  # of the inset, from `CORNERS`; None is where it hides least
    error_limit: float | None = None  # the end of the colour bar; None leaves the maps out
    levels: Levels = (0, 1)  # shown as black and as white
    pattern: tuple[str, np.ndarray] | None = None  # fills the place of the truth's error map
    has_letters: bool = True

    @classmethod
    def of(cls, chosen: Sequence[Subject]) -> "Comparison":
        """With an inset on the most detailed part and, if there is a truth, error maps."""
        region = shared_region(chosen)
        panels = [panel_of(each, region) for each in chosen]
        zoom = most_detailed(_sharpest(panels), usual_side(region[2:]))
        zoom = zoom._replace(top=zoom.top + region.top, left=zoom.left + region.left)
        return cls(panels, region, zoom, error_limit=_error_limit(panels), pattern=pattern_of(chosen))

    def __post_init__(self) -> None:
        if self.zoom:
            check_zoom(self.zoom, self.region)
        if not self.levels[0] < self.levels[1]:
            raise InputError("white must be above black")

    def draw(self, figure: "Figure", page: Page) -> None:
        """The height follows from the width."""
        sheet = Sheet(figure, page)
        rows = math.ceil(len(self.panels) / max(page.width // (NARROWEST * page.em), 1))
        columns = math.ceil(len(self.panels) / rows)
        gap, aspect = GAP * page.em, self.region.height / self.region.width
        cell = (page.width + gap) / columns - gap
        width = min(cell, page.width / aspect)  # a tall image would run off the paper
        lefts = [place * (cell + gap) + (cell - width) / 2 for place in range(columns)]
        for first in range(0, len(self.panels), columns):
            self._draw_row(sheet, first, lefts, (width, width * aspect), cell)
        if self.error_limit and any(panel.is_scored for panel in self.panels):
            self._draw_colour_bar(sheet, self.error_limit)
        sheet.finish()

    def _draw_row(self, sheet: Sheet, first: int, lefts: list[float], size: tuple[float, float], cell: float) -> None:
        """`size` is that of an image, and `cell` the width that its texts may take."""
        row = list(zip(lefts, self.panels[first:], strict=False))
        (width, height), gap = size, GAP * sheet.page.em
        titles = {
            left + width / 2: (lettered(index, panel.title) if self.has_letters else panel.title).split(" ")
            for index, (left, panel) in enumerate(row, first)
        }
        sheet.write_row(titles, " ", cell, 1, "bottom")
        for left, panel in row:
            self._draw_image(sheet.axes(left, width, height), panel)
        sheet.top += height + gap
        scores = {left + width / 2: _score_texts(panel) for left, panel in row}
        sheet.write_row(scores, ", ", cell, SCORE_SIZE, "top")
        if not self.error_limit or not any(panel.is_scored for _, panel in row):
            return
        for left, panel in row:
            if panel.is_scored:
                _show(sheet.axes(left, width, height), panel.error(), (0, self.error_limit), ERROR_COLOURS)
            elif self.pattern:
                _draw_pattern(sheet.axes(left, width, height), *self.pattern, width / height)
        sheet.top += height + 2 * gap

    def _draw_image(self, axes: "Axes", panel: Panel) -> None:
        from matplotlib import rcParams
        from matplotlib.patches import Rectangle

        axes.set_gid(f"{IMAGE_PANEL}-{len(axes.figure.axes)}")
        _show(axes, panel.image, self.levels)
        if self.zoom is None:
            return
        zoom = relative(self.zoom, self.region)
        frame: dict[str, Any] = {"fill": False, "edgecolor": ZOOM_COLOUR, "zorder": 6}
        frame["linewidth"] = 0.6 * rcParams["lines.linewidth"]
        axes.add_patch(Rectangle((zoom.left, zoom.top), zoom.width, zoom.height, **frame))
        corner = self.corner or plainest_corner(_sharpest(self.panels), zoom)
        inset = axes.inset_axes(inset_place(zoom, panel.image.shape, corner))
        _show(inset, panel.image[zoom.slices], self.levels, interpolation="nearest")
        frame["linewidth"] *= 2  # its outer half is clipped
        inset.add_patch(Rectangle((0, 0), zoom.width, zoom.height, **frame))

    def _draw_colour_bar(self, sheet: Sheet, limit: float) -> None:
        from matplotlib.cm import ScalarMappable
        from matplotlib.colors import Normalize
        from matplotlib.ticker import MaxNLocator

        page, label = sheet.page, "Absolute error"
        label_width = sheet.width_of(label, 1) + page.em
        width = min(page.width - label_width - 2 * page.em, 24 * page.em)
        left = (page.width - width + label_width - page.em) / 2
        axes = sheet.axes(left, max(width, page.em), BAR_HEIGHT * page.em)
        scale = ScalarMappable(Normalize(0, limit), ERROR_COLOURS)
        ticks = MaxNLocator(max(int(width / page.em / 4), 1), steps=[1, 2, 5, 10])
        sheet.figure.colorbar(scale, axes, orientation="horizontal", extend="max", ticks=ticks, format="{x:g}")
        axes.annotate(label, (0, 0.5), (-page.font_size, 0), "axes fraction", "offset points", ha="right", va="center")
        sheet.top += (BAR_HEIGHT + 1.6) * page.em


def check_zoom(zoom: Region, region: Region) -> None:
    top, left, height, width = relative(zoom, region)
    if not (0 <= top < top + height <= region.height and 0 <= left < left + width <= region.width):
        shown = ",".join(map(str, region))
        raise InputError(f"the zoom must lie within the pixels that the figure shows, which are {shown}")


def _sharpest(panels: Sequence[Panel]) -> np.ndarray:
    return min(panels, key=lambda panel: ("truth", "result", "measured").index(panel.role)).image


def _score_texts(panel: Panel) -> list[str]:
    forms = {"psnr": "PSNR {} dB", "ssim": "SSIM {}"}
    return [form.format(f"{panel.scores[name]:.{DECIMALS[name]}f}") for name, form in forms.items() if panel.scores]


def _show(
    axes: "Axes", array: np.ndarray, levels: Levels, colours: str = "gray", interpolation: str = "antialiased"
) -> None:
    """With one unit for each of the array's pixels."""
    from matplotlib import colormaps
    from PIL import Image

    (low, high), (height, width) = levels, array.shape[:2]
    shades = np.nan_to_num((array - low) / (high - low), copy=False).clip(0, 1)
    pixels = np.rint(255 * shades).astype(np.uint8) if array.ndim == 3 else colormaps[colours](shades, bytes=True)
    # matplotlib would resample a large photograph in floating point, at many times the cost.
    picture = Image.fromarray(pixels[..., :3]).reduce(max(int(width / axes.bbox.width / 2), 1))
    picture.putalpha(255)  # or it would add that channel itself, and enlarge all four in double precision
    axes.imshow(picture, extent=(0, width, height, 0), aspect="auto", interpolation=interpolation)
    axes.set_axis_off()


def _draw_pattern(axes: "Axes", name: str, pattern: np.ndarray, aspect: float) -> None:
    """In the middle of a black panel, whose frame keeps a mask's white lines from running into the paper."""
    from matplotlib.patches import Rectangle

    height, width = pattern.shape
    spare = max(round(width / aspect) - height, 0) / 2, max(round(height * aspect) - width, 0) / 2
    _show(axes, np.pad(pattern, [(math.floor(each), math.ceil(each)) for each in spare]), (0, 1))
    axes.add_patch(Rectangle((0, 0), 1, 1, transform=axes.transAxes, fill=False, linewidth=2 * HAIRLINE))
    backing = {"facecolor": "black", "linewidth": 0, "pad": 1.5}
    axes.annotate(name, (0, 1), (3, -3), "axes fraction", "offset points", va="top", color="white", bbox=backing)


def _error_limit(panels: Sequence[Panel]) -> float | None:
    """A round number that suits the results. The measurement's far larger errors would leave their maps black."""
    scored = [panel for panel in panels if panel.is_scored]
    if not scored:
        return None
    errors = (panel.error() for panel in [each for each in scored if each.role == "result"] or scored)
    reach = max(float(np.nanpercentile(error[thinned(error.shape)], ERROR_PERCENTILE)) for error in errors)
    step = 10.0 ** math.floor(math.log10(reach := max(reach, 1e-6))) / 2
    return float(f"{math.ceil(reach / step) * step:.3g}")
