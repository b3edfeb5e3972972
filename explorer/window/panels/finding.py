"""The rows of the problem's card for what the data can say of a blur: a better kernel, and the light it acted in."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QObject, Signal

from engine.models.blur.kernels import turn_kernel
from engine.reading.sources import DRAWN
from engine.scene import Recipe, Scene
from explorer.window.widgets.fields import Form, Select, button
from explorer.window.workers.loader import SceneLoader

LIGHTS = {"auto": "Automatic", "linear": "Linear light", "stored": "Stored values"}
LIGHT_TIP = (
    "What was blurred. A camera blurs the light itself, and most software the values that the file stores. "
    "Automatic lets hidden pixels choose. An instrument's data count as linear already."
)


class FindingFields(QObject):
    tuning_wanted = Signal()

    def __init__(self, form: Form, loader: SceneLoader) -> None:
        super().__init__(form)
        self._form, self.loader, self.state = form, loader, loader.state
        self.refine = button("Refine", "Improve this kernel from the picture, and tune again")
        self.refine.setCheckable(True)
        self.light = Select(LIGHT_TIP)
        form.add("Light", self.light)
        self.refine.clicked.connect(self._refine)
        self.light.chosen.connect(lambda light: loader.edit(light=light))

    def reflect(self, plain: bool) -> None:
        recipe, scene = self.state.recipe, self.state.scene
        finding = scene.finding if scene else None
        found = (
            {"auto": f"Automatic: {LIGHTS[finding.proposal.light].lower()}"}
            if finding and recipe.light == "auto"
            else {}
        )
        self.light.display(recipe.light, LIGHTS | found)
        self._form.setRowVisible(self.light, "light" in recipe.model.options and (not plain or recipe.light != "auto"))
        self.refine.setChecked(recipe.refine_kernel)
        self.refine.setEnabled(scene is not None and not scene.lacks_kernel)
        self.refine.setVisible("refine_kernel" in recipe.model.options and recipe.mode == "restore" and not plain)

    def _refine(self, wanted: bool) -> None:
        recipe, scene = self.state.recipe, self.state.scene
        if wanted and scene and scene.finding and scene.questions and scene.questions.kernel is None:
            given = replace(recipe.with_file("kernel", DRAWN), refine_kernel=True, turn_kernel=False)
            self.loader.rebuild(in_found_light(given, scene), scene.finding.proposal.kernel)
        else:
            self.loader.edit(refine_kernel=wanted)
        if wanted:
            self.tuning_wanted.emit()


def in_found_light(recipe: Recipe, scene: Scene | None) -> Recipe:
    """A kernel that starts from an estimate belongs with that estimate's light."""
    return replace(recipe, light=scene.finding.proposal.light) if scene and scene.finding else recipe


def was_turned(scene: Scene) -> bool:
    """Whether the data turned the kernel that was given."""
    if not (scene.finding and scene.questions and scene.questions.may_turn) or scene.questions.kernel is None:
        return False
    return np.array_equal(scene.finding.proposal.kernel, turn_kernel(scene.questions.kernel))
