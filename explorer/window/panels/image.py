"""Step 1: which file, whether it is simulated from or restored, and how it is read."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.reading.endings import SAMPLE
from engine.reading.entries import Choice
from engine.scene import SAMPLES, Scene
from engine.stacks.slices import stacked_axes
from explorer.window.files.documents import Documents
from explorer.window.models import view_of
from explorer.window.widgets.fields import Card, FileField, Fold, Select, Switch, button, heading, label, row
from explorer.window.workers.loader import simulated

MODES = {
    "simulate": ("Simulate", "The file is sharp: blur or sample it, add noise, and score the results against it"),
    "restore": ("Restore", "The file is the measurement itself; a truth is optional"),
}
# What is nearly always read rightly, and so is folded away.
CONVENTIONS = {
    "coil": "All the coils together, or one alone",
    "compression": "How many virtual coils stand for the real ones. More are slower.",
    "combine": "How the coils' images are combined into one",
    "signs": "Whether every other sample has its sign turned, which shifts the image by half its size",
    "phases": "Whether readouts that disagree in phase at the centre of k-space are aligned",
    "units": "The trajectory's units: 1/FOV, cycles a pixel, fractions of the highest frequency, or radians a pixel",
    "domain": "Whether the complex data are k-space or an image",
    "centre": "Where in the array the centre of k-space lies",
    "origin": "Where the image's origin lies. Change this if the picture is cut into quarters.",
}
PSF_TIPS = {
    "kernel-psf": "Clean the measured PSF of its background and crop it, or use the file as it is",
    "kernel-origin": "Whether the kernel wraps around the array's first pixel, or lies around its middle",
    "kernel-position": "A PSF far off centre shifts the result. Leave it as stored, or centre it.",
}


class ImagePanel(Card):
    def __init__(self, documents: Documents) -> None:
        super().__init__()
        self.documents, self.state, self.loader = documents, documents.state, documents.loader
        self.source = Select("The image in use, and the bundled samples")
        self.source.setAccessibleName("Image")
        self.open = button(
            "Open…", "Open an image, k-space or a workspace, or drop it on the window", documents.ask_open
        )
        self.mode = Switch(MODES, role="")
        self.about = label(role="muted")
        self.truth = FileField("A sharp image to score the results against. It never affects them.", "Open…")
        self.conventions = Fold("Conventions", "How the k-space is laid out in the file")
        self.choices: dict[str, Select] = {}
        self.form.addRow(heading("1  Image", self.mode))
        self.form.addRow(row(self.source, self.open, stretch=0))
        self.form.addRow(self.about)
        self.form.add("Truth", self.truth)
        self.form.addRow(self.conventions)

        self.source.chosen.connect(self._choose_source)
        self.mode.chosen.connect(self._choose_mode)
        self.truth.wanted.connect(partial(documents.ask_file, "truth"))
        self.truth.removed.connect(partial(self.loader.use_file, "truth", None))
        self.conventions.toggled.connect(self.reflect)
        self.state.recipe_changed.connect(self.reflect)

    def controls(self) -> dict[str, QWidget]:
        return {"source": self.source, "mode": self.mode, "truth": self.truth}

    def reflect(self) -> None:
        recipe, scene = self.state.recipe, self.state.scene
        samples = {SAMPLE + name: sample.label for name, sample in SAMPLES.items()}
        own = {} if recipe.source in samples else {recipe.source: Path(recipe.source).name}
        self.source.display(recipe.source, own | samples)
        self.mode.display(recipe.mode)
        self.about.setText(_describe(scene) if scene else "Loading…")
        self.truth.display(recipe.truth)
        self.form.setRowVisible(self.truth, recipe.mode == "restore" or bool(recipe.truth))
        on_sliders = stacked_axes(scene) if scene else {}
        offered = scene.choices if scene else ()
        choices = [choice for choice in offered if len(choice.options) > 1 and choice.key not in on_sliders]
        choices.sort(key=lambda choice: bool(_convention(choice)))
        if [choice.key for choice in choices] != list(self.choices):
            self._offer(choices)
        for choice in choices:
            select, chosen = self.choices[choice.key], recipe.choices.get(choice.key)
            select.display(
                chosen if chosen in choice.options else choice.chosen, {each: each for each in choice.options}
            )
            self.form.setRowVisible(select, self.conventions.isChecked() or not _convention(choice))
        self.conventions.display()
        self.form.setRowVisible(self.conventions, any(map(_convention, choices)))

    def _offer(self, choices: list[Choice]) -> None:
        for old in self.choices.values():
            self.form.drop(old)
        self.choices = {}
        above: list[QWidget] = [self.truth.remove]
        below: list[QWidget] = [self.conventions]
        for choice in choices:
            tip = _convention(choice)
            other_tip = PSF_TIPS.get(choice.key, f"{choice.label}: the file holds or allows several")
            select = self.choices[choice.key] = Select(tip or other_tip)
            select.chosen.connect(partial(self._choose, choice.key))
            self.form.add(choice.label, select, -1 if tip else self.form.rowCount() - 1)
            (below if tip else above).append(select)
        for first, second in pairwise(above + below):
            self.setTabOrder(first, second)

    def _choose_source(self, source: str) -> None:
        wanted = source != self.state.recipe.source
        self.reflect()  # the old name stands until the new image is accepted
        if wanted:
            self.documents.open(source)

    def _choose_mode(self, mode: str) -> None:
        recipe = self.state.recipe
        self.loader.simulating = mode == "simulate"
        if mode != recipe.mode:
            self.loader.rebuild(simulated(recipe) if mode == "simulate" else replace(recipe, mode="restore"))

    def _choose(self, key: str, option: str) -> None:
        self.loader.rebuild(self.state.recipe.choose(key, option))


def _convention(choice: Choice) -> str:
    """Its tooltip, if it is one."""
    return "" if choice.key in PSF_TIPS else CONVENTIONS.get(choice.key.rpartition("-")[2], "")


def _describe(scene: Scene) -> str:
    problem = scene.problem
    height, width = problem.shape
    role = "Simulating from" if scene.recipe.mode == "simulate" else "Restoring"
    return f"{role} {width} × {height}, {view_of(problem.kind).describe(problem)}"
