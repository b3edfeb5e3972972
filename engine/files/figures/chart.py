"""Plots as plain data, and their layout for paper."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from engine.errors import InputError
from engine.files.figures.numbers import alike, common_power, with_power
from engine.files.figures.page import HAIRLINE, Page, lettered

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

# In units of the font's size
NARROWEST, SMALLEST, LEGEND_LINE = 14, 7, 1.7
LOWEST, TALLEST, TALLEST_OF_SEVERAL = 15, 24, 18  # a row of graphs, unless the page has a height
ASPECT = 0.85  # of a graph with its labels: its height over its width
TITLE_SHARE = 0.85  # of a graph's width with its labels
GRID_COLOUR = "0.9"


class Layer(ABC):
    """One thing that a graph shows."""

    @abstractmethod
    def draw(self, axes: "Axes", page: Page) -> None: ...


@dataclass(frozen=True)
class Scale:
    """One axis. Every text of a chart may hold mathematics between dollar signs: see `page.literal`."""

    label: str
    is_log: bool = False
    limits: tuple[float | None, float | None] = None, None  # None follows the data
    is_whole: bool = False  # whether ticks fall on whole numbers only
    names: Mapping[float, str] = field(default_factory=dict)  # in place of numbers


@dataclass(frozen=True, eq=False)
class Graph:
    x: Scale
    y: Scale
    layers: Sequence[Layer]
    title: str = ""


@dataclass(frozen=True, eq=False)
class Chart:
    """Graphs in a grid, under one legend."""

    name: str
    graphs: Sequence[Graph]
    legend_title: str = ""

    def draw(self, figure: "Figure", page: Page) -> None:
        from matplotlib.layout_engine import ConstrainedLayoutEngine

        count = len(self.graphs)
        most = max(page.width // (NARROWEST * page.em), 1)
        columns = max(each for each in range(1, count + 1) if count % each == 0 and each <= most)
        rows = count // columns
        page.resize(figure, page.width)
        margin = 0.02 * page.font_size / 8  # inches
        figure.set_layout_engine(ConstrainedLayoutEngine(w_pad=margin, h_pad=margin, wspace=0.05, hspace=0.04))
        grid = figure.subplots(rows, columns, squeeze=False)
        titles = []
        for index, (axes, graph) in enumerate(zip(grid.flat, self.graphs, strict=True)):
            _draw_graph(axes, graph, page)
            titles.append(axes.set_title(lettered(index, graph.title) if count > 1 else graph.title, loc="left"))
        if max(title.get_window_extent().width for title in titles) > TITLE_SHARE * figure.bbox.width / columns:
            for title in titles:  # all alike
                title.set_text(title.get_text().replace(", ", ",\n"))
        figure.align_ylabels(grid)
        legend_height = self._draw_legend(figure, page)
        ems = min(max(ASPECT * page.width / columns / page.em, LOWEST), TALLEST if rows == 1 else TALLEST_OF_SEVERAL)
        height = page.height or rows * ems * page.em + legend_height
        if min((height - legend_height) / rows, page.width / columns) < SMALLEST * page.em:
            raise InputError("the plots do not fit: choose a larger figure or a smaller font")
        page.resize(figure, height)

    def _draw_legend(self, figure: "Figure", page: Page) -> float:
        """In as few lines as fit. Returns its height."""
        handles: dict[str, dict[str, Any]] = {}  # a curve and a marker of one name share an entry
        for axes in figure.axes:
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
                handles.setdefault(label, {})[getattr(handle, "get_marker", str)()] = handle
        entries: list[Any] = [tuple(each.values()) for each in handles.values()]
        for lines in range(1, len(handles) + 1):
            legend = figure.legend(
                entries,
                list(handles),
                loc="outside upper center",
                ncols=math.ceil(len(handles) / lines),
                title=self.legend_title,
                borderpad=0.3,
                borderaxespad=0.2,
                columnspacing=1.4,
                handlelength=2.2,
                handletextpad=0.4,
            )
            if legend.get_window_extent().width <= figure.bbox.width or lines == len(handles):
                return (lines + bool(self.legend_title)) * LEGEND_LINE * page.em
            legend.remove()
        return 0


def _draw_graph(axes: "Axes", graph: Graph, page: Page) -> None:
    axes.set_xscale("log" if graph.x.is_log else "linear")
    axes.set_yscale("log" if graph.y.is_log else "linear")
    axes.set_axisbelow(True)
    axes.margins(0.05, 0.08)
    axes.grid(color=GRID_COLOUR, linewidth=HAIRLINE)
    for layer in graph.layers:
        layer.draw(axes, page)
    axes.set_xlim(*graph.x.limits)
    axes.set_ylim(*graph.y.limits)
    _place_ticks(axes.xaxis, graph.x)
    _place_ticks(axes.yaxis, graph.y)
    letters_across = 1.4 * page.width / page.em
    if graph.x.names and max(map(len, graph.x.names.values())) * len(graph.x.names) > letters_across:
        for label in axes.get_xticklabels():
            label.set(rotation=30, ha="right", rotation_mode="anchor")


def _place_ticks(axis: "Axis", scale: Scale) -> None:
    """matplotlib's own crowd a short logarithmic axis, and put a power of ten where the title is."""
    from matplotlib import ticker

    low, high = sorted(axis.get_view_interval())
    axis.set_minor_formatter(ticker.NullFormatter())
    axis.set_label_text(scale.label)
    if scale.names:
        axis.set_ticks(list(scale.names), list(scale.names.values()))
        axis.grid(False)
        return
    if scale.is_log and math.floor(math.log10(high)) > math.ceil(math.log10(low)):  # two powers of ten or more
        return
    if scale.is_log and high > 10 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 30 * low else (1, 3)))
    else:
        axis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=scale.is_whole))
        axis.set_minor_locator(ticker.NullLocator())
    power = common_power((low, high))
    axis.set_label_text(with_power(scale.label, power))

    def text(value: float, _: float) -> str:
        shown = [tick for tick in axis.get_majorticklocs() if low <= tick <= high]
        return alike([value, *shown], power)[0]

    axis.set_major_formatter(text)
