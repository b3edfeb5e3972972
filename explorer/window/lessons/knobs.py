"""The controls that a step speaks of, beside its text. They are views of the state, as the cards' controls are."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from engine.scene import Recipe
from explorer.window.lessons.lesson import Control, strength_of, with_strength
from explorer.window.state import State
from explorer.window.views.images.area import COMPONENTS
from explorer.window.widgets.fields import Dial, Number, Select, label, row

# In per cent of white. The naive inverse fails between the first two decades.
NOISE_SPAN, SIGMA_SPAN = (1e-4, 20), (0.3, 10)
WIDEST_STRENGTH = 4  # times a builder's default

Edit = Callable[[Recipe], Recipe]


class Knobs(QWidget):
    edited = Signal(object)  # an `Edit`
    component_chosen = Signal(str)

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.noise = Dial(Number("The added noise, in per cent of white", 0, 100, 0.1, factor=1.25), NOISE_SPAN)
        self.strength = Dial(Number("The size of the kernel, or the rate of the mask", 0, 1))
        self.sigma = Dial(Number("The noise that the criteria assume, in per cent", 0, 100, factor=1.25), SIGMA_SPAN)
        self.component = Select(
            "Which part of the complex images to show", {str(name): text for name, text in COMPONENTS.items()}
        )
        self.component.setSizeAdjustPolicy(Select.SizeAdjustPolicy.AdjustToContents)
        self._strength_name = label(wrap=False)
        self._offered: Collection[Control] = ()
        self._fields: dict[Control, QWidget] = {
            "noise": row(label("Noise %", wrap=False), self.noise, stretch=1),
            "strength": row(self._strength_name, self.strength, stretch=1),
            "sigma": row(label("Assumed σ %", wrap=False), self.sigma, stretch=1),
            "component": self.component,
        }
        line = QHBoxLayout(self)
        line.setContentsMargins(0, 0, 0, 0)
        line.setSpacing(12)
        line.addWidget(label("What if?", "task", wrap=False))
        for field in self._fields.values():
            line.addWidget(field, field is not self.component)
        self.noise.chosen.connect(lambda level: self.edited.emit(partial(replace, noise=level / 100)))
        self.strength.chosen.connect(self._choose_strength)
        self.sigma.chosen.connect(lambda level: state.configure(sigma=level / 100 * self._white))
        self.component.chosen.connect(self.component_chosen)
        for changed in (state.recipe_changed, state.settings_changed, state.surveyed):
            changed.connect(self._reflect)

    def offer(self, controls: Collection[Control]) -> None:
        self._offered = controls
        self._reflect()

    @property
    def _white(self) -> float:
        return self.state.scene.white if self.state.scene else 1.0

    def _reflect(self) -> None:
        if not self._offered:
            self.hide()
            return
        recipe, sigma = self.state.recipe, self.state.settings.sigma
        strength = strength_of(recipe)
        _display(self.noise, 100 * recipe.noise)
        _display(self.sigma, 100 * (self.state.sigma or 0 if sigma is None else sigma) / self._white)
        if strength and recipe.model.pattern:
            argument, value = strength
            self._strength_name.setText(f"{recipe.model.pattern.role.capitalize()} {argument.name}")
            self.strength.span = argument.low, min(argument.high, WIDEST_STRENGTH * argument.default)
            number = self.strength.number
            number.blockSignals(True)
            number.setDecimals(0 if argument.integer else 4)
            number.setRange(argument.low, argument.high)
            number.setSingleStep(1 if argument.integer else argument.default / 10)
            number.blockSignals(False)
            _display(self.strength, value)
        applies = {"noise": recipe.mode == "simulate", "strength": strength, "component": recipe.model.gives_complex}
        shown = [name for name in self._offered if applies.get(name, True)]
        for name, field in self._fields.items():
            field.setVisible(name in shown)
        self.setVisible(bool(shown))

    def _choose_strength(self, value: float) -> None:
        if strength := strength_of(self.state.recipe):
            self.edited.emit(partial(with_strength, strength=(strength[0], value)))


def _display(dial: Dial, value: float) -> None:
    if not dial.slider.isSliderDown():  # the state lags behind a slider that is being dragged
        dial.display(max(value, dial.span[0]))  # zero has no place on a logarithmic slider
        dial.number.display(value)
