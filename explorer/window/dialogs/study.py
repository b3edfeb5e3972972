"""Run images x kernels or masks x criteria, and watch the chart grow."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QGridLayout, QPlainTextEdit, QVBoxLayout, QWidget

from engine.models.protocol import MODELS
from engine.scene import Recipe, Scene
from explorer.window.models import view_of

# isort: split
import pyqtgraph as pg

from engine.files.batches import NOISE, Row, gather
from engine.reading.builders import spec_help
from engine.reading.endings import INPUT_ENDINGS
from engine.reading.sources import DRAWN
from engine.settings import DECIMALS, LABELS, METHODS, METRICS, PAPER_GRID, Settings
from engine.study import DEFAULT_CRITERIA, DEFAULT_METRIC, Study, bars, run_study
from explorer.window.dialogs.batch import BatchDialog, ask_folder
from explorer.window.views.plots.figure import Figure
from explorer.window.widgets import theme
from explorer.window.widgets.fields import Number, Select, Switch, button, row
from explorer.window.widgets.prompts import ask_open, file_filter
from explorer.window.workers.worker import Work

BORDERS = {"periodic": "Periodic, as in the paper", "real": "Real", "reflexive": "Reflexive"}


class StudyChart(Figure):
    def __init__(self) -> None:
        super().__init__("Study")
        self.rows: Sequence[Row] = ()
        self.scored_by = DEFAULT_METRIC
        self.plot = self.add_plot(x="Kernel or mask", y=f"Mean {LABELS[self.scored_by]}")
        self.legend = self.add_legend(self.plot)
        self.legend.setColumnCount(4)

    def redraw(self) -> None:
        self.plot.clear()
        self.legend.clear()
        self.set_message("" if self.rows else "The mean score of each criterion appears here as the study runs.")
        if not self.rows:
            return
        self.plot.setLabel("left", f"Mean {LABELS[self.scored_by]}")
        operators, width, series = bars(self.rows, self.scored_by)
        for name, (places, heights) in series.items():
            colour = theme.colour(name)
            self.plot.addItem(
                pg.BarGraphItem(
                    x=places,
                    height=heights,
                    width=0.92 * width,
                    brush=colour,
                    pen=pg.mkPen(None),
                    name=LABELS[name],
                )
            )
            for place, height in zip(places, heights, strict=True):
                number = pg.TextItem(
                    f"{height:.{DECIMALS[self.scored_by]}f}", theme.current().text, anchor=(0, 0.5), angle=90
                )
                number.setPos(place, height)
                self.plot.addItem(number)
        self.plot.getAxis("bottom").setTicks([list(enumerate(operators))])
        tallest = max(1, *(height for _, heights in series.values() for height in heights))
        self.plot.setRange(xRange=(-0.5, len(operators) - 0.5), yRange=(0, 1.2 * tallest), padding=0)


class Lines(QWidget):
    """Files or specs, one a line."""

    def __init__(self, tip: str, folders: bool) -> None:
        super().__init__()
        self.text = QPlainTextEdit(tabChangesFocus=True)
        self.text.setToolTip(tip)
        self.text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setFocusProxy(self.text)
        kinds = file_filter("Data", INPUT_ENDINGS)
        self.buttons = [button("Add file…", "Add a file to the list", lambda: ask_open(self, "Add", kinds, self._add))]
        if folders:
            tip = "Add every image of a folder"
            self.buttons.append(button("Add folder…", tip, lambda: ask_folder(self, tip, self._add)))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.text)
        layout.addWidget(row(*self.buttons))

    @property
    def lines(self) -> list[str]:
        return [line.strip() for line in self.text.toPlainText().splitlines() if line.strip()]

    def _add(self, path: str | Path) -> None:
        self.text.appendPlainText(str(path))


class StudyDialog(BatchDialog):
    def __init__(self, settings: Settings, scene: Scene | None = None, parent: QWidget | None = None) -> None:
        """It opens on `scene`'s model and, as far as a study can use them, its data."""
        super().__init__("Study: compare the criteria", parent)
        self.settings = settings
        self._patterns = {kind: model.pattern for kind, model in MODELS.items() if model.pattern}
        self.kind = Switch({kind: (MODELS[kind].label, MODELS[kind].description) for kind in self._patterns})
        self.images = Lines("Sharp images, one a line: a file, a folder or sample:NAME", folders=True)
        specs = [f"A {each.role}: a file, {spec_help(each.builders)}." for each in self._patterns.values()]
        tip = "\n".join(["One a line.", *specs])
        self.operators = Lines(tip, folders=False)
        self.noise = Number("The deviation of the added noise, as a fraction of white", 0, 1, 0.01)
        self.noise.display(NOISE)
        self.borders = Select("What lies past the image's edge", BORDERS)
        self.borders.display("periodic")
        grids = {"grid": f"The window's ({settings.grid.size:,} points)", "paper": f"The paper's ({PAPER_GRID.size:,})"}
        self.grid = Select("The grid that every criterion but the automatic one searches", grids)
        self.grid.display("grid")
        self.scored_by = Select(
            "What the oracle maximises and the chart shows", {name: LABELS[name] for name in METRICS}
        )
        self.scored_by.display(DEFAULT_METRIC)
        boxes = QWidget()
        layout = QGridLayout(boxes)
        layout.setContentsMargins(0, 0, 0, 0)
        self.criteria = {}
        for index, name in enumerate(dict.fromkeys((*DEFAULT_CRITERIA, *METHODS[settings.method].criteria))):
            box = self.criteria[name] = QCheckBox(LABELS[name])
            box.setChecked(name in DEFAULT_CRITERIA)
            box.setToolTip("Tune by this criterion, and give it a bar in the chart")
            layout.addWidget(box, *divmod(index, 2))

        self.form.add("Problem", self.kind)
        self.form.add("Images", self.images)
        self.form.add("Kernels or masks", self.operators)
        self.form.add("Noise", self.noise)
        self.form.add("Borders", self.borders)
        self.form.add("Criteria", boxes)
        self.form.add("Metric", self.scored_by)
        self.form.add("Grid", self.grid)
        self.form.add("Results in", self.out)
        self.form.setRowVisible(self.grid, "grid" in METHODS[settings.method].searches)
        self.out.set_fallback(Path.home() / "pnp-study")
        self.out.line.setToolTip("The folder for the results. A study that was stopped goes on from what it holds")
        self.controls.setFixedWidth(self.fontMetrics().horizontalAdvance("m" * 34))
        self.chart = StudyChart()
        self.body.addWidget(self.chart, 1)

        self.kind.chosen.connect(self._choose_kind)
        self._images = {kind: view_of(kind).study_images for kind in self._patterns}
        self._operators = {kind: view_of(kind).study_patterns or (own.example,) for kind, own in self._patterns.items()}
        kind = Recipe.kind
        if scene is not None and scene.recipe.kind in self._patterns:
            kind = scene.recipe.kind
            self._adopt(scene)
        self.kind.display(kind)
        self._choose_kind(kind)
        self.resize(1040, 600)

    def batch(self, out: Path) -> Work:
        kind = next(kind for kind, each in self.kind.buttons.items() if each.isChecked())
        study = Study(
            images=tuple(gather(self.images.lines)),
            kind=kind,
            operators=tuple(self.operators.lines),
            criteria=tuple(name for name, box in self.criteria.items() if box.isChecked()),
            noise=self.noise.value(),
            borders=self.borders.currentData(),
            settings=replace(self.settings, search=self.grid.currentData(), parameters=None, region=None),
            metric=self.scored_by.currentData(),
        )
        self.chart.scored_by = study.metric
        return lambda: run_study(study, out)

    def show_rows(self) -> None:
        self.chart.rows = self.rows
        self.chart.request_redraw()

    def outcome(self) -> str:
        return f"The tables and the chart are in {self.out.path}."

    def _adopt(self, scene: Scene) -> None:
        """A study degrades sharp images, so a measurement with no truth leaves the examples in place."""
        recipe = scene.recipe
        if scene.truth is not None:
            sharp = recipe.truth if recipe.mode == "restore" and recipe.truth else recipe.source
            self._images[recipe.kind] = (sharp,)
        if recipe.pattern and recipe.pattern != DRAWN:
            self._operators[recipe.kind] = (recipe.pattern,)
        if recipe.mode == "simulate":
            self.noise.display(recipe.noise)
        if "borders" in recipe.model.options:
            self.borders.display(recipe.borders)

    def _choose_kind(self, kind: str) -> None:
        """The lists follow the kind, unless the user has edited them."""
        self.borders.setEnabled("borders" in MODELS[kind].options)
        for field, examples in ((self.images, self._images), (self.operators, self._operators)):
            if tuple(field.lines) in ((), *examples.values()):
                field.text.setPlainText("\n".join(examples[kind]))
