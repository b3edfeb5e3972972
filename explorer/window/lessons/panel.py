"""The strip that presents a lesson above the images."""

from functools import partial

from PySide6.QtCore import QMargins, Qt, Signal
from PySide6.QtGui import QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import (
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from explorer.window.lessons.lesson import Lesson, LessonStep
from explorer.window.widgets import theme
from explorer.window.widgets.fields import label
from explorer.window.widgets.small import Caption, button

FEWEST_LINES = 3.2  # so that the pictures do not jump as the sentence changes
MOST_LINES = 7  # a longer text scrolls, and leaves the pictures their room
GAP, MARGINS = 18, QMargins(10, 4, 6, 4)
STEP_KEYS = {Qt.Key.Key_PageUp: -1, Qt.Key.Key_PageDown: 1}


class LessonPanel(QFrame):
    step_chosen = Signal(object)
    closed = Signal()

    def __init__(self, knobs: QWidget) -> None:
        super().__init__()
        self.lesson: Lesson | None = None
        self.title = Caption()
        self.text, self.sentence = label(role="muted"), label()
        self.equation, self.task = label(role="equation"), label(role="task")
        self.steps = QButtonGroup(self)
        self.reset = button("Reset", "Undo your changes to this step")
        self.all_controls = button("Controls", "Show all the controls. A change to any of them reruns the step.", True)
        self.brief = button("Brief", "Hide the introduction and the exercise, for larger pictures", True)
        self.close_button = button("Close", "Leave the lesson; its problem stays open")
        self.all_controls.setChecked(True)
        self._presenting = False
        self._step_row = QHBoxLayout()
        self._body, self._page = QScrollArea(widgetResizable=True), QWidget()
        self._lay_out(knobs)
        self.steps.idClicked.connect(self._choose)
        self.reset.clicked.connect(self._choose)
        self.close_button.clicked.connect(self._close)
        self.brief.toggled.connect(self._abridge)
        for key, stride in STEP_KEYS.items():  # they work only while the strip is on show
            QShortcut(QKeySequence(key), self).activated.connect(partial(self._advance, stride))
        theme.let_grow(self.title, self.text, self.sentence, self.equation, self.task)
        theme.signals.changed.connect(self._follow_theme)
        self._follow_theme()
        self.hide()

    @property
    def step(self) -> LessonStep:
        assert self.lesson is not None
        return self.lesson.steps[self.steps.checkedId()]

    def open(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self.title.setText(lesson.title)
        self.text.setText(lesson.text)
        self.task.setText(lesson.task and f"Try this: {lesson.task}")
        for old in self.steps.buttons():
            self.steps.removeButton(old)
            old.hide()
            old.deleteLater()
        for index, step in enumerate(lesson.steps):
            tip = f"{step.text}\nPageUp and PageDown move through the steps.".lstrip()
            tool = button(f"{index + 1}  {step.label.replace('&', '&&')}", tip, checkable=True)
            tool.setProperty("role", "segment")
            tool.setMinimumWidth(24)
            self.steps.addButton(tool, index)
            self._step_row.addWidget(tool)
            tool.show()  # now, so that it can take the focus
        self.show()
        self.steps.button(0).click()

    def say(self, answer: str | None = None) -> None:
        """An `answer` to what the user has changed takes the place of the step's own text."""
        self.sentence.setText(self.step.text if answer is None else answer)
        self.reset.setEnabled(answer is not None)
        self._abridge()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _lay_out(self, knobs: QWidget) -> None:
        self.setProperty("role", "card")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.title.setProperty("role", "heading")
        self.title.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        row = QHBoxLayout(self._page)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(GAP)
        for widgets in ((self.text, self.sentence), (self.equation, self.task, knobs)):
            row.addLayout(stack := QVBoxLayout(), 1)
            stack.setSpacing(3)
            for widget in widgets:
                widget.setSizePolicy(_as_narrow_as_needed(widget))
                stack.addWidget(widget)
            stack.addStretch()
        self._body.setWidget(self._page)
        self._body.setFrameShape(QFrame.Shape.NoFrame)
        self._body.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._body.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._body.viewport().setAutoFillBackground(False)
        self._page.setAutoFillBackground(False)
        top = QHBoxLayout()
        top.addWidget(self.title, 1)
        top.addLayout(self._step_row)
        top.addSpacing(10)
        for tool in (self.reset, self.all_controls, self.brief, self.close_button):
            top.addWidget(tool)
        column = QVBoxLayout(self)
        column.setContentsMargins(MARGINS)
        column.setSpacing(3)
        column.addLayout(top)
        column.addWidget(self._body)

    def _fit(self) -> None:
        line = self.sentence.fontMetrics().lineSpacing()
        needed = self._page.heightForWidth(self.contentsRect().marginsRemoved(MARGINS).width())
        self._body.setFixedHeight(min(max(needed, round(FEWEST_LINES * line)), MOST_LINES * line))

    def _follow_theme(self) -> None:
        if self._presenting != theme.current().presentation:
            self._presenting = not self._presenting
            self.brief.setChecked(self._presenting)
            self.all_controls.setChecked(not self._presenting)
        self._fit()

    def _abridge(self) -> None:
        is_brief = self.brief.isChecked()
        self.text.setVisible(not (is_brief and self.sentence.text()))
        self.sentence.setVisible(bool(self.sentence.text()))
        self.task.setVisible(bool(self.task.text()) and not is_brief)
        self._fit()

    def _choose(self) -> None:
        self.steps.button(self.steps.checkedId()).setFocus()  # the step may hide the control that has it
        self.equation.setText(self.step.equation)
        self.equation.setVisible(bool(self.step.equation))
        self.step_chosen.emit(self.step)
        self.say()

    def _advance(self, stride: int) -> None:
        if (place := self.steps.checkedId() + stride) in range(len(self.steps.buttons())):
            self.steps.button(place).click()

    def _close(self) -> None:
        self.lesson = None
        self.hide()
        self.closed.emit()


def _as_narrow_as_needed(widget: QWidget) -> QSizePolicy:
    policy = widget.sizePolicy()
    policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    return policy
