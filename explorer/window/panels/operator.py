"""Step 2: the forward model and its pattern, such as a kernel or a mask: built, drawn or read from a file."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout, QWidget

from engine.limits import MIN_SIDE
from engine.models.protocol import MODELS
from engine.reading.builders import Builder, format_spec, is_spec, parse_spec
from engine.reading.sources import AUTO, DRAWN
from explorer.window.files.documents import Documents
from explorer.window.models import view_of
from explorer.window.models.blur import kernel_pictures
from explorer.window.models.protocol import Miniature
from explorer.window.panels.finding import FindingFields, in_found_light, was_turned
from explorer.window.panels.shape import ShapeFields
from explorer.window.panels.thumbnail import Thumbnail
from explorer.window.widgets import theme
from explorer.window.widgets.fields import Card, Dial, FileField, Number, Select, Switch, button, heading, row
from explorer.window.workers.loader import simulated, with_pattern

BORDERS = {"real": "Real", "periodic": "Periodic", "reflexive": "Reflexive"}
BORDERS_TIP = (
    "What lies past the edges. Real: the scene goes on, as in any photograph. "
    "Periodic: the image wraps around. Reflexive: it is mirrored."
)
UNKNOWN = Miniature(np.zeros((1, 1)), "Unknown", "The kernel, which Tune will find")
LONGEST_SIDE = 4096
NO_PATTERN = ""  # as when the mask is whatever the k-space holds


class OperatorPanel(Card):
    enlargement_wanted = Signal()
    painter_opened = Signal(QDialog)

    def __init__(self, documents: Documents) -> None:
        super().__init__()
        self.documents, self.state, self.loader = documents, documents.state, documents.loader
        self.kind = Switch({kind: (model.label, model.description) for kind, model in MODELS.items()}, role="")
        self.builder = Select("The shape of the kernel, the mask or the trajectory")
        self.builder.setAccessibleName("Kernel or mask")
        self.open = button("Open…", "Read it from a file, or drop the file on this card", self.ask_file)
        self.draw = button("Draw…", "Draw the kernel or paint the mask with the mouse", self.paint)
        self.turn = button("Turn", "By 180°. Sources disagree on which way round a kernel is stored.")
        self.turn.setCheckable(True)
        self.pattern, self.spectrum = Thumbnail(), Thumbnail()
        self.noise = Dial(Number("The deviation of the added noise, as a fraction of white", 0, 1, 0.005), (0, 0.2))
        self.redraw_noise = button("↻", "Draw other noise of the same level", self._redraw_noise)
        self.borders = Select(BORDERS_TIP, BORDERS)
        self.maps = FileField("The coils' sensitivity maps", "Estimated (ESPIRiT)")
        self.spokes = Dial(Number("Keep only this many of the scan's spokes or spiral arms", 1, 2, integer=True))
        self.sides = [Number(f"The image's {side}", MIN_SIDE, LONGEST_SIDE, 2, True) for side in ("height", "width")]
        self._lay_out()

        self.kind.chosen.connect(self._choose_kind)
        self.builder.chosen.connect(self._choose_builder)
        self.shape.changed.connect(self._shape)
        for thumbnail in (self.pattern, self.spectrum):
            thumbnail.clicked.connect(self.enlargement_wanted)
        self.turn.clicked.connect(lambda on: self.loader.edit(turn_kernel=self._turning(on)))
        self.noise.chosen.connect(lambda level: self.loader.edit(noise=level))
        self.borders.chosen.connect(lambda borders: self.loader.edit(borders=borders))
        self.spokes.chosen.connect(self._keep_spokes)
        for side in self.sides:
            side.valueChanged.connect(self._resize)
        self.maps.wanted.connect(partial(documents.ask_file, "maps"))
        self.maps.removed.connect(partial(self.loader.use_file, "maps", None))
        self.state.recipe_changed.connect(self.reflect)
        self.state.scene_changed.connect(self._picture)
        self.state.search_changed.connect(self._picture)
        theme.signals.changed.connect(self.reflect)

    @property
    def role(self) -> str | None:
        """The recipe's field for the pattern, if the model has one."""
        pattern = self.state.recipe.model.pattern
        return pattern.role if pattern else None

    @property
    def arguments(self) -> dict[str, Number]:
        return self.shape.numbers

    @property
    def _builders(self) -> Mapping[str, Builder]:
        pattern = self.state.recipe.model.pattern
        return pattern.builders if pattern else {}

    def _lay_out(self) -> None:
        self._files = row(self.open, self.draw)
        changes = QHBoxLayout()
        changes.setSpacing(4)
        controls = QVBoxLayout()
        controls.setSpacing(4)
        for widget in (self.builder, self._files):
            controls.addWidget(widget)
        controls.addLayout(changes)
        controls.addStretch()
        top = QHBoxLayout()
        top.setSpacing(5)
        top.addWidget(self.pattern, alignment=Qt.AlignmentFlag.AlignTop)
        top.addWidget(self.spectrum, alignment=Qt.AlignmentFlag.AlignTop)
        top.addLayout(controls, 1)
        self._noise_row = row(self.noise, self.redraw_noise, stretch=0)
        self.form.addRow(heading("2  Problem", self.kind))
        self.form.addRow(top)
        self.shape = ShapeFields(self.form, self.turn)
        self._size_row = row(*self.sides)
        self.form.add("Spokes", self.spokes)
        self.form.add("Height, width", self._size_row)
        self.form.add("Noise", self._noise_row)
        self.finding = FindingFields(self.form, self.loader)
        changes.addWidget(self.turn)
        changes.addWidget(self.finding.refine)
        self.form.add("Borders", self.borders)
        self.form.add("Coil maps", self.maps)

    def controls(self) -> dict[str, QWidget]:
        named = {"kind": self.kind, "pattern": self.builder, "draw": self.draw, "turn": self.turn, "noise": self.noise}
        named |= {"borders": self.borders, "spokes": self.spokes, "maps": self.maps, "light": self.finding.light}
        return named | self.shape.fields

    def reflect(self) -> None:
        recipe, scene, builders = self.state.recipe, self.state.scene, self._builders
        view, fields, plain = view_of(recipe.kind), recipe.model.options, self.is_plain
        text = recipe.pattern if recipe.pattern and recipe.pattern != AUTO else NO_PATTERN
        is_built = is_spec(text, builders) and text not in view.findable
        name, values = parse_spec(text, builders) if is_built else (text, [])
        readouts = view.readouts(scene) if scene and scene.recipe.kind == recipe.kind else None
        options = dict(view.findable) if recipe.mode == "restore" else {}
        options |= {key: builder.label for key, builder in builders.items() if not readouts or key == name}
        if view.without_pattern:
            options[NO_PATTERN] = view.without_pattern
        options.setdefault(name, "Drawn" if name == DRAWN else Path(name).name)
        self.kind.display(recipe.kind)
        self.builder.display(name, options)
        self.shape.display(builders.get(name), values, scene.problem.shape[1] if scene else 1)
        self.turn.setChecked(bool(recipe.turn_kernel) or (scene is not None and was_turned(scene)))
        self.turn.setVisible(
            "turn_kernel" in fields and name not in view.findable and (not plain or self.turn.isChecked())
        )
        self.finding.reflect(plain)
        self.draw.setText("Edit…" if name in view.findable and scene and scene.finding else "Draw…")
        self.builder.setVisible(self.role is not None)
        self._files.setVisible(self.role is not None and not plain)
        self.draw.setVisible(view.drawing is not None)
        self.noise.display(recipe.noise)
        self.borders.display(recipe.borders)
        self.maps.display(recipe.maps)
        has_maps = scene is not None and view_of(scene.problem.kind).uses_maps(scene.problem)
        self.form.setRowVisible(self._noise_row, recipe.mode == "simulate")
        self.form.setRowVisible(self.borders, "borders" in fields and not plain)
        self.form.setRowVisible(self.maps, "maps" in fields and has_maps and not plain)
        self.form.setRowVisible(self.spokes, bool(readouts))
        self.form.setRowVisible(self._size_row, bool(readouts) and not plain)
        if scene and readouts:
            self.spokes.limit(max(readouts, 2))
            self.spokes.display(recipe.spokes or readouts)
            for side, length in zip(self.sides, recipe.size or scene.problem.shape, strict=True):
                side.display(length)

    def _picture(self) -> None:
        assert self.state.scene is not None
        problem, forming = self.state.scene.problem, self.state.forming
        miniatures = kernel_pictures(forming.kernel) if forming else view_of(problem.kind).miniatures(problem)
        if self.state.scene.lacks_kernel and not forming:
            miniatures = [UNKNOWN]
        for thumbnail, miniature in zip_longest((self.pattern, self.spectrum), miniatures):
            thumbnail.setVisible(miniature is not None)
            if miniature is not None:
                thumbnail.display(miniature)

    def _choose_kind(self, kind: str) -> None:
        recipe = self.state.recipe
        if kind == recipe.kind:
            return
        recipe = replace(recipe, kind=kind, choices={})
        # An image has no k-space, or the like, of its own to restore.
        self.loader.rebuild(with_pattern(recipe) if recipe.model.measures_images else simulated(recipe))

    def _choose_builder(self, name: str) -> None:
        scene = self.state.scene
        found = scene.finding.proposal.spec if scene and scene.finding else ""
        if name == NO_PATTERN or name in view_of(self.state.recipe.kind).findable:
            self._use(name or None)
        elif name == found.partition(":")[0]:  # so that its sliders start from the fitted size
            self._use(found)
        elif name in self._builders and self._builders[name] is not self.shape.builder:
            estimates_maps = not self.maps.isHidden() and self.state.recipe.maps is None
            values = self.shape.first_values(self._builders[name], estimates_maps)
            self._use(format_spec(name, values))

    def _shape(self) -> None:
        self._use(format_spec(self.builder.currentData(), self.shape.values))

    def _use(self, text: str | None, drawn: np.ndarray | None = None) -> None:
        assert self.role is not None
        recipe = self.state.recipe.with_file(self.role, text)
        # The painter starts from the kernel as shown, which is already turned and refined.
        turned = False if drawn is not None else recipe.turn_kernel or None
        recipe = replace(recipe, turn_kernel=turned, refine_kernel=False)
        self.loader.rebuild(recipe if drawn is None else in_found_light(recipe, self.state.scene), drawn)

    def _turning(self, is_on: bool) -> bool | None:
        """Undoing a turn by hand leaves it to the data again; undoing theirs forbids it."""
        return is_on or (False if self.state.scene and was_turned(self.state.scene) else None)

    def _keep_spokes(self, count: float) -> None:
        self.loader.edit(spokes=None if count == self.spokes.number.maximum() else int(count))

    def _resize(self) -> None:
        self.loader.edit(size=tuple(int(side.value()) for side in self.sides))

    def _redraw_noise(self) -> None:
        self.loader.edit(seed=self.state.recipe.seed + 1)

    def ask_file(self) -> None:
        if self.role is not None:
            self.documents.ask_file(self.role)

    def paint(self) -> None:
        self.loader.when_ready(self._open_painter)

    def _open_painter(self) -> None:
        from explorer.window.dialogs.painter import PainterDialog
        from explorer.window.panels.sketching import Sketching

        assert self.state.scene is not None
        problem = self.state.scene.problem
        if (drawing := view_of(problem.kind).drawing) is None:
            return
        if self.window().findChild(PainterDialog) is None:
            dialog = PainterDialog(drawing, getattr(problem, drawing.role), self.window())
            Sketching(dialog, self.loader, partial(self._use, DRAWN))
            self.painter_opened.emit(dialog)
