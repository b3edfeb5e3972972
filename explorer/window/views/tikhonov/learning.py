"""How the learned methods compare: their errors, and error against the amount of training."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

# isort: split
import pyqtgraph as pg

from explorer.window.views.plots.figure import Figure
from explorer.window.views.tikhonov.spectrum import draw_lines, frame_signals, signal_lines
from explorer.window.widgets import theme

if TYPE_CHECKING:
    from engine.tikhonov.learning import Report

BOX_HEIGHT = 0.32  # of the distance between methods
BAR_WIDTH = 0.34  # likewise
TALLEST_BAR = 100  # per cent; without noise the best error is next to nothing, and any other is vastly more
ROUNDING = 1e-9  # a relative error below this is the arithmetic's, and not a method's
FEWEST_FOR_A_BOX = 8  # examples; the quartiles of fewer say little, and those of one image's rotations make a sliver
BEST = "best per image"
ROTATIONS = 4  # of each sharp image, unless the user says otherwise
SETS = ("training", "validation")
PLAIN = {
    "opt-multi": "Learned λ, all together",
    "opt-error": "Free filter",
    "GCV": "GCV for each image",
    "GCV-multi": "GCV for each image",
    BEST: "Best λ for each image",
    "opt-Tik-SVD": "Learned λ, SVD",
    "opt-Tik-GSVD": "Learned λ, GSVD",
    "opt-error-SVD": "Free filter, SVD",
    "opt-error-GSVD": "Free filter, GSVD",
    "MSE-Tik-GSVD": "Best λ for each signal",
}


def plain(name: str) -> str:
    """A method's name in the talk, in words for a class."""
    return PLAIN.get(name, name.replace("opt-", "Learned λ, "))


def excess_over(best: float, error: float) -> float:
    """As a fraction of the best."""
    return max(error, ROUNDING) / max(best, ROUNDING) - 1


def other_photographs(source: str) -> tuple[str, ...]:
    """The bundled samples, less the one on show: it is the truth that the result is scored by."""
    from engine.tikhonov.examples import PHOTOGRAPHS

    return tuple(sample for sample in PHOTOGRAPHS if sample != source)


def _swatch(colour: QColor) -> pg.ScatterPlotItem:
    """For a legend."""
    return pg.ScatterPlotItem(symbol="s", size=13, pen=None, brush=colour)


class _Reporting(Figure):
    def __init__(self, name: str, waiting: str = "") -> None:
        super().__init__(name)
        self.waiting = waiting  # shown until there is something to plot
        self.report: Report | None = None

    def set_report(self, report: "Report | None") -> None:
        self.report = report
        self.request_redraw()


class Boxes(_Reporting):
    """A box spans the quartiles around the median. Whiskers reach 1.5 boxes further, and dots lie beyond."""

    def __init__(self, waiting: str = "Each method's training and validation errors appear here.") -> None:
        super().__init__("Errors per method", waiting)
        self.setToolTip(
            "Each box spans the middle half of the examples, with a line at the median. A dot is one example"
        )

    def build(self) -> Iterator[None]:
        self.plot = self.add_plot(0, 0, "Error of each example", "Loss, relative to the sharp signal's", log_x=True)
        self.plot.invertY()
        self.legend = self.add_legend(self.plot)
        self.legend.setColumnCount(2)
        yield

    def redraw_in_steps(self) -> Iterator[None]:
        outcomes = list(self.report.outcomes.values()) if self.report else []
        self.set_message("" if outcomes else self.waiting)
        self.plot.vb.clear()
        self.legend.clear()
        self.plot.getAxis("left").setTicks([[(place, plain(outcome.name)) for place, outcome in enumerate(outcomes)]])
        self.plot.setYRange(-0.6, len(outcomes) - 0.4, padding=0)
        for index, name in enumerate(SETS):
            colour = theme.series(index)
            self.legend.addItem(_swatch(colour), name.capitalize())
            for place, outcome in enumerate(outcomes):
                if (errors := getattr(outcome, name)).size:
                    draw = self._draw_box if errors.size >= FEWEST_FOR_A_BOX else self._draw_dots
                    draw(np.log10(errors.clip(1e-300)), place + (index - 0.5) * 1.2 * BOX_HEIGHT, colour)
            yield
        self.restyle()

    def _draw_dots(self, values: np.ndarray, place: float, colour: QColor) -> None:
        """Staggered, so that equal errors can be counted."""
        heights = place + np.linspace(-BOX_HEIGHT / 2, BOX_HEIGHT / 2, len(values) + 2)[1:-1]
        rim = theme.stroke(theme.current().surface)
        self.plot.vb.addItem(pg.ScatterPlotItem(values, heights, size=8, pen=rim, brush=colour))

    def _draw_box(self, values: np.ndarray, place: float, colour: QColor) -> None:
        low, median, high = np.percentile(values, (25, 50, 75))
        inside = (values >= low - 1.5 * (high - low)) & (values <= high + 1.5 * (high - low))
        fill, pen, half = QColor(colour), theme.stroke(colour, width=1.5), BOX_HEIGHT / 2
        fill.setAlpha(70)
        x = [values[inside].min(), low, high, values[inside].max(), median, median]
        y = [place] * 4 + [place - half, place + half]
        for item in (
            pg.BarGraphItem(x0=[low], x1=[high], y=[place], height=BOX_HEIGHT, brush=fill, pen=pen),
            pg.PlotCurveItem(np.array(x), np.array(y), connect="pairs", pen=pen),
            pg.ScatterPlotItem(values[~inside], np.full((~inside).sum(), place), size=3, pen=None, brush=colour),
        ):
            self.plot.vb.addItem(item)


