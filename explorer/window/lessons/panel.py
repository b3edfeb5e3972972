"""The strip that presents a lesson above the images."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from explorer.window.lessons.reading import Lesson
from explorer.window.widgets import theme
from explorer.window.widgets.small import Caption, button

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
        self.brief = button("Brief", "Keep only this step's sentence and the equation, for larger pictures", True)
        self._presenting = False
        self._step_row = QHBoxLayout()
        self._body = QScrollArea(widgetResizable=True)
        self._lay_out()
        self.steps.idClicked.connect(self._choose)
        self.close_button.clicked.connect(self._close)
        self.brief.toggled.connect(self._write)
        theme.signals.changed.connect(self._follow_theme)
        self._follow_theme()
        self.hide()

    def open(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self.title.setText(lesson.title)
        self.equation.setText(lesson.equation)
        self.equation.setVisible(bool(lesson.equation))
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
        beside = QVBoxLayout()
        beside.setSpacing(3)
        beside.addWidget(self.equation)
        beside.addWidget(self.task)
        beside.addStretch()
        row = QHBoxLayout(page)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(18)
        row.addWidget(self.text, 4)
        row.addLayout(beside, 3)
        for label in (self.text, self.equation, self.task):
            label.setTextFormat(Qt.TextFormat.PlainText)
            label.setAlignment(Qt.AlignmentFlag.AlignTop)
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._body.setWidget(page)
        self._body.setFrameShape(QFrame.Shape.NoFrame)
        self._body.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._body.viewport().setAutoFillBackground(False)
        page.setAutoFillBackground(False)
        top = QHBoxLayout()
        top.addWidget(self.title, 1)
        top.addLayout(self._step_row)
        top.addSpacing(10)
        top.addWidget(self.brief)
        top.addWidget(self.close_button)
        column = QVBoxLayout(self)
        column.setContentsMargins(10, 5, 6, 6)
        column.setSpacing(3)
        column.addLayout(top)
        column.addWidget(self._body)

    def _fit(self) -> None:
        part = (self.width() - 46) // 7
        beside = sum(label.heightForWidth(3 * part) + 3 for label in (self.equation, self.task) if not label.isHidden())
        needed = max(self.text.heightForWidth(4 * part), beside)
        self._body.setFixedHeight(min(needed, MOST_LINES * self.fontMetrics().lineSpacing()))

    def _follow_theme(self) -> None:
        if self._presenting != theme.current().presentation:
            self._presenting = not self._presenting
            self.brief.setChecked(self._presenting)
        self._fit()

    def _write(self) -> None:
        if self.lesson is not None:
            step, brief = self.lesson.steps[self.steps.checkedId()], self.brief.isChecked()
            sentences = (self.lesson.text, step.text and f"▸ {step.text}")
            self.text.setText(step.text or self.lesson.text if brief else "\n".join(filter(None, sentences)))
            self.task.setVisible(not brief)
            self._fit()

    def _choose(self, index: int) -> None:
        assert self.lesson is not None
        self._write()
        self.step_chosen.emit(self.lesson.steps[index])

    def _close(self) -> None:
        self.lesson = None
        self.hide()
        self.closed.emit()
