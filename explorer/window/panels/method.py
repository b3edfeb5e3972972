"""Step 3: the method, and how its parameters are chosen. Everything here is a view of `State.settings`."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from engine.settings import LABELS, METHODS
from explorer.window.panels.grid import GridEditor
from explorer.window.panels.manual import ManualEditor
from explorer.window.state import State
from explorer.window.views.tikhonov.regularisers import RegulariserPicker
from explorer.window.widgets import theme
from explorer.window.widgets.fields import Card, Fold, Form, Number, Select, Switch, check_box, heading, row
from explorer.window.widgets.prompts import ask_open, file_filter

SEARCHES = {"auto": "Automatic", "grid": "Grid", "paper": "The paper's grid", "manual": "Manual"}
ALGORITHMS = {"auto": "Automatic", "hqs": "HQS", "admm": "ADMM"}
DEVICES = {"auto": "Automatic", "cpu": "CPU", "cuda": "CUDA", "mps": "Apple GPU (MPS)"}
DENOISERS = {"compact": "Compact (bundled)", "drunet": "DRUNet (download)"}
FROM_FILE = ""
_UNFIXED = {"search": "auto", "parameters": None}
SEARCH_TIP = (
    "Automatic finds the parameters in seconds. Grid tries the ranges you give. "
    "The paper's grid is 5x5x5x50 points of HQS. Manual lets you type or drag them."
)


class MethodPanel(Card):
    grew = Signal()  # the user has brought up more controls

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.method = Switch({name: (each.label, each.description) for name, each in METHODS.items()}, role="")
        self.criterion = Select("What judges the candidates, without the truth. Automatic is safe on real photographs.")
        self.search = Select(SEARCH_TIP)
        self.grid = GridEditor(state)
        self.manual = ManualEditor(state)
        self._editors = {"pnp": self.manual}  # of manual parameters; Tikhonov has its sliders among its plots
        self.regularisers = RegulariserPicker()
        self.more = Fold("Advanced", "Noise level, algorithm, denoiser, device, seed")
        self.sigma = Number("The deviation σ of the noise, in the data's units", 0, 1e30, 0.001, factor=1.1)
        self.estimate = check_box("Estimate", "Estimate σ from the data; untick to give it yourself")
        self.algorithm = Select("The iteration. Automatic takes HQS for blur and ADMM for MRI.", ALGORITHMS)
        self.denoiser = Select("DRUNet is a little better and many times slower; it is downloaded when first used")
        self.device = Select("Where to compute. Automatic takes CUDA, else MPS, else the CPU.", DEVICES)
        self.seed = Number("Fixes the random probe and the held-out data", 0, 2**32 - 1, integer=True)
        self.hold_lines = check_box("Hold out whole lines", "Hide whole k-space lines, not single samples")
        self._lay_out()

        self.method.chosen.connect(self._choose_method)
        self.criterion.chosen.connect(lambda name: state.configure(criterion=name))
        self.search.chosen.connect(self._choose_search)
        self.regularisers.changed.connect(lambda names: state.configure(regularisers=names, **_UNFIXED))
        self.sigma.valueChanged.connect(lambda sigma: state.configure(sigma=sigma))
        self.estimate.clicked.connect(lambda on: state.configure(sigma=None if on else self.sigma.value()))
        self.algorithm.chosen.connect(self._choose_algorithm)
        self.denoiser.chosen.connect(self._choose_denoiser)
        self.device.chosen.connect(lambda name: state.configure(device=name))
        self.seed.valueChanged.connect(lambda seed: state.configure(seed=int(seed)))
        self.hold_lines.clicked.connect(lambda on: state.configure(hold_lines=on))
        self.more.clicked.connect(self.grew)
        self.search.chosen.connect(self.grew)
        for changed in (
            state.settings_changed,
            state.surveyed,
            state.recipe_changed,
            theme.signals.changed,
            self.more.toggled,
        ):
            changed.connect(self.reflect)

    def _lay_out(self) -> None:
        self._advanced = QWidget()
        self._advanced_form = Form(self._advanced)
        self._advanced_form.add("Noise σ", row(self.sigma, self.estimate, stretch=0))
        for name in ("algorithm", "denoiser", "device", "seed"):
            self._advanced_form.add(name.capitalize(), getattr(self, name))
        self._advanced_form.addRow(self.hold_lines)
        self.form.addRow(heading("3  Method", self.method))
        self.form.add("Criterion", self.criterion)
        self.form.add("Search", self.search)
        for widget in (self.grid, self.manual, self.regularisers, self.more, self._advanced):
            self.form.addRow(widget)

    def controls(self) -> dict[str, QWidget]:
        named = {"method": self.method, "criterion": self.criterion, "search": self.search}
        return named | {"regularisers": self.regularisers, "advanced": self.more, **self.manual.dials}

    def reflect(self) -> None:
        settings, plain = self.state.settings, self.is_plain
        method, manual = METHODS[settings.method], settings.search == "manual"
        sigma = self.state.sigma if settings.sigma is None else settings.sigma
        self.method.display(settings.method)
        self.criterion.display(settings.criterion, {name: LABELS[name] for name in method.criteria})
        self.search.display(settings.search, {name: SEARCHES[name] for name in method.searches})
        self.regularisers.set_regularisers(settings.regularisers)
        self.sigma.display(sigma or 0)
        self.estimate.setChecked(settings.sigma is None)
        self.algorithm.display(self.manual.parameters.algorithm if manual else settings.algorithm)
        own = {} if settings.denoiser in DENOISERS else {settings.denoiser: Path(settings.denoiser).name}
        self.denoiser.display(settings.denoiser, DENOISERS | own | {FROM_FILE: "From a file…"})
        self.device.display(settings.device)
        self.seed.display(settings.seed)
        self.hold_lines.setChecked(settings.hold_lines)
        self.more.display("" if sigma is None else f"σ {'≈' if settings.sigma is None else '='} {sigma:.3g}")
        has_grid = "grid" in method.searches
        is_automatic = settings.criterion == settings.search == "auto"
        folded = is_automatic and not (self.is_detailed or self.is_unabridged or self.more.isChecked())
        for widget, shown in (
            (self.criterion, not (manual and plain) and not folded),
            (self.search, manual or (has_grid and not plain and not folded)),
            (self.grid, has_grid and settings.search == "grid" and not plain),
            *((editor, manual and name == settings.method) for name, editor in self._editors.items()),
            (self.regularisers, "regularisers" in method.options),
            (self.more, not plain),
            (self._advanced, self.more.isChecked() and not plain),
        ):
            self.form.setRowVisible(widget, shown)
        self._advanced_form.setRowVisible(self.algorithm, "algorithm" in method.options and settings.search != "paper")
        self._advanced_form.setRowVisible(self.denoiser, "denoiser" in method.options)
        self._advanced_form.setRowVisible(self.hold_lines, self.state.recipe.model.has_lines)

    def _choose_method(self, method: str) -> None:
        settings = self.state.settings
        if method != settings.method:
            shared = all(settings.criterion in each.criteria for each in METHODS.values())
            self.state.configure(method=method, criterion=settings.criterion if shared else "auto", **_UNFIXED)

    def _choose_search(self, search: str) -> None:
        if search != "manual":
            self.state.configure(search=search, parameters=None)
        elif self.state.settings.search != "manual":
            self._editors[self.state.settings.method].begin()

    def _choose_algorithm(self, algorithm: str) -> None:
        self.state.configure(algorithm=algorithm)
        if self.state.settings.search == "manual" and algorithm != "auto":
            self.manual.adjust(algorithm=algorithm)

    def _choose_denoiser(self, name: str) -> None:
        if name == FROM_FILE:
            self.reflect()  # in case the dialog is cancelled
            kinds = file_filter("Weights", (".safetensors", ".pth", ".pt"))
            ask_open(self, "Open a denoiser's weights", kinds, lambda path: self.state.configure(denoiser=str(path)))
        else:
            self.state.configure(denoiser=name)
