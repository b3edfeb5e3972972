"""The views, and how they follow the state and drive the runner."""

from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.files.workspace import Pin, Run
from engine.records import Pick, Tile
from engine.settings import LABELS, METHODS, METRICS, Method, Parameters
from engine.stacks.slices import notes_on_all, place_of, stacked_axes
from explorer.window.state import PIN, PickKey, State
from explorer.window.views.arranger import Arranger
from explorer.window.views.entries import entries
from explorer.window.views.images.area import ImageArea
from explorer.window.views.model import ModelViews
from explorer.window.views.picks import PicksTable
from explorer.window.views.pnp.view import PnpView
from explorer.window.views.reason import Reason
from explorer.window.views.slices import SliceTable
from explorer.window.views.theatre import Theatre
from explorer.window.views.tikhonov.view import TikhonovView
from explorer.window.widgets import theme
from explorer.window.widgets.fields import Switch, label, row
from explorer.window.workers.jobs import PlotRequest
from explorer.window.workers.runner import Runner

METRIC_TIP = "The oracle is the candidate with the highest {0}, and Gap is measured in {0}. The result stays the same."
SIX_PLANES_SHARE = 0.66


class ResultViews(QWidget):
    preview_changed = Signal()
    shown_changed = Signal()

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.images, self.pnp, self.tikhonov = ImageArea(), PnpView(), TikhonovView()
        self.curves, self.landscape = self.pnp.curves, self.pnp.landscape
        self.methods: dict[Method, PnpView | TikhonovView] = {"pnp": self.pnp, "tikhonov": self.tikhonov}
        self._tables = self.picks, self.all_picks = PicksTable(), PicksTable()  # in the sidebar, and in a tab
        self.slices = SliceTable()
        self.oracle_by = Switch({name: (LABELS[name], METRIC_TIP.format(LABELS[name])) for name in METRICS}, role="")
        self._metric_row = row(label("Oracle by", "muted", wrap=False), self.oracle_by)
        self._metric_row.setProperty("role", "corner")
        self.warning = label(role="warning")
        self.reason = Reason()
        self.explanation = self.reason.sentence
        self.arranger = Arranger(self)
        self.runner = Runner(state, self._plot_requests)
        self.model = ModelViews(self.runner, self.images)
        self._awaited: tuple[PickKey, Pick | None] | None = None  # an entry being computed, and what it will replace
        self._previewing = False
        self._opening = state.openings
        self.sketch: np.ndarray | None = None  # a preview that the user asked for, such as a learned filter's
        self._method: str | None = None
        self._lay_out()
        self._connect()

    @property
    def shown(self) -> PickKey | None:
        """The entry in the middle pane, unless a preview covers it."""
        return None if self._previewing else self.images.shown

    @property
    def _lacks_kernel(self) -> bool:
        return self.state.scene is not None and self.state.scene.lacks_kernel

    def look_at(self, key: PickKey) -> None:
        self._show_preview(None)
        self.images.set_frames([])
        self.images.show_entry(key)
        self._follow_shown()

    def try_parameters(self, parameters: Parameters, name: str = "manual") -> None:
        settings = self.state.settings
        if settings.search == "manual" and type(parameters) is type(settings.parameters):
            self.state.set_parameters(parameters)
        self.runner.try_parameters(parameters, name)

    def preview(self, image: np.ndarray, title: str, by_user: bool) -> None:
        has_better = self.runner.main.busy or any(each.picks for each in self.state.results.values())
        if by_user or not (has_better or self._lacks_kernel):
            self._show_preview(image, title, by_user)

    def pin(self, key: PickKey | None = None) -> None:
        """Pin an entry, or the one on show, and put it beside whatever is shown next."""
        key = key or self.shown
        entry = next((entry for entry in self.picks.entries if entry.key == key), None)
        if entry is not None and entry.key[0] != PIN:
            run = self.state.run_of(entry.key)
            title = METHODS[run.settings.method].label if entry.key[1] == "result" else entry.name
            self.runner.complete(entry.key, partial(self._add_pin, title, run))

    def set_stage(self, widget: QWidget | None) -> None:
        """Show `widget` in place of the images and the plots, until it is set to None."""
        self.theatre.set_guest(widget)

    def shutdown(self) -> None:
        self.runner.close()
        self.tikhonov.shutdown()
        self.images.slow.close()

    def _lay_out(self) -> None:
        for page, title, tip in (
            (self.all_picks, "Picks", "Every pick and pin, with room for them all"),
            (self.slices, "Slices", "The scores and parameters of each slice"),
            (self.model.pattern, "Kernel", "What shapes the measurement, large"),
            (self.model.all_candidates, "Candidates", "The kernels that were tried, and their errors on hidden pixels"),
        ):
            page.setWindowTitle(title)
            page.setAccessibleDescription(tip)
        pages: dict[str, QWidget] = {"pnp": self.pnp, "tikhonov": self.tikhonov, "picks": self.all_picks}
        pages |= {"slices": self.slices, "pattern": self.model.pattern, "candidates": self.model.all_candidates}
        self.theatre = Theatre(self.arranger, self.images, self.reason, pages)
        self.stage, self.toolbar = self.theatre.stage, self.theatre.toolbar
        self.tabs = self.stage.tabs
        self.stage.offer("slices", "")
        self.stage.offer("candidates", "")
        self.tabs.setCornerWidget(self._metric_row)
        self.warning.hide()
        theme.let_grow(self.images.grid, self.model.pattern, self.model.candidates, self.model.all_candidates)
        theme.let_grow(self.warning, self.explanation)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        column.addWidget(self.warning)
        column.addWidget(self.theatre, 1)

    def _connect(self) -> None:
        state, runner, images = self.state, self.runner, self.images
        state.scene_changed.connect(self._follow_scene)
        state.recipe_changed.connect(self._explain)
        state.settings_changed.connect(self._follow_settings)
        state.results_changed.connect(self._follow_results)
        self.model.tab_offered.connect(self.stage.offer)
        self.oracle_by.chosen.connect(state.change_metric)
        self.arranger.changed.connect(self._follow_layout)
        self.theatre.details_opened.connect(self._fill_in_plots)
        self.pnp.room_wanted.connect(partial(self.stage.widen_plots, SIX_PLANES_SHARE))
        runner.changed.connect(self._follow_runner)
        runner.show.connect(self._await)
        runner.frames_changed.connect(images.set_frames)
        runner.mosaics.changed.connect(self._show_tiles)
        images.lens.changed.connect(lambda: runner.mosaics.look_at(images.lens.centre.y(), images.lens.centre.x()))
        for view in (images, *self._tables):
            view.entry_chosen.connect(self.look_at)
        for plots in self.methods.values():
            plots.parameters_chosen.connect(self.try_parameters)
        images.image_wanted.connect(runner.want_image)
        images.frames_requested.connect(lambda: runner.scrub(images.shown))
        images.pin_requested.connect(self.pin)
        self.pnp.plots_wanted.connect(runner.fill_in)
        for table in self._tables:
            table.compare_requested.connect(images.compare_with)
            table.pin_requested.connect(self.pin)
            table.unpin_requested.connect(self._unpin)
        self.tikhonov.previewed.connect(self.preview)

    def _show_preview(self, image: np.ndarray | None, title: str = "", by_user: bool = False) -> None:
        was_previewing, self._previewing = self._previewing, image is not None
        self.sketch = image if by_user else None
        self.images.set_preview(image, title)
        if by_user or was_previewing != self._previewing:
            self._follow_shown()
            self.preview_changed.emit()

    def _show_tiles(self, tiles: dict[PickKey, tuple[Tile, ...]]) -> None:
        self.images.set_tiles(tiles)
        if self._awaited and self._awaited[0] in tiles:
            self._awaited = None
            self._show_preview(None)

    def _follow_scene(self) -> None:
        scene = self.state.scene
        assert scene is not None
        self.stage.offer("slices", "Slices" if stacked_axes(scene) else "")
        self.arranger.follow(scene)
        if self._opening != self.state.openings:
            self._opening = self.state.openings
            self.images.compare_with(None)
        self._offer_metric()
        self.images.set_entries([])
        self._show_preview(None)
        self.images.set_problem(scene.problem, scene.truth)
        self._follow_runner()

    def _plot_requests(self, method: Method) -> list[PlotRequest]:
        """Nobody's processor should spend minutes on plots that they have not asked to see."""
        return self.methods[method].plot_requests() if self.arranger.layout.details else []

    def _fill_in_plots(self) -> None:
        results = self.state.results.get(method := self.state.settings.method)
        if results and results.finished:
            self.runner.fill_in(method)

    def _follow_layout(self) -> None:
        self._offer_metric()
        self._explain()

    def _offer_metric(self) -> None:
        has_truth = self.state.scene is not None and self.state.scene.truth is not None
        self._metric_row.setVisible(has_truth and len(self.arranger.layout.path) == 1)

    def _follow_runner(self) -> None:
        if self.runner.main.busy or self.runner.requests.busy:
            self.images.set_absence("Computing…", is_awaiting=True)
        else:
            self.images.set_absence(
                f"Press Tune to {'find the blur and undo it' if self._lacks_kernel else 'reconstruct'}"
            )
        self.tikhonov.set_awaited(self.runner.searching == "tikhonov")

    def _offer_plots(self) -> None:
        """Tikhonov's tab has its slider from the start; PnP's is empty until a search begins."""
        state, method = self.state, self.state.settings.method
        has_content = method != "pnp" or method in state.results or bool(state.pins)
        self.theatre.set_method(method, has_content)

    def _follow_settings(self) -> None:
        scene, settings = self.state.scene, self.state.settings
        if scene is not None:
            self.tikhonov.set_problem(scene.problem, scene.truth, settings.regularisers)
        self.oracle_by.display(settings.metric)
        if settings.method != self._method:
            self._method = settings.method
            self._offer_plots()
            if self.state.pick((settings.method, "result")):
                self.look_at((settings.method, "result"))

    def _follow_results(self) -> None:
        state, metric = self.state, self.state.settings.metric
        listed = entries(state.results, state.pins, metric)
        self.images.set_entries(listed)
        if self._awaited and state.pick(self._awaited[0]) is not self._awaited[1]:
            self._awaited = None
            self._show_preview(None)
        for table in self._tables:
            table.set_entries(listed, metric)
        for method, view in self.methods.items():
            view.set_results(state.results.get(method), metric)
        self.slices.display(state.stack, place_of(state.scene) if state.scene else {})
        self._offer_plots()
        self._follow_shown()

    def _follow_shown(self) -> None:
        key = self.shown
        pick = self.state.pick(key)
        for table in self._tables:
            table.select(key)
        is_in_plots = key is not None and key[0] != PIN
        self.pnp.set_shown(pick.evaluation.parameters if pick and is_in_plots else None)
        self._explain()
        self.shown_changed.emit()

    def _explain(self) -> None:
        """Why the result was chosen, or else that it did not work; and how the files were read."""
        state, scene = self.state, self.state.scene
        results = state.results.get(state.settings.method)
        if (key := self.shown) and state.pick(key):
            scene, _, results = state.run_of(key)
        summary = results.summary if results else None
        finding = scene.finding if scene else None
        doubt = finding.warning if finding and finding.tried is None else ""
        warning = " ".join(filter(None, (doubt, summary.warning if summary else "")))
        self.warning.setText(warning and f"Warning: {warning}")
        self.warning.setVisible(bool(warning) and self.arranger.layout.reason)  # a lesson may mean it to fail
        sentences = [finding.sentence] if finding and not doubt else []
        if summary and (self.arranger.layout.details or not any(sentences)):
            sentences += [] if warning else [summary.reason]  # beside a warning it would only reassure
            sentences += summary.notes
        notes = notes_on_all(scene, stacked_axes(scene)) if scene else ()
        self.reason.display(sentences, [note for note in notes if not (finding and note == finding.sentence)])

    def _await(self, key: PickKey) -> None:
        """A preview stays on show until the real thing is there."""
        self._awaited = key, self.state.pick(key)
        self.images.set_frames([])
        self.images.show_entry(key)

    def _add_pin(self, title: str, run: Run, pick: Pick) -> None:
        self.images.compare_with((PIN, self.state.pin(title, Pin.of(pick, run))))

    def _unpin(self, key: PickKey) -> None:
        self.state.set_pins({label: pin for label, pin in self.state.pins.items() if label != key[1]})
