"""Learn Tikhonov's lambdas from examples under the window's kernel or mask; save, load and apply them."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from engine.errors import InputError
from engine.models import model_named
from engine.problem import Problem
from explorer.window.dialogs.batch import FolderField, JobDialog
from explorer.window.views.tikhonov.learning import ROTATIONS, Boxes, Example, Growth, other_photographs
from explorer.window.views.tikhonov.regularisers import RegulariserPicker
from explorer.window.widgets.fields import Number, Select, button, label, row
from explorer.window.widgets.prompts import ask_open, ask_save, file_filter
from explorer.window.workers.worker import Work

if TYPE_CHECKING:
    from engine.tikhonov.learned import Learned
    from engine.tikhonov.learning import LearningProgress, Report

FILES = "Learned parameters"
KINDS = {"images": "Images", "columns": "Columns, as 1-D signals", "pairs": "Pairs, already blurred"}
LOSSES = {"norm": "p-norm, p =", "huber": "Huber"}


class LearnDialog(JobDialog):
    parameters_chosen = Signal(object)
    previewed = Signal(object, str, bool)

    def __init__(
        self, problem: Problem, regularisers: tuple[str, ...], parent: QWidget | None = None, source: str = ""
    ) -> None:
        super().__init__("Learn λ from examples", parent)
        self.problem, self.source = problem, source
        self.report: Report | None = None
        self.learned: Learned | None = None

        self.folder = FolderField("A folder of sharp images. Left empty, the bundled samples are used")
        self.folder.line.setPlaceholderText("Bundled samples")
        kinds = KINDS if model_named(problem.kind).measures_images else {"images": KINDS["images"]}
        self.kind = Select("What one example is", kinds)
        self.kind.display("images")
        self.pairs = FolderField("A folder with the measurement of each sharp image, under the same name")
        self.noise = [
            Number(f"The {end} simulated noise, as a fraction of white", 0, 10, 0.01) for end in ("least", "most")
        ]
        self.rotations = Number("Each image is used at this many evenly spaced angles", 1, 360, integer=True)
        self.regularisers = RegulariserPicker()
        self.regularisers.set_regularisers(regularisers)
        self.loss = Select("How the error of a reconstruction is measured", LOSSES)
        self.loss.display("norm")
        self.power = Number("2 is the squared error; a larger power weighs the worst pixels more", 1, 20)
        for number, value in zip((*self.noise, self.rotations, self.power), (0.01, 0.05, ROTATIONS, 2), strict=True):
            number.display(value)
        self.compare = QCheckBox("Compare with other methods")
        self.compare.setToolTip("The free filter, GCV, each example's own best λ, and learning from fewer examples")
        self.compare.setChecked(True)
        self.result_text = label()
        self.form.add("Sharp images", self.folder)
        self.form.add("Examples", self.kind)
        self.form.add("Blurred images", self.pairs)
        self.form.add("Noise, from–to", row(*self.noise))
        self.form.add("Rotations", self.rotations)
        self.form.add("Regularisers", self.regularisers)
        self.form.add("Loss", row(self.loss, self.power))
        self.form.addRow(self.compare)
        self.form.addRow(self.result_text)
        self.controls.setFixedWidth(self.fontMetrics().height() * 23)

        self.boxes, self.growth, self.example = Boxes(), Growth(), Example()
        plots = QGridLayout()
        plots.addWidget(self.boxes, 0, 0, 1, 2)
        plots.addWidget(self.growth, 1, 0)
        plots.addWidget(self.example, 1, 1)
        plots.setRowStretch(0, 4)
        plots.setRowStretch(1, 3)
        self.body.addLayout(plots, 1)

        self.load = button("Load…", "Open parameters that were learned before", self._ask_load)
        self.save = button("Save…", "Keep the learned parameters in a file", self._ask_save)
        self.apply = button("Apply λ", "Restore the window's image with the learned λ", self._apply)
        self.filter = button("Apply free filter", "It holds only for this operator and size", self._filter)
        for place, each in enumerate((self.load, self.save, self.apply, self.filter), 1):
            each.setAutoDefault(False)
            self.footer.insertWidget(place, each)
        self.kind.chosen.connect(self._follow_form)
        self.loss.chosen.connect(self._follow_form)
        self._follow_form()
        self._show(None)
        self.resize(1180, 660)

    def start(self) -> None:
        if not self.worker.busy:
            self.start_or_stop()

    def job(self) -> Work:
        kind, problem, compare = self.kind.currentData(), self.problem, self.compare.isChecked()
        folder, pairs = self.folder.typed, self.pairs.typed
        if kind == "pairs" and not (folder and pairs):
            raise InputError("Pairs need a folder of sharp images and one of blurred images.")
        loss = "huber" if self.loss.currentData() == "huber" else str(self.power.value())
        fields: dict[str, Any] = {
            "regularisers": self.regularisers.regularisers,
            "noise": tuple(number.value() for number in self.noise),
            "rotations": 1 if kind == "pairs" else int(self.rotations.value()),
            "columns": kind == "columns",
        }
        self.report, source = None, self.source
        self._show(None)

        def work() -> Iterable["LearningProgress"]:
            from engine.files.batches import files_in
            from engine.tikhonov.examples import Plan
            from engine.tikhonov.learning import EXTRAS, learn
            from engine.tikhonov.losses import parse_loss

            sharp = tuple(map(str, files_in(folder))) if folder else other_photographs(source)
            measured = tuple(map(str, files_in(pairs))) if pairs and kind == "pairs" else ()
            return learn(Plan(sharp, measured, loss=parse_loss(loss), **fields), problem, EXTRAS if compare else ())

        return work

    def absorb(self, steps: Sequence["LearningProgress"]) -> None:
        from engine.tikhonov.learning import Report

        self.report = self.report or Report()
        if news := [step for step in steps if step.outcome or step.curve or step.learned or step.example]:
            for step in news:
                self.report.absorb(step)
            self._show(self.report.learned)

    def outcome(self) -> str:
        return "Learned."

    def _show(self, learned: "Learned | None") -> None:
        self.learned = learned
        for figure in (self.boxes, self.growth, self.example):
            figure.set_report(self.report)
        self.example.setVisible(bool(self.report and self.report.example))
        self.result_text.setText(f"Learned from {learned.origin}:\n{learned.parameters.describe()}" if learned else "")
        self.save.setEnabled(learned is not None)
        self.apply.setEnabled(learned is not None)
        self.filter.setEnabled(learned is not None and learned.free is not None and learned.free.factors.ndim == 2)

    def _follow_form(self) -> None:
        has_pairs = self.kind.currentData() == "pairs"
        self.form.setRowVisible(self.pairs, has_pairs)
        for widget in (*self.noise, self.rotations):
            widget.setEnabled(not has_pairs)
        self.power.setEnabled(self.loss.currentData() == "norm")

    def _attempt(self, act: Callable[[], object], success: str) -> None:
        try:
            act()
        except InputError as error:
            self.say(str(error), "error")
        else:
            self.say(success)

    def _ask_load(self) -> None:
        def load(path: Path) -> None:
            from engine.tikhonov.learned import load_learned

            learned, self.report = load_learned(path), None
            self.worker.discard()
            self._show(learned)

        ask_open(
            self,
            "Load",
            file_filter(FILES, [".json"]),
            lambda path: self._attempt(lambda: load(path), f"Loaded {path.name}."),
        )

    def _ask_save(self) -> None:
        from engine.tikhonov.learned import save_learned

        if learned := self.learned:
            ask_save(
                self,
                "Save",
                "learned",
                {FILES: ".json"},
                lambda path, _: self._attempt(lambda: save_learned(path, learned), f"Saved {path.name}."),
            )

    def _apply(self) -> None:
        if self.learned:
            self.parameters_chosen.emit(self.learned.parameters)
            self.say("Applied to the window's image.")

    def _filter(self) -> None:
        if learned := self.learned:
            self._attempt(
                lambda: self.previewed.emit(learned.filtered(self.problem), "Learned free filter", True),
                "Applied to the window's image.",
            )
