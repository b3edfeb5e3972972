"""The strip that presents a lesson above the images."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QButtonGroup,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from explorer import theme
from explorer.lessons import Lesson
from explorer.views.widgets import Caption, button

MOST_LINES = 7  # a longer text scrolls, and leaves the pictures their room


class LessonPanel(QFrame):
    step_chosen = Signal(object)
    closed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.lesson: Lesson | None = None
        self.title = Caption()
        self.title.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.text, self.equation, self.task = (QLabel(wordWrap=True) for _ in range(3))
        self.steps = QButtonGroup(self)
        self.close_button = button("Close", "Leave the lesson; its problem stays open")
        self._step_row = QHBoxLayout()
        self._body = QScrollArea(widgetResizable=True)
        self._lay_out()
        self.steps.idClicked.connect(self._choose)
        self.close_button.clicked.connect(self._close)
        theme.signals.changed.connect(self._fit)
        self.hide()

    def open(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self.title.setText(lesson.title)
        self.equation.setText(lesson.equation)
        self.task.setText(lesson.task and f"Try this: {lesson.task}")
        for old in self.steps.buttons():
            self.steps.removeButton(old)
            old.hide()
            old.deleteLater()
        for index, step in enumerate(lesson.steps):
            tool = button(f"{index + 1}  {step.label.replace('&', '&&')}", step.text, checkable=True)
            tool.setProperty("role", "segment")
            tool.setMinimumWidth(24)
            self.steps.addButton(tool, index)
            self._step_row.addWidget(tool)
        self.show()
        self.steps.button(0).click()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _lay_out(self) -> None:
        self.setProperty("role", "card")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.title.setProperty("role", "heading")
        self.equation.setProperty("role", "equation")
        self.task.setProperty("role", "task")
        page = QWidget()
        grid = QGridLayout(page)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(18)
        grid.setVerticalSpacing(3)
        grid.addWidget(self.text, 0, 0, 2, 1)
        grid.addWidget(self.equation, 0, 1)
        grid.addWidget(self.task, 1, 1)
        grid.setColumnStretch(0, 4)
        grid.setColumnStretch(1, 3)
        grid.setRowStretch(1, 1)
        for label in (self.text, self.equation, self.task):
            label.setTextFormat(Qt.TextFormat.PlainText)
            label.setAlignment(Qt.AlignmentFlag.AlignTop)
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            label.setWordWrap(True)
        self._body.setWidget(page)
        self._body.setFrameShape(QFrame.Shape.NoFrame)
        self._body.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._body.viewport().setAutoFillBackground(False)
        page.setAutoFillBackground(False)
        top = QHBoxLayout()
        top.addWidget(self.title, 1)
        top.addLayout(self._step_row)
        top.addSpacing(10)
        top.addWidget(self.close_button)
        column = QVBoxLayout(self)
        column.setContentsMargins(10, 5, 6, 6)
        column.setSpacing(3)
        column.addLayout(top)
        column.addWidget(self._body)

    def _fit(self) -> None:
        if (page := self._body.widget()) is not None:
            needed = page.heightForWidth(self._body.width() - 10)
            self._body.setFixedHeight(min(max(needed, 0), MOST_LINES * self.fontMetrics().lineSpacing()))

    def _choose(self, index: int) -> None:
        assert self.lesson is not None
        step = self.lesson.steps[index]
        self.text.setText(f"{self.lesson.text}\n▸ {step.text}" if step.text else self.lesson.text)
        self._fit()
        self.step_chosen.emit(step)

    def _close(self) -> None:
        self.lesson = None
        self.hide()
        self.closed.emit()
