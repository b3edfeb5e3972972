"""PnP's four parameters, to type or drag."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from engine.limits import MAX_ITERATIONS
from engine.methods.pnp.parameters import PnpParameters
from explorer.window.state import State
from explorer.window.widgets.fields import Dial, Form, Number, button, check_box, row

SETTLE_MS = 150


class ManualEditor(QWidget):
    settled = Signal()  # the user has changed a parameter and paused

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        tiny, huge = 1e-60, 1e60
        self.dials = {
            "iterations": Dial(Number("K, the number of iterations", 1, MAX_ITERATIONS, integer=True), (1, 60)),
            "mu0": Dial(Number("μ₀, the first iteration's penalty", tiny, huge, factor=1.5), (1e-6, 10)),
            "alpha": Dial(Number("α, by which the penalty grows each iteration", 0.1, 100, 0.05), (1, 3)),
            "lam": Dial(Number("λ, the weight of the denoiser: more is smoother", tiny, huge, factor=1.25)),
        }
        self.turning = check_box("Flip and turn", "Flip and turn the image differently for each denoising")
        self.dpir = button("DPIR preset", "DPIR's hand-tuned schedule for this noise level", self._use_dpir)
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MS)
        form = Form(self)
        for symbol, (name, dial) in zip(("K", "μ₀", "α", "λ"), self.dials.items(), strict=True):
            form.add(symbol, dial)
            dial.number.has_small_values = True  # so that all four line up
            dial.chosen.connect(partial(self._turn_dial, name))
        form.addRow(row(self.turning, self.dpir))
        self.turning.clicked.connect(lambda on: self.adjust(turning=on))
        self._settling.timeout.connect(self.settled)
        state.interrupting.connect(self._settling.stop)
        state.settings_changed.connect(self._reflect)
        state.surveyed.connect(self._reflect)

    def begin(self) -> None:
        """Start from the parameters last shown, or else from DPIR's."""
        method = PnpParameters.method
        pick = self.state.pick((method, "manual")) or self.state.pick((method, "result"))
        self.state.configure(search="manual", parameters=pick.evaluation.parameters if pick else self._dpir())
        if pick is None or pick.evaluation.parameters != self.parameters:  # another algorithm was chosen since
            self._settling.start()

    def adjust(self, **changes: Any) -> None:
        self.state.configure(parameters=replace(self.parameters, **changes))
        self._settling.start()

    @property
    def parameters(self) -> PnpParameters:
        parameters = self.state.settings.manual_parameters
        return parameters if isinstance(parameters, PnpParameters) else self._dpir()

    def _white(self) -> float:
        return self.state.scene.white if self.state.scene else 1.0

    def _dpir(self) -> PnpParameters:
        given = self.state.settings.sigma
        sigma = (self.state.sigma or 0) if given is None else given
        algorithm = self.state.settings.algorithm
        return PnpParameters.dpir(sigma, self._white(), "hqs" if algorithm == "auto" else algorithm)

    def _use_dpir(self) -> None:
        self.state.configure(parameters=self._dpir())
        self._settling.start()

    def _turn_dial(self, name: str, value: float) -> None:
        self.adjust(**{name: int(value) if name == "iterations" else value})

    def _reflect(self) -> None:
        parameters = self.parameters
        self.dials["lam"].span = 1e-8 * self._white() ** 2, 0.1 * self._white() ** 2
        for name, dial in self.dials.items():
            dial.display(getattr(parameters, name))
        self.turning.setChecked(parameters.turning)