class Excess(_Reporting):
    """Images differ far more than methods do, so each method is measured against the best on the same images."""

    def __init__(self) -> None:
        super().__init__("Error above that of each image's own best λ")

    def build(self) -> Iterator[None]:
        self.plot = self.add_plot(0, 0, self.name, y="Excess of the mean error (%)")
        self.plot.showGrid(x=False)
        self.legend = self.add_legend(self.plot)
        yield

    def redraw(self) -> None:
        rivals = dict(self.report.outcomes) if self.report else {}
        best = rivals.pop(BEST, None)
        self.set_message("" if best else self.waiting)
        self.plot.vb.clear()
        self.legend.clear()
        if best is None:
            return
        self.plot.getAxis("bottom").setTicks([list(enumerate(map(plain, rivals)))])
        ends, heights = [-0.55, len(rivals) - 0.45], [0.0]
        for index, (name, meaning) in enumerate(zip(SETS, ("learned from", "never seen"), strict=True)):
            least = getattr(best, name)
            errors = (getattr(each, name).mean() for each in rivals.values())
            excesses = [min(100 * excess_over(least.mean(), error), TALLEST_BAR) for error in errors]
            self._draw_bars(np.arange(len(rivals)) + (index - 0.5) * 1.1 * BAR_WIDTH, excesses, theme.series(index))
            self.legend.addItem(_swatch(theme.series(index)), f"{name.capitalize()}: {least.size} examples, {meaning}")
            heights += excesses
        self.plot.vb.addItem(pg.PlotCurveItem(ends, [0, 0], pen=theme.stroke(theme.current().text, 1.5)))
        low, high = min(heights), max(*heights, 1)
        self.plot.setRange(xRange=ends, yRange=(low - 0.05 * (high - low), high + 0.15 * (high - low)), padding=0)
        self.restyle()

    def _draw_bars(self, places: np.ndarray, excesses: list[float], colour: QColor) -> None:
        self.plot.vb.addItem(
            pg.BarGraphItem(x=places, height=excesses, width=BAR_WIDTH, brush=colour, pen=pg.mkPen(None))
        )
        for place, excess in zip(places, excesses, strict=True):
            text = f"{excess:+z.1f}%".replace("-", "−") if excess < TALLEST_BAR else f"over {TALLEST_BAR}%"
            number = pg.TextItem(text, theme.current().text, anchor=(0.5, 1))
            number.setFont(theme.figure_font())
            number.setPos(place, max(excess, 0))
            self.plot.vb.addItem(number)


class Growth(_Reporting):
    def __init__(self, waiting: str = "With “Compare”, the error against the number of examples appears here.") -> None:
        super().__init__("Validation error against the number of training signals", waiting)

    def build(self) -> Iterator[None]:
        self.plot = self.add_plot(
            0, 0, "How many examples it takes", "Training examples", "Validation error", True, True
        )
        self.plot.vb.setDefaultPadding(0.08)  # room for a number under the curves' level ends
        self.add_legend(self.plot)
        yield

    def redraw(self) -> None:
        curve = self.report.curve if self.report else {}
        self.set_message("" if curve else self.waiting)
        names = next(iter(curve.values()), {})
        lines = {
            plain(name): (
                np.array([errors[name] for errors in curve.values()]),
                theme.stroke(theme.series(2 + index), width=2),
            )
            for index, name in enumerate(names)
        }
        if curve and self.report and (best := self.report.outcomes.get(BEST)):
            pen = theme.stroke(theme.current().muted, 1.5, Qt.PenStyle.DashLine)
            lines[plain(BEST)] = np.full(len(curve), best.validation.mean()), pen
        draw_lines(self.plot, np.array(list(curve)), lines)
        for index, item in enumerate(self.plot.listDataItems()[: len(names)]):
            item.setData(
                *item.getOriginalDataset(),
                symbol="os"[index],
                symbolSize=8,
                symbolBrush=theme.series(2 + index),
                symbolPen=None,
            )


class Example(_Reporting):
    def __init__(self) -> None:
        super().__init__("One validation signal")

    def build(self) -> Iterator[None]:
        self.plot = self.add_plot(0, 0, "One validation signal", "Sample", "Value")
        self.add_legend(self.plot).setColumnCount(2)
        yield

    def redraw(self) -> None:
        example = self.report.example if self.report else {}
        signals = {plain(name): signal for name, signal in example.items() if "error" not in name}
        if signals:
            draw_lines(self.plot, np.arange(len(signals["sharp"])), signal_lines(signals))
            frame_signals(self.plot, signals)
