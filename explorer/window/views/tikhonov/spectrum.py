"""What the slider's lambda does: to the spectrum, and to one row of the image."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QPen

from engine.models import model_named
from explorer.window.models import view_of
from explorer.window.views.plots.axis import Plot
from explorer.window.views.plots.figure import Figure
from explorer.window.widgets import theme

if TYPE_CHECKING:
    from engine.methods.tikhonov.preview import Preview

WAITING = "Preparing the preview…"
INDEX = "Component i, from smooth to rough"


def draw_lines(plot: Plot, x: np.ndarray, lines: Mapping[str, tuple[np.ndarray, QPen]]) -> None:
    """Make these the plot's curves, each under its label in the legend."""
    if [item.name() for item in plot.listDataItems()] != list(lines):
        plot.clear()
        for name in lines:
            plot.plot(name=name, connect="finite")
        plot.restyle()
    for item, (y, pen) in zip(plot.listDataItems(), lines.values(), strict=True):
        item.setData(x, y, pen=pen, connect="finite")


def signal_lines(signals: Mapping[str, np.ndarray]) -> dict[str, tuple[np.ndarray, QPen]]:
    """Thin pens, since Qt takes a hundred times as long over a noisy curve with a wide one."""
    fixed = {"measured": theme.current().muted + "80", "sharp": theme.current().text}
    lines = {
        name.capitalize(): (signals[name], theme.stroke(colour)) for name, colour in fixed.items() if name in signals
    }
    others = [name for name in signals if name not in fixed]
    return lines | {name: (signals[name], theme.stroke(theme.series(index))) for index, name in enumerate(others[::-1])}


def frame_signals(plot: Plot, signals: Mapping[str, np.ndarray]) -> None:
    """A range that stays put when a solution blows up."""
    steady = np.concatenate([signals[name] for name in ("sharp", "measured") if name in signals] or [*signals.values()])
    low, span = steady.min(), np.ptp(steady) or 1
    plot.setYRange(low - 0.1 * span, low + 1.1 * span, padding=0)


class _Following(Figure):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.preview: Preview | None = None
        self.lambdas: tuple[float, ...] = ()

    def follow(self, preview: "Preview | None", lambdas: tuple[float, ...]) -> None:
        self.preview, self.lambdas = preview, lambdas
        self.request_redraw()


class Filters(_Following):
    def __init__(self) -> None:
        super().__init__("Filter factors and Picard plot")
        self.setToolTip(
            "φ = |c|² / (|c|² + Σ λ²|s|²) is the share of each component that the solution keeps. Where the data level "
            "off at the noise while the blur's |c| goes on falling, the naive inverse blows up."
        )

    def build(self) -> Iterator[None]:
        self.factors = self.add_plot(0, 0, "Filter factors", INDEX, "Share kept, φ", name="factors")
        self.factors.setYRange(0, 1, padding=0.04)
        yield
        self.picard = self.add_plot(0, 1, "Picard plot", INDEX, "Median size", log_y=True, name="picard")
        self.add_legend(self.picard)
        yield

    def redraw_in_steps(self) -> Iterator[None]:
        self.set_message("" if self.preview else WAITING)
        if self.preview is not None:
            table = self.preview.picard(self.lambdas)
            draw_lines(self.factors, table["index"], {"φ": (table["phi"], theme.stroke(theme.series(0), width=2))})
            yield
            names = {"solution": "Tikhonov φ|β/c|", "naive": "Naive |β/c|", "data": "Data |β|", "c": "Operator |c|"}
            pens = [theme.stroke(theme.series(index), width=2) for index in range(len(names))]
            lines = {label: (table[name], pen) for (name, label), pen in zip(names.items(), pens, strict=True)}
            draw_lines(self.picard, table["index"], dict(reversed(lines.items())))
            low, high = np.log10(np.array([table["c"].min(), table["naive"].max()]).clip(1e-12))
            low = min(low, np.log10(table["data"].min().clip(1e-12)))
            self.picard.setYRange(low, max(high, 0), padding=0.03)


class Signals(_Following):
    def __init__(self) -> None:
        super().__init__("One row as a signal")
        self.truth: np.ndarray | None = None
        self.row = 0
        self.setToolTip(
            "On the right the row is blurred sideways, given as much noise, and restored at the slider's λ: in "
            "standard form by SVD, and on first differences by GSVD. Without a truth, the restored row counts as sharp."
        )

    def build(self) -> Iterator[None]:
        self.profile = self.add_plot(0, 0, "This row of the image", "Column", "Value", name="profile")
        self.add_legend(self.profile)
        yield
        self.alone = self.add_plot(0, 1, "The row alone: 1-D deconvolution", "Sample", "Value", name="alone")
        self.add_legend(self.alone)
        yield

    def redraw_in_steps(self) -> Iterator[None]:
        self.set_message("" if self.preview else WAITING)
        if self.preview is None:
            return
        problem = self.preview.problem
        measured = problem.measured if model_named(problem.kind).measures_images else None
        row_problem = view_of(problem.kind).row_problem(problem)
        restored = self.preview.image(self.lambdas)
        images = {"measured": measured, "sharp": self.truth, "Tikhonov": restored}
        rows = {name: _row(image, self.row) for name, image in images.items() if image is not None}
        shown = {self.profile: rows}
        self.alone.setVisible(row_problem is not None)
        if row_problem is not None:
            sharp = rows["sharp"] if "sharp" in rows else _row(self.preview.suggested_image, self.row)
            shown[self.alone] = row_problem(sharp, self.preview.sigma, max(self.lambdas))
        for plot, signals in shown.items():
            yield
            draw_lines(plot, np.arange(len(next(iter(signals.values())))), signal_lines(signals))
            frame_signals(plot, signals)


def _row(image: np.ndarray, index: int) -> np.ndarray:
    """In grey, or as a magnitude."""
    row = image[index].reshape(image.shape[1], -1).mean(axis=1)
    return (np.abs(row) if np.iscomplexobj(row) else row).astype(float)
