"""Reads the data out of a plot on screen, so that they can be laid out afresh for paper."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtGui import QColor

# isort: split
import pyqtgraph as pg

from engine.files import palette
from engine.files.figures.chart import Chart, Graph, Layer, Scale
from engine.files.figures.layers import Bars, Curve, Dots, Note
from engine.files.figures.page import literal
from explorer.window.views.plots.figure import Figure

_HUES = (palette.BLUE, palette.VERMILION, palette.GREEN, palette.PURPLE, palette.GOLD, palette.INK, palette.GREY)
_ON_WHITE = {dark: light for light, dark in (*_HUES, *(mark[:2] for mark in palette.MARKS.values()))}


def as_chart(figure: Figure) -> Chart:
    """Curves, dots, bars and their numbers. The chart holds nothing of Qt's, so another thread may draw it."""
    plots = [item for item in figure.ci.items if isinstance(item, pg.PlotItem) and item.isVisibleTo(figure.ci)]
    plots.sort(key=lambda plot: figure.ci.items[plot])
    return Chart(figure.name, _told_apart([_graph(plot) for plot in plots]))


def _told_apart(graphs: list[Graph]) -> list[Graph]:
    """Under one legend, curves that share a colour but not a name need dashes."""
    names: dict[str, list[str]] = {}  # by colour

    def dashed(layer: Layer) -> Layer:
        if not isinstance(layer, Curve) or not layer.label:
            return layer
        names.setdefault(layer.colour, []).append(layer.label)
        return replace(layer, dashes=list(dict.fromkeys(names[layer.colour])).index(layer.label))

    return [replace(graph, layers=list(map(dashed, graph.layers))) for graph in graphs]


def _graph(plot: pg.PlotItem) -> Graph:
    x, y = (_scale(plot, side) for side in ("bottom", "left"))
    names = {sample.item: _text(label.text) for sample, label in plot.legend.items} if plot.legend else {}
    items = [item for item in plot.vb.addedItems if item.isVisibleTo(plot)]
    layers = [layer for item in items for layer in _layers(item, names.get(item, ""), x, y)]
    keys = [item for item in names if item not in items]  # stand in the legend for many items of their colour
    layers += [Curve(np.empty(0), np.empty(0), _ink(_brush(item)).name(), names[item], weight=4) for item in keys]
    y = y if y.names else replace(y, limits=_cut_range(plot, y, layers))
    return Graph(x, y, layers, _text(plot.titleLabel.text) if plot.titleLabel.isVisibleTo(plot) else "")


def _scale(plot: pg.PlotItem, side: str) -> Scale:
    axis = plot.getAxis(side)
    names = {place: literal(name) for level in axis._tickLevels or () for place, name in level}
    scale = Scale(_text(axis.labelText), axis.logMode, names=names)
    if not names:
        return scale
    low, high = min(names) - 0.5, max(names) + 0.5
    return replace(scale, limits=(high, low) if side == "left" and plot.vb.yInverted() else (low, high))


def _cut_range(plot: pg.PlotItem, y: Scale, layers: list[Layer]) -> tuple[float | None, float | None]:
    """The screen's limits, where they cut off a curve that blows up, or leave room for the numbers over bars."""
    if plot.vb.autoRangeEnabled()[1]:
        return None, None
    low, high = _unscaled(plot.viewRange()[1], y).tolist()
    heights = np.concatenate([[], *(each.y for each in layers if isinstance(each, Curve))])
    has_numbers = any(isinstance(each, Note) for each in layers)
    return low if (heights < low).any() else None, high if has_numbers or (heights > high).any() else None


def _layers(item: Any, name: str, x: Scale, y: Scale) -> Iterator[Layer]:
    if isinstance(item, pg.PlotDataItem):
        yield from _layers(item.curve, name, x, y)
        yield from _layers(item.scatter, name, x, y) if item.opts["symbol"] else ()
    elif isinstance(item, pg.TextItem):
        yield Note(item.pos().x(), item.pos().y(), literal(item.toPlainText()))
    elif isinstance(item, pg.BarGraphItem):
        left, bottom, right, top = np.broadcast_arrays(*map(np.atleast_1d, item._getNormalizedCoords()))
        colour = _ink(_brush(item))
        shades = colour.redF(), colour.greenF(), colour.blueF(), colour.alphaF()
        yield Bars(_unscaled(left, x), _unscaled(bottom, y), _unscaled(right, x), _unscaled(top, y), shades, name)
    elif isinstance(item, pg.PlotCurveItem | pg.ScatterPlotItem) and _has_points(item):
        xs, ys = (_unscaled(values, scale) for values, scale in zip(item.getData(), (x, y), strict=True))
        if isinstance(item, pg.ScatterPlotItem):
            size = 0.05 * item.opts["size"] + 0.1
            yield Dots(xs, ys, _ink(_brush(item)).name(), name, item.opts["symbol"], size)
        elif isinstance(connect := item.opts["connect"], str):
            if connect == "pairs":
                xs, ys = (np.insert(each, np.s_[2::2], np.nan) for each in (xs, ys))
            pen = pg.mkPen(item.opts["pen"])
            colour = _ink(pen.color())
            is_thin = pen.widthF() <= 1
            yield Curve(xs, ys, f"{colour.name()}{colour.alpha():02x}", name, weight=0.7 if is_thin else 1)


def _has_points(item: Any) -> bool:
    xs, _ = item.getData()
    return xs is not None and len(xs) > 0


def _unscaled(values: Any, scale: Scale) -> np.ndarray:
    """On screen a logarithmic plot holds the logarithms."""
    values = np.array(values, float)
    return 10 ** values.clip(-300, 300) if scale.is_log else values


def _brush(item: Any) -> QColor:
    return pg.mkBrush(item.opts["brush"]).color()


def _ink(colour: QColor) -> QColor:
    """A colour of either theme, for white paper."""
    ink = QColor(_ON_WHITE.get(colour.name(), colour.name()))
    ink.setAlpha(colour.alpha())
    return ink


def _text(markup: str) -> str:
    return literal(html.unescape(re.sub(r"<[^>]*>", "", markup)))
