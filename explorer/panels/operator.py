"""Step 2: the blur kernel or the MRI sampling mask, built, drawn or read from a file."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from engine.operators.builders import SEED, Builder, format_spec, is_spec, parse_spec
from engine.operators.kernels import KERNELS
from engine.operators.masks import MASKS
from engine.problem import BlurProblem, MriProblem, size_text
from engine.recipe import DRAWN
from explorer import theme
from explorer.documents import Documents
from explorer.loader import SIMULATED_KERNEL, simulated
from explorer.panels.fields import Card, Dial, FileField, Number, Select, Switch, button, heading, row
from explorer.panels.thumbnail import Thumbnail
from explorer.prompts import present

KINDS = {"blur": ("Blur", "Deblur an image"), "mri": ("MRI", "Reconstruct an image from undersampled k-space")}
BORDERS = {"real": "Real", "periodic": "Periodic", "reflexive": "Reflexive"}
BORDERS_TIP = (
    "What lies past the edges. Real: the scene goes on, as in any photograph. "
    "Periodic: the image wraps around. Reflexive: it is mirrored."
)
AS_ACQUIRED = ""  # in place of a mask: whatever the k-space holds
SPECTRUM_SIDE, SPECTRUM_DECADES = 96, 3


class OperatorPanel(Card):
    def __init__(self, documents: Documents) -> None:
        super().__init__()
        self.documents, self.state, self.loader = documents, documents.state, documents.loader
        self.kind = Switch(KINDS, role="")
        self.builder = Select("The shape of the kernel or of the mask")
        self.builder.setAccessibleName("Kernel or mask")
        self.open = button(
            "Open…", "Read the kernel or mask from a file, or drop the file on this card", self._ask_file
        )
        self.draw = button("Draw…", "Draw the kernel or paint the mask with the mouse", self.paint)
        self.turn = button("Turn 180°", "Sources disagree on which way round a kernel is stored: try both")
        self.turn.setCheckable(True)
        self.pattern, self.spectrum = Thumbnail(), Thumbnail()
        self.arguments: dict[str, Number] = {}
        self.noise = Dial(Number("The deviation of the added noise, as a fraction of white", 0, 1, 0.005), (0, 0.2))
        self.redraw_noise = button("↻", "Draw other noise of the same level", self._redraw_noise)
        self.borders = Select(BORDERS_TIP, BORDERS)
        self.maps = FileField("The coils' sensitivity maps", "Estimated (ESPIRiT)")
        self._built: Builder | None = None
        self._argument_fields: list[Dial | Number] = []
        self._lay_out()

        self.kind.chosen.connect(self._choose_kind)
        self.builder.chosen.connect(self._choose_builder)
        self.turn.clicked.connect(lambda on: self.loader.edit(turn_kernel=on))
        self.noise.chosen.connect(lambda level: self.loader.edit(noise=level))
        self.borders.chosen.connect(lambda borders: self.loader.edit(borders=borders))
        self.maps.wanted.connect(partial(documents.ask_file, "maps"))
        self.maps.removed.connect(partial(self.loader.use_file, "maps", None))
        self.state.recipe_changed.connect(self._reflect)
        self.state.scene_changed.connect(self._picture)
        theme.signals.changed.connect(self._reflect)

    @property
    def role(self) -> str:
        return "kernel" if self.state.recipe.kind == "blur" else "mask"

    @property
    def _builders(self) -> Mapping[str, Builder]:
        return KERNELS if self.role == "kernel" else MASKS

    def _lay_out(self) -> None:
        self._files = row(self.open, self.draw)
        controls = QVBoxLayout()
        controls.setSpacing(4)
        for widget in (self.builder, self._files, self.turn):
            controls.addWidget(widget)
        controls.addStretch()
        top = QHBoxLayout()
        top.setSpacing(5)
        top.addWidget(self.pattern, alignment=Qt.AlignmentFlag.AlignTop)
        top.addWidget(self.spectrum, alignment=Qt.AlignmentFlag.AlignTop)
        top.addLayout(controls, 1)
        self._noise_row = row(self.noise, self.redraw_noise, stretch=0)
        self.form.addRow(heading("2  Problem", self.kind))
        self.form.addRow(top)
        self._first_argument_row = self.form.rowCount()
        self.form.add("Noise", self._noise_row)
        self.form.add("Borders", self.borders)
        self.form.add("Coil maps", self.maps)

    def _reflect(self) -> None:
        recipe, scene, builders = self.state.recipe, self.state.scene, self._builders
        blur, plain = recipe.kind == "blur", theme.current().presentation
        text = getattr(recipe, self.role) or AS_ACQUIRED
        name, values = parse_spec(text, builders) if is_spec(text, builders) else (text, [])
        options = {key: builder.label for key, builder in builders.items()}
        if not blur:
            options[AS_ACQUIRED] = "All acquired"
        options.setdefault(name, "Drawn" if name == DRAWN else Path(name).name)
        self.kind.display(recipe.kind)
        self.builder.display(name, options)
        self._offer_arguments(builders.get(name))
        for field, value in zip(self._argument_fields, values, strict=True):
            field.display(value)
        self.turn.setChecked(recipe.turn_kernel)
        self.turn.setVisible(blur and (not plain or recipe.turn_kernel))
        self._files.setVisible(not plain)
        self.spectrum.setVisible(blur)
        self.noise.display(recipe.noise)
        self.borders.display(recipe.borders)
        self.maps.display(recipe.maps)
        coils = scene is not None and isinstance(scene.problem, MriProblem) and scene.problem.maps is not None
        self.form.setRowVisible(self._noise_row, recipe.mode == "simulate")
        self.form.setRowVisible(self.borders, blur and not plain)
        self.form.setRowVisible(self.maps, not blur and coils and not plain)

    def _offer_arguments(self, builder: Builder | None) -> None:
        if builder is self._built:
            return
        for field in self._argument_fields:
            self.form.drop(field)
        self._built, self.arguments, self._argument_fields = builder, {}, []
        previous: QWidget = self.turn
        for place, argument in enumerate(builder.arguments if builder else (), self._first_argument_row):
            step = 1 if argument.integer or argument.high > 100 else 0.1 if argument.high > 1 else 0.01
            number = Number(argument.description, argument.low, argument.high, step, argument.integer)
            number.valueChanged.connect(self._shape)
            field = number if argument is SEED else Dial(number)
            self.arguments[argument.name] = number
            self._argument_fields.append(field)
            self.form.add(argument.name.capitalize(), field, place)
            self.setTabOrder(previous, number)
            previous = number

    def _picture(self) -> None:
        assert self.state.scene is not None
        problem = self.state.scene.problem
        if isinstance(problem, BlurProblem):
            kernel = problem.kernel
            side = max(SPECTRUM_SIDE, *kernel.shape)
            gain = np.abs(np.fft.fftshift(np.fft.fft2(kernel, (side, side))))
            self.pattern.display(kernel, "Kernel", f"The blur kernel, {size_text(kernel.shape)} pixels")
            tip = "What the blur leaves of each frequency, on a logarithmic scale: black is a thousandth or less"
            self.spectrum.display(np.log10(np.maximum(gain * 10**SPECTRUM_DECADES, 1)), "Spectrum", tip)
        else:
            self.pattern.display(problem.mask, f"{problem.mask.mean():.1%}", "The mask: white positions are sampled")

    def _choose_kind(self, kind: str) -> None:
        recipe = self.state.recipe
        if kind == recipe.kind:
            return
        if kind == "blur":
            self.loader.edit(kind="blur", kernel=recipe.kernel or SIMULATED_KERNEL, choices={})
        else:  # an image has no k-space of its own to restore
            self.loader.rebuild(simulated(replace(recipe, kind="mri", choices={})))

    def _choose_builder(self, name: str) -> None:
        if name == AS_ACQUIRED:
            self._use(None)
        elif name in self._builders and self._builders[name] is not self._built:
            values = [argument.default for argument in self._builders[name].arguments]
            if "rate" in self.arguments:  # so that masks are compared at one rate
                values[0] = self.arguments["rate"].value()
            self._use(format_spec(name, values))

    def _shape(self) -> None:
        self._use(format_spec(self.builder.currentData(), [number.value() for number in self.arguments.values()]))

    def _use(self, text: str | None, drawn: np.ndarray | None = None) -> None:
        recipe = self.state.recipe.with_file(self.role, text)
        # The painter starts from the kernel as shown, which is already turned.
        self.loader.rebuild(recipe if drawn is None else replace(recipe, turn_kernel=False), drawn)

    def _redraw_noise(self) -> None:
        self.loader.edit(seed=self.state.recipe.seed + 1)

    def _ask_file(self) -> None:
        self.documents.ask_file(self.role)

    def paint(self) -> None:
        self.loader.when_ready(self._open_painter)

    def _open_painter(self) -> None:
        from explorer.dialogs.painter import PainterDialog

        assert self.state.scene is not None
        problem = self.state.scene.problem
        if isinstance(problem, BlurProblem):
            dialog = PainterDialog("kernel", problem.kernel, self.window())
        else:
            dialog = PainterDialog("mask", problem.mask, self.window())
        dialog.accepted.connect(lambda: self._use(DRAWN, dialog.array))
        present(dialog)
