"""Questions for the user. None blocks, so a run goes on behind them: the answer arrives through a callback."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QHeaderView, QMessageBox, QToolButton, QWidget

from explorer.window.widgets.preferences import recall, remember
from explorer.window.widgets.tools import themed_icon

Button = QMessageBox.StandardButton
ARROWS = {"backButton": "arrow-left", "forwardButton": "arrow-right", "toParentButton": "arrow-up"}


def present(dialog: QDialog) -> None:
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def file_filter(name: str, endings: Iterable[str]) -> str:
    return f"{name} ({' '.join(f'*{ending}' for ending in sorted(endings))})"


def ask_open(parent: QWidget, title: str, kinds: str, then: Callable[..., object], several: bool = False) -> None:
    """`then` gets the path, or each of `several` as an argument."""
    dialog = _file_dialog(parent, title, [kinds, "All files (*)"], then)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles if several else QFileDialog.FileMode.ExistingFile)
    dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
    present(dialog)


def ask_folder(parent: QWidget, title: str, then: Callable[[Path], object]) -> None:
    dialog = _file_dialog(parent, title, [], then)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    present(dialog)


def ask_save(
    parent: QWidget, title: str, stem: str, kinds: Mapping[str, str], then: Callable[[Path, str], object]
) -> None:
    """`kinds` maps the name of each format to its ending. `then` gets the path and the name of the format chosen."""
    names = {file_filter(name, [ending]): name for name, ending in kinds.items()}
    dialog = _file_dialog(parent, title, list(names), lambda path: then(path, names[dialog.selectedNameFilter()]))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(kinds.values())))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(kinds[names[chosen]]))
    dialog.selectFile(f"{stem}.{dialog.defaultSuffix()}")
    present(dialog)


def ask(parent: QWidget, title: str, text: str, answers: Mapping[Button, Callable[[], object] | None]) -> QMessageBox:
    """The first answer is the default."""
    box = QMessageBox(QMessageBox.Icon.Question, title, text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    for answer in answers:
        box.addButton(answer)
    box.setDefaultButton(next(iter(answers)))

    def answered() -> None:
        if act := answers.get(box.standardButton(box.clickedButton())):
            act()

    box.finished.connect(answered)
    present(box)
    return box


def _file_dialog(parent: QWidget, title: str, filters: list[str], then: Callable[..., object]) -> QFileDialog:
    dialog = QFileDialog(parent.window(), title, recall("folder", ""))
    dialog.setNameFilters(filters)
    _mend_qts_own(dialog)

    def chosen() -> None:
        paths = [Path(file) for file in dialog.selectedFiles()]
        remember("folder", str(paths[0].parent))
        then(*paths)

    dialog.accepted.connect(chosen)
    return dialog


def _mend_qts_own(dialog: QFileDialog) -> None:
    """It shows where the desktop has none. Its black arrows vanish in the dark theme, and its columns are elided."""
    for name, glyph in ARROWS.items():
        if arrow := dialog.findChild(QToolButton, name):
            arrow.setIcon(themed_icon(glyph))
    if header := dialog.findChild(QHeaderView):
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
