"""One slider about the pick, for someone who wants a picture and not parameters."""

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QFrame, QGridLayout

from engine.settings import Level, Parameters
from explorer.window.views.results import ResultViews
from explorer.window.widgets.fields import Slider, label

STEPS = 5  # to either side of the pick
NOISE_RATIO = 1.25  # each step restores as if the noise were this much stronger or weaker
CONTRAST = 100  # any that leaves the noise neither negligible nor overwhelming
SETTLE_MS = 200
TIP = "Sharper keeps more detail and more noise. The middle is the pick that the data chose."


class Sharpness(QFrame):
    def __init__(self, views: ResultViews) -> None:
        super().__init__()
        self.views, self.state = views, views.state
        self.slider = Slider(Qt.Orientation.Horizontal)
        self.slider.setRange(-STEPS, STEPS)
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

    def _parameters_at(self, step: int) -> Parameters | None:
        pick = self.state.pick((self.state.settings.method, "result"))
        noisier = Level(NOISE_RATIO**-step, CONTRAST)
        return pick.evaluation.parameters.moved(Level(1, CONTRAST), noisier) if pick else None

    def _apply(self) -> None:
        if not self.slider.value():
            self.views.runner.requests.stop()
            self.views.look_at((self.state.settings.method, "result"))
        elif parameters := self._parameters_at(self.slider.value()):
            self.views.runner.try_parameters(parameters, whole=True)

    def _reflect(self) -> None:
        """It stands where the image on show lies, unless the user is moving it or waiting for it."""
        runner = self.views.runner
        self.slider.setEnabled(self._parameters_at(0) is not None and not runner.main.busy)
        if self._settling.isActive() or self.slider.isSliderDown() or runner.requests.busy:
            return
        shown = self.state.pick(self.views.shown)
        steps = range(-STEPS, STEPS + 1)
        place = next((step for step in steps if shown and shown.evaluation.parameters == self._parameters_at(step)), 0)
        with QSignalBlocker(self.slider):
            self.slider.setValue(place)
