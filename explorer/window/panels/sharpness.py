"""One slider about the pick, for someone who wants a picture and not parameters."""

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QFrame, QGridLayout

from engine.settings import Parameters
from explorer.window.views.results import ResultViews
from explorer.window.views.sharpening import STEPS, parameters_at, step_of
from explorer.window.widgets.fields import Slider, label

SETTLE_MS = 200
TIP = "Sharper keeps more detail and more noise. The middle is the pick that the data chose."


class Sharpness(QFrame):
    def __init__(self, views: ResultViews) -> None:
        super().__init__()
        self.views, self.state = views, views.state
        self.slider = Slider(Qt.Orientation.Horizontal)
        self.slider.setRange(STEPS[0], STEPS[-1])
        self.slider.setPageStep(1)
        self.slider.setToolTip(TIP)
        self.slider.setProperty("role", "centred")
        self.slider.setAccessibleName("Smoother or sharper")
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self.setProperty("role", "card")
        grid = QGridLayout(self)
        grid.setContentsMargins(8, 6, 8, 4)
        grid.setVerticalSpacing(0)
        grid.addWidget(self.slider, 0, 0, 1, 3)
        sides = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight
        for column, (text, side) in enumerate(zip(("Smoother", "The pick", "Sharper"), sides, strict=True)):
            grid.addWidget(label(text, "muted", wrap=False), 1, column, side)
            grid.setColumnStretch(column, 1)

        self.slider.valueChanged.connect(lambda: self._settling.start())
        self._settling.timeout.connect(self._apply)
        self.state.interrupting.connect(self._settling.stop)
        views.shown_changed.connect(self._reflect)
        views.runner.changed.connect(self._reflect)
        self._reflect()

    @property
    def _picked(self) -> Parameters | None:
        pick = self.state.pick((self.state.settings.method, "result"))
        return pick.evaluation.parameters if pick else None

    def _apply(self) -> None:
        if not self.slider.value():
            self.views.runner.requests.stop()
            self.views.look_at((self.state.settings.method, "result"))
        elif picked := self._picked:
            parameters, in_view = parameters_at(self.slider.value(), picked), self.views.images.zoomed_part
            self.views.runner.try_parameters(parameters, whole=True, first=in_view)

    def _reflect(self) -> None:
        """It stands where the image on show lies, unless the user is moving it or waiting for it."""
        runner, picked = self.views.runner, self._picked
        self.slider.setEnabled(picked is not None and not runner.main.busy)
        if self._settling.isActive() or self.slider.isSliderDown() or runner.requests.busy:
            return
        shown = self.state.pick(self.views.shown)
        with QSignalBlocker(self.slider):
            self.slider.setValue(step_of(shown.evaluation.parameters, picked) if shown and picked else 0)
