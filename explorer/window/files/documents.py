"""Opening files and saving workspaces, without ever losing work unasked."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from engine.files.outputs import check_outputs
from engine.files.workspace import SUFFIX, Workspace, is_workspace, save_workspace
from engine.reading.endings import INPUT_ENDINGS, SAMPLE
from engine.scene import SAMPLES
from explorer.window.state import State
from explorer.window.widgets.preferences import note_recent
from explorer.window.widgets.prompts import Button, ask, ask_folder, ask_open, ask_save, file_filter
from explorer.window.workers.loader import SceneLoader
from explorer.window.workers.worker import Then, Writer

DATA_FILES = file_filter("Images and arrays", INPUT_ENDINGS)
ROLE_TITLES = {
    "kernel": "Open a blur kernel",
    "mask": "Open a sampling mask",
    "maps": "Open coil maps",
    "truth": "Open the true image",
}


class Documents(QObject):
    def __init__(self, window: QWidget, state: State, loader: SceneLoader) -> None:
        super().__init__(window)
        self.window, self.state, self.loader = window, state, loader
        self.writer = Writer(self, state.complain)

    def ask_open(self) -> None:
        kinds = file_filter("Images, k-space and workspaces", (*INPUT_ENDINGS, SUFFIX))
        ask_open(
            self.window,
            "Open a file, or a measurement together with its kernel or mask",
            kinds,
            self.open,
            several=True,
        )

    def ask_series(self) -> None:
        ask_folder(self.window, "Open a folder that holds a DICOM series", self.open)

    def ask_file(self, role: str) -> None:
        ask_open(self.window, ROLE_TITLES.get(role, f"Open a {role}"), DATA_FILES, partial(self.loader.use_file, role))

    def open(self, path: str | Path, *others: Path) -> None:
        """A workspace, "sample:NAME", or a data file and perhaps its kernel or mask, in either order."""
        if len(others) > 1:
            self.state.complain("Open one file, or one with its kernel or mask. For many, use Run > Apply to a folder.")
        else:
            self.confirm(partial(self._open, str(path), *others))

    def confirm(self, then: Then) -> None:
        """Go on to `then`, which ends the present work, once that is saved or given up."""
        if not self.state.unsaved:
            then()
            return
        text = f"The results for “{self.state.name}” have not been saved as a workspace. Save them first?"
        save = partial(self.save, then)
        ask(self.window, "Unsaved work", text, {Button.Save: save, Button.Discard: then, Button.Cancel: None})

    def save(self, then: Then | None = None) -> None:
        if self.state.path is None:
            self.save_as(then)
        else:
            self._write(self.state.path, then)

    def save_as(self, then: Then | None = None) -> None:
        kinds = {"PnP Explorer workspace": SUFFIX}
        ask_save(self.window, "Save the workspace", self.state.name, kinds, lambda path, _: self._write(path, then))

    def _open(self, name: str, *others: Path) -> None:
        path = Path(name).absolute()
        if name.startswith(SAMPLE) and (sample := SAMPLES.get(name.removeprefix(SAMPLE))):
            self.loader.open_recipe(sample.recipe)
        elif is_workspace(path):
            self.loader.open_workspace(path, partial(self._opened_workspace, path))
        else:
            self.loader.open_files([path, *others], self._opened_data)

    def _opened_workspace(self, path: Path) -> None:
        note_recent(path)
        self.state.mark_saved(path, self.state.revision)

    def _opened_data(self) -> None:
        note_recent(Path(self.state.recipe.source))

    def _write(self, path: Path, then: Then | None) -> None:
        if self.state.scene is None:
            return
        path = path if is_workspace(path) else path.with_name(path.name + SUFFIX)
        workspace, revision, opening = self.state.snapshot(), self.state.revision, self.state.openings

        def written(_: None) -> None:
            note_recent(path)
            if opening == self.state.openings:
                self.state.mark_saved(path, revision)
            self.state.noted.emit(f"Saved {path.name}")
            if then is not None:
                then()

        self.state.dismiss_error()
        self.writer.write(partial(_save, path, workspace, self.state.input_files), written)


def _save(path: Path, workspace: Workspace, inputs: list[str]) -> None:
    check_outputs([path], inputs)
    save_workspace(path, workspace)
