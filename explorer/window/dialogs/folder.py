"""Apply the window's kernel or mask, and its parameters or its search, to every file of a folder."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QBoxLayout, QTreeWidget, QTreeWidgetItem, QWidget

from engine.errors import InputError
from engine.folder import FORMATS, restore_folder
from engine.scene import Scene
from engine.settings import Parameters, Settings
from engine.stacks.slices import without_places
from explorer.window.dialogs.batch import BatchDialog, FolderField
from explorer.window.widgets import theme
from explorer.window.widgets.fields import Select, Switch, label
from explorer.window.widgets.small import plain_tip
from explorer.window.workers.worker import Work


class FolderDialog(BatchDialog):
    def __init__(
        self, scene: Scene, settings: Settings, parameters: Parameters | None, parent: QWidget | None = None
    ) -> None:
        super().__init__("Apply to a folder", parent)
        self.scene, self.settings, self.parameters = scene, settings, parameters
        self.folder = FolderField("The folder of files to restore")
        self.folder.changed.connect(self._suggest_output)
        self.way = Switch(
            {
                "fixed": ("These parameters", "Quick, and right for files of one kind, scale and noise level"),
                "tune": ("Tune each file", "Choose the parameters afresh for every file"),
            }
        )
        self.way.display("tune" if parameters is None else "fixed")
        self.way.buttons["fixed"].setEnabled(parameters is not None)
        self.reading = Select(
            "Whether each file is a measurement, or a sharp image to degrade first",
            {"restore": "Measurements, to restore", "simulate": "Sharp images, to degrade and restore"},
        )
        self.reading.display(scene.recipe.mode)
        self.format = Select("The format of the results", {"": "Like each input"} | {end: end for end in FORMATS})
        self.format.display("")

        self.kernel = Select("One kernel suits the frames of one lens or microscope, and not hand-held photographs")
        in_use = f"This one for all: {scene.finding.proposal.label}" if scene.finding else "Found once, for all"
        self.kernel.display("each", {"each": "Found for each file", "one": in_use})

        recipe = scene.recipe
        if scene.questions and scene.questions.kernel is None:
            self.form.add("Kernel", self.kernel)
        elif pattern := recipe.model.pattern:
            name = Path(recipe.pattern).name if recipe.pattern else "That of each file"
            borders = f", with {recipe.borders} borders" if "borders" in recipe.model.options else ""
            self.form.add(pattern.role.capitalize(), label(name + borders))
        self.form.add("Parameters", label(parameters.describe() if parameters else "None chosen yet"))
        self.form.add("Use", self.way)
        self.form.add("Folder", self.folder)
        self.form.add("Its files are", self.reading)
        self.form.add("Results in", self.out)
        self.form.add("Format", self.format)

        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setAccessibleName("The outcome for each file")
        self.table.setHeaderLabels(["File", "Outcome", "Details"])
        self.table.setColumnWidth(0, 180)
        self.body.setDirection(QBoxLayout.Direction.TopToBottom)
        self.body.addWidget(self.table, 1)
        self.folder.setFocus()
        self.resize(820, 560)

    def batch(self, out: Path) -> Work:
        if (folder := self.folder.path) is None:
            raise InputError("Choose the folder of files to restore.")
        settings, scene, ending = self.settings, self.scene, self.format.currentData() or None
        if self.parameters is not None and self.way.buttons["fixed"].isChecked():
            settings = settings.fixing(self.parameters)
        elif settings.search == "manual":
            settings = replace(settings, search="auto")
        recipe = replace(without_places(scene.recipe, scene), mode=self.reading.currentData())
        one_kernel = self.kernel.currentData() == "one"
        return lambda: restore_folder(folder, out, recipe, settings, ending, scene, one_kernel=one_kernel)

    def show_rows(self) -> None:
        if not self.rows:
            self.table.clear()
        for row in self.rows[self.table.topLevelItemCount() :]:
            warning = row.get("warning")
            outcome, details = ("Warning", warning) if warning else (row["status"].capitalize(), row["message"])
            item = QTreeWidgetItem(self.table, [row["file"], outcome, self._in_brief(details, row["file"])])
            item.setToolTip(2, plain_tip(details))
            if warning or row["status"] == "skipped":
                item.setForeground(1, QColor(theme.current().error))
            self.table.scrollToItem(item)

    def outcome(self) -> str:
        restored = sum(row["status"] == "restored" for row in self.rows)
        warned = sum(bool(row.get("warning")) for row in self.rows)
        remark = f" ({warned} with a warning)" if warned else ""
        return f"{restored} restored{remark}, {len(self.rows) - restored} skipped. {self.table_name} lists them all."

    def _in_brief(self, details: str, file: str) -> str:
        """Less what the dialog shows already, which would push the news out of sight."""
        if self.parameters is not None:
            details = details.removeprefix(f"{self.parameters.describe()}; ")
        return details.partition(f"{file}: ")[2] or details

    def _suggest_output(self) -> None:
        self.out.set_fallback(self.folder.path and self.folder.path / "restored")
