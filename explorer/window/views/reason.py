"""Under the images: the sentence that says why, and a list of how the files were read."""

import re
from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from explorer.window.widgets.fields import Fold, label

READING = re.compile(r"read with (?P<key>[\w-]+)=(?P<chosen>.+?) \(of (?P<options>.+)\)$")


class Reason(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.sentence = label(role="muted")
        self.fold = Fold("Notes", "How the files were read, and what was found in them")
        self.notes = label(role="notes")
        self.notes.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._count = 0
        grid = QGridLayout(self)
        grid.setContentsMargins(2, 0, 0, 0)
        grid.setVerticalSpacing(2)
        grid.addWidget(self.sentence, 0, 0)
        grid.addWidget(self.notes, 1, 0)
        grid.addWidget(self.fold, 0, 1, 2, 1, Qt.AlignmentFlag.AlignTop)
        grid.setColumnStretch(0, 1)
        grid.setRowStretch(0, 1)  # which sets the sentence level with the fold
        self.fold.setChecked(True)
        self.fold.toggled.connect(self._reflect)
        self._reflect()

    def display(self, sentences: Iterable[str], notes: Iterable[str]) -> None:
        lines = [f"•  {_sentence(in_plain_words(note))}" for note in notes]
        self._count = len(lines)
        sentence = " ".join(_sentence(text) for text in sentences if text)
        if bool(sentence) != bool(self.sentence.text()):  # the notes come first, until there is a result to explain
            self.fold.setChecked(not sentence)
        self.sentence.setText(sentence)
        self.notes.setText("\n".join(lines))
        self._reflect()

    def _reflect(self) -> None:
        self.sentence.setVisible(bool(self.sentence.text()))
        self.fold.display(f"({self._count})")
        self.fold.setVisible(bool(self._count))
        self.notes.setVisible(bool(self._count) and self.fold.isChecked())


def in_plain_words(note: str) -> str:
    """The readers name a choice as the command takes it, which means little in the window."""

    def reworded(found: re.Match[str]) -> str:
        others = [f"“{option}”" for option in found["options"].split(" | ") if option != found["chosen"]]
        name = found["key"].replace("-", " ").capitalize()
        return f"“{found['chosen']}” was taken for {name}. The Image card also offers {', '.join(others)}"

    return READING.sub(reworded, note).replace("--size", "“Height, width”")


def _sentence(text: str) -> str:
    return text.rstrip(".") + "."
