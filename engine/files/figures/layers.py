"""What a graph can show: curves, dots, bars, notes, the criteria's markers and contours."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.files.figures.bands import Bands, bridged
from engine.files.figures.chart import Layer
from engine.files.figures.numbers import alike, common_power, with_power
from engine.files.figures.page import HAIRLINE, Page
from engine.files.palette import MARKS, OTHER_MARK
from engine.settings import LABELS, METRICS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# matplotlib's markers by pyqtgraph's names, and sizes at which they can be told apart when they coincide
SHAPES = {
    "o": ("o", 1.2),
    "s": ("s", 0.8),
    "t": ("v", 1.05),
    "t1": ("^", 1.05),
    "t2": (">", 1.05),
    "t3": ("<", 1.05),
    "d": ("D", 0.8),
    "p": ("p", 1.1),
    "h": ("h", 1.1),
    "x": ("X", 1.1),
    "+": ("+", 1.5),
    "star": ("*", 1.1),
}
DASHES = ("solid", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)))  # so that curves differ in grey too
AXIS_LABELS = LABELS | {"psnr": "PSNR (dB)"}
CONTOUR_COLOURS = ("#6b8aa8", "#b4d0d6", "#fffde8")  # from worst to best; pale, so that the markers stand out


def colour_of(name: str) -> str:
    return MARKS.get(name, OTHER_MARK).light


@dataclass(frozen=True, eq=False)
class Curve(Layer):
    """NaN is a gap."""

    x: np.ndarray
    y: np.ndarray
    colour: str
    label: str = ""
    dashes: int = 0  # an index of DASHES
    weight: float = 1

    def draw(self, axes: "Axes", page: Page) -> None:
        style = DASHES[self.dashes % len(DASHES)]
        (line,) = axes.plot(self.x, self.y, color=self.colour, label=self.label, linestyle=style)
        line.set_linewidth(self.weight * line.get_linewidth())


@dataclass(frozen=True, eq=False)
class Dots(Layer):
    x: np.ndarray
    y: np.ndarray
    colour: str
    label: str = ""
    shape: str = "o"
    size: float = 0.4  # in units of the font's size

    def draw(self, axes: "Axes", page: Page) -> None:
        marker, scale = SHAPES[self.shape]
        size = self.size * scale * page.font_size
        axes.plot(self.x, self.y, marker, color=self.colour, label=self.label, markersize=size, markeredgewidth=0)


@dataclass(frozen=True, eq=False)
class Bars(Layer):
    left: np.ndarray
    bottom: np.ndarray
    right: np.ndarray
    top: np.ndarray
    colour: tuple[float, float, float, float]
    label: str = ""

    def draw(self, axes: "Axes", page: Page) -> None:
        look: dict[str, Any] = {"color": self.colour, "edgecolor": self.colour[:3], "linewidth": HAIRLINE}
        bars = axes.bar(self.left, self.top - self.bottom, self.right - self.left, self.bottom, align="edge", **look)
        bars[0].set_label(self.label)


@dataclass(frozen=True)
class Note(Layer):
    """An upright number over a bar."""

    x: float
    y: float
    text: str

    def draw(self, axes: "Axes", page: Page) -> None:
        look: dict[str, Any] = {"rotation": 90, "ha": "center", "va": "bottom", "fontsize": "small"}
        axes.annotate(self.text, (self.x, self.y), (0, page.font_size / 4), textcoords="offset points", **look)


@dataclass(frozen=True)
class Markers(Layer):
    """Each criterion's pick, in its own colour and shape. They are outlines, so that one does not hide another."""

    spots: Mapping[str, tuple[float, float]]
    labels: Mapping[str, str] = field(default_factory=lambda: LABELS)

    def draw(self, axes: "Axes", page: Page) -> None:
        width = page.font_size / 9
        for name, spot in self.spots.items():
            shape = MARKS.get(name, OTHER_MARK).shape
            marker, scale = SHAPES[shape]
            look: dict[str, Any] = {"color": colour_of(name), "markersize": 0.85 * scale * page.font_size}
            look |= {"markeredgewidth": 0} if shape == "star" else {"markeredgewidth": width, "fillstyle": "none"}
            axes.plot([], [], marker, label=self.labels[name], **look)  # for the legend, which needs no rim
            look |= {"zorder": 5 + (shape == "star"), "clip_on": False, "in_layout": False}
            rim: dict[str, Any] = {"color": "white", "markeredgewidth": 1.8 * width, "zorder": 4}
            axes.plot(*spot, marker, **look | rim)
            axes.plot(*spot, marker, **look)


@dataclass(frozen=True, eq=False)
class Contours(Layer):
    """Filled, on levels and a colour bar of their own. Rows of `values` run along y."""

    xs: np.ndarray
    ys: np.ndarray
    values: np.ndarray
    tried: np.ndarray
    name: str  # of the value

    def draw(self, axes: "Axes", page: Page) -> None:
        from matplotlib.colors import LinearSegmentedColormap

        axes.grid(False)
        xs, ys = np.meshgrid(self.xs, self.ys)
        bands = Bands.of(self.values, higher_is_better=self.name in METRICS)
        if bands is None or not bands.levels or min(self.values.shape) < 2:
            axes.plot(xs[self.tried], ys[self.tried], ".", color=CONTOUR_COLOURS[0], markersize=page.font_size / 4)
            return
        # Traced in the axes' own scales, as on screen: matplotlib would interpolate a logarithmic axis linearly.
        scaled = [axis.get_transform().transform(each) for axis, each in ((axes.xaxis, self.xs), (axes.yaxis, self.ys))]
        depth = np.ma.masked_invalid(bridged(scaled[0], scaled[1], bands.depth(self.values), self.tried))
        inner = bands.depth(bands.levels[::-1])
        levels = [depth.min() - 1, *inner, max(depth.max(), inner[-1]) + 1]
        colours = LinearSegmentedColormap.from_list("", CONTOUR_COLOURS)(np.linspace(1, 0, len(levels) - 1))
        axes.set(xlim=self.xs[[0, -1]], ylim=self.ys[[0, -1]])
        placed = axes.transLimits + axes.transAxes
        filled = axes.contourf(*scaled, depth, levels, colors=colours, transform=placed)
        axes.contour(*scaled, depth, levels, colors="0.35", linewidths=0.3, linestyles="solid", transform=placed)
        self._draw_key(axes, filled, bands)

    def _draw_key(self, axes: "Axes", filled: Any, bands: Bands) -> None:
        key = axes.figure.colorbar(filled, ax=axes, pad=0.04, fraction=0.06, aspect=22, drawedges=True)
        power = common_power(bands.levels)
        key.set_ticks(filled.levels[1:-1], labels=alike(bands.levels[::-1], power))
        key.set_label(with_power(AXIS_LABELS[self.name], power))
        key.ax.set_zorder(-1)  # under a marker on the edge
        key.dividers.set_linewidth(0.3)
        if self.name in METRICS:
            key.ax.invert_yaxis()
