"""The bar over the images of a file that has several: a slider for each axis, and the work on all of them."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QSlider, QWidget

from engine.stacks.slices import Place, at_place, has_known_units, place_of, stacked_axes
from explorer.window.files.exports import Exports
from explorer.window.widgets.fields import Number, button, check_box, label, row
from explorer.window.workers.loader import SceneLoader


class AxisSlider(QWidget):
    def __init__(self, axis: str, size: int) -> None:
        super().__init__()
        tip = f"The {axis} on show, from 0 to {size - 1}. Each keeps its results."
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(size - 1)
        self.slider.setPageStep(max(size // 10, 1))
        self.slider.setToolTip(tip)
        self.slider.setAccessibleName(axis.capitalize())
        self.number = Number(tip, 0, size - 1, integer=True)
        self.number.setMaximumWidth(self.number.minimumSizeHint().width())
        self.number.setButtonSymbols(Number.ButtonSymbols.NoButtons)
        self.number.valueChanged.connect(lambda value: self.slider.setValue(round(value)))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(label(axis.capitalize(), wrap=False))
        layout.addWidget(self.slider, 1)
        layout.addWidget(self.number)

    def display(self, place: int) -> None:
        self.number.display(place)
        if not self.slider.isSliderDown():
            with QSignalBlocker(self.slider):
                self.slider.setValue(place)


class SliceBar(QWidget):
    def __init__(self, loader: SceneLoader, exports: Exports) -> None:
        super().__init__()
        self.loader, self.state, self.runner = loader, exports.state, exports.views.runner
        self.views = exports.views
        self.axes: dict[str, AxisSlider] = {}
        self._sizes: dict[str, int] = {}
        self.count = label(role="muted", wrap=False)
        self.count.setContentsMargins(0, 0, 12, 0)  # or it would read as the box's label
        self.tune_each = check_box(
            "Tune each", "Search on every slice. Otherwise a few are tuned, which is far quicker."
        )
        self.restore = button("Restore all slices", "Tune a few, and follow each other one's noise", self.restore_all)
        self.save = button("Save all…", "Every slice in one file, with the source's axes", exports.ask_stack)
        self._line = QHBoxLayout(self)
        self._line.setContentsMargins(4, 0, 0, 0)
        self._line.addWidget(row(self.count, self.tune_each, self.restore, self.save))
        self.hide()
        exports.views.slices.place_chosen.connect(self.go_to)
        for changed in (self.state.recipe_changed, self.state.results_changed, self.runner.changed):
            changed.connect(self._reflect)

    def go_to(self, place: Place) -> None:
        if self.state.scene is not None:
            self.loader.rebuild(at_place(self.state.recipe, self._wanted() | place))

    def restore_all(self) -> None:
        if self.state.scene is not None and not has_known_units(self.state.scene):
            self.loader.reread_source()  # or this slice would be saved in other units than the rest
        self.views.theatre.show_tab("slices")
        self.loader.when_ready(partial(self.runner.restore_all, self.tune_each.isChecked()))

    def _wanted(self) -> Place:
        """The scene lags behind the recipe while it loads."""
        assert self.state.scene is not None
        asked = self.state.recipe.choices
        return {axis: int(asked.get(axis, shown)) for axis, shown in place_of(self.state.scene).items()}

    def _reflect(self) -> None:
        scene, stack = self.state.scene, self.state.stack
        sizes = stacked_axes(scene) if scene else {}
        if sizes != self._sizes:
            self._offer(sizes)
        for axis, place in self._wanted().items() if sizes else ():
            self.axes[axis].display(place)
        self.count.setText(f"{len(stack.slices)} of {len(stack)} restored" if stack else "")
        self.restore.setEnabled(not self.runner.stacking.busy)
        self.save.setEnabled(stack is not None and stack.is_complete)

    def _offer(self, sizes: dict[str, int]) -> None:
        for old in self.axes.values():
            old.hide()
            old.deleteLater()
        self._sizes, self.axes = sizes, {axis: AxisSlider(axis, size) for axis, size in sizes.items()}
        for position, (axis, control) in enumerate(self.axes.items()):
            control.slider.valueChanged.connect(lambda place, axis=axis: self.go_to({axis: place}))
            self._line.insertWidget(position, control, 2 if axis == "slice" else 1)
        self.setVisible(bool(sizes))
