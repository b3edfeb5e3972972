"""The image area: the measurement, a result, and something to compare it with, under one zoom."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, Signal
from PySide6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from engine.models import model_named
from engine.problem import Problem, Region
from engine.records import Evaluation, Forming, Frame, Tile
from explorer.window.models.blur import on_black
from explorer.window.state import PickKey
from explorer.window.views.entries import ListedPick
from explorer.window.views.images.chooser import PaneContent
from explorer.window.views.images.derived import Derived
from explorer.window.views.images.grid import RESULT, PaneGrid
from explorer.window.views.images.lens import Lens
from explorer.window.views.images.panes import Component, Pane, Panes
from explorer.window.views.images.pictures import Picture, automatic_levels
from explorer.window.views.images.tools import Contrast, Scrubber
from explorer.window.views.layout import SLOTS, Layout, Slot
from explorer.window.widgets import theme
from explorer.window.widgets.tools import Tool

COMPONENTS: dict[Component, str] = {"magnitude": "Magnitude", "phase": "Phase", "kspace": "k-space"}
ZOOMED_FROM, LARGEST_PART = 2, 512  # times the fitted size, and pixels a side
HELP = "In an image, scroll or press + and − to zoom, 0 to fit, and drag to pan. The right button drags the contrast."
REGION_TIP = "Drag a box around the part that matters, such as a moving car: the blur is found and tuned there"
FLAWS_TIP = "Mark the measured pixels that were left out as hot, dead or blank"


class ImageArea(QWidget):
    entry_chosen = Signal(object)
    image_wanted = Signal(object)
    region_moved = Signal(object)
    frames_requested = Signal()
    pin_requested = Signal()
    maximise_requested = Signal(object)  # the slots of a canvas that was double-clicked

    def __init__(self) -> None:
        super().__init__()
        self.lens = Lens(self)
        self.slow = Derived(self)
        self.panes: list[Pane] = []
        self._maker = Panes(self.slow)
        self._entries: dict[PickKey, ListedPick] = {}
        self._wish: PickKey | None = None
        self._comparison: PaneContent | None = None
        self._last_image: PaneContent | None = None  # in the right pane
        self._preview: tuple[str, np.ndarray] | None = None
        self._requested: dict[PickKey, Evaluation] = {}
        self._levels_from: np.ndarray | None = None
        self._flawed: np.ndarray | None = None
        self._layout = Layout()
        self._region: Region | None = None
        self._is_region_chosen = False
        self._absence = "Press Tune to reconstruct"  # what the middle pane says while it has nothing to show
        self._is_awaiting = False  # whether that is being computed
        self._forming: Forming | None = None
        self._tiles: dict[PickKey, tuple[Tile, ...]] = {}
        self._build()
        self._connect()
        self._arrange()

    @property
    def shown(self) -> PickKey | None:
        """The entry in the middle pane: the one asked for, or the first while that does not exist."""
        return self._wish if self._wish in self._entries else next(iter(self._entries), None)

    @property
    def magnification(self) -> float:
        """The screen's pixels for each of the image's."""
        return self.grid.leading.scale * self.devicePixelRatioF()

    @property
    def zoomed_part(self) -> Region | None:
        """What the user has zoomed in on, or the middle of it. None if most of the image is in view."""
        canvas = self.grid.leading
        if self.lens.zoom < ZOOMED_FROM:
            return None
        height, width = (min(round(side / canvas.scale), LARGEST_PART) for side in (canvas.height(), canvas.width()))
        return Region(round(canvas.centre.y() - height / 2), round(canvas.centre.x() - width / 2), height, width)

    @property
    def _shows_only_tiles(self) -> bool:
        """A run with fixed parameters has no entry until its last tile."""
        return self._wish in self._tiles and self._wish not in self._entries

    @property
    def _reference(self) -> PaneContent:
        """What a difference is taken from."""
        if self._last_image is not None and self._last_image in ("measured", *self._entries):
            return self._last_image
        return "measured" if self._maker.truth is None else "truth"

    @property
    def _listed(self) -> dict[PaneContent, tuple[str, str]]:
        """Without the plots that it refers to, the manual pick's cross would pass for a close button."""
        unmarked = () if self._layout.details else ("manual",)
        return {key: (each.label, "" if each.mark in unmarked else each.mark) for key, each in self._entries.items()}

    @property
    def _iterated(self) -> Region | None:
        """Where the iterations lie in a large image. The box on show may have been moved since they were tuned."""
        return (self._entries[self.shown].tuned_on if self.shown else None) or self._region

    def arrange(self, layout: Layout) -> None:
        if layout.images and layout != self._layout:
            self._layout = layout
            self.grid.arrange(layout.images, layout.wipe)
            self.refresh()

    def set_absence(self, text: str, is_awaiting: bool = False) -> None:
        if (text, is_awaiting) != (self._absence, self._is_awaiting):
            self._absence, self._is_awaiting = text, is_awaiting
            self.refresh()

    def set_forming(self, forming: Forming | None) -> None:
        if forming is not self._forming:
            self._forming = forming
            self.canvases[RESULT].inset = on_black(forming.kernel) if forming else None
            self.refresh()

    def set_tiles(self, tiles: dict[PickKey, tuple[Tile, ...]]) -> None:
        self._tiles = tiles
        self.refresh()

    def set_problem(self, problem: Problem | None, truth: np.ndarray | None = None) -> None:
        maker = self._maker
        if problem is maker.problem and truth is maker.truth:
            return
        maker.problem, maker.truth = problem, truth
        self._requested.clear()
        self.component.setVisible(maker.is_complex)
        self.select.setVisible(problem is not None and model_named(problem.kind).measures_images)
        self.lens.is_selecting &= not self.select.isHidden()
        self._offer_flaws(problem.flawed_pixels() if problem else None)
        if maker.shape != self.lens.shape:
            self.lens.shape, self.lens.line = maker.shape, []
            self.lens.set_contrast()
            self.lens.fit()
        self._arrange()

    def set_entries(self, entries: list[ListedPick]) -> None:
        if entries != list(self._entries.values()):
            self._entries = {entry.key: entry for entry in entries}
            self.refresh()

    def show_entry(self, key: PickKey | None) -> None:
        self._wish = key
        if key is not None:
            self._requested.pop(key, None)  # an earlier request may have been stopped
        self.refresh()

    def compare_with(self, choice: PaneContent | None) -> None:
        """Choose the right pane. None shows the truth if there is one, and otherwise the residual."""
        self._comparison = choice
        if choice not in ("difference", "residual", "step", "removed"):
            self._last_image = choice
        self.refresh()

    def set_preview(self, image: np.ndarray | None, label: str = "Tikhonov preview") -> None:
        if image is not None or self._preview is not None:
            self._preview = None if image is None else (label, image)
            self.refresh()

    def set_region(self, region: Region | None, is_chosen: bool = False) -> None:
        """One that the user did not choose is among the details."""
        self._region, self._is_region_chosen = region, is_chosen
        self.select.setChecked(is_chosen or self.lens.is_selecting)
        self.lens.region = region
        self._show_region()

    def set_frames(self, frames: list[Frame]) -> None:
        self.iterations.setChecked(bool(frames))
        if frames or self.scrubber.frames:
            self.scrubber.set_frames(frames)

    def set_component(self, component: Component) -> None:
        self.component.setCurrentIndex(list(COMPONENTS).index(component))

    def fit(self) -> None:
        self.lens.fit()

    def ask_to_maximise(self, slot: Slot) -> None:
        self.maximise_requested.emit(self._layout.images if self.grid.is_wiped else (slot,))

    def zoom_by(self, factor: float) -> None:
        self.lens.look(self.grid.leading.centre, self.lens.zoom * factor)

    def show_actual_size(self) -> None:
        zoom = self.lens.zoom / self.magnification
        self.lens.look(self.grid.leading.centre, zoom, least_zoom=zoom)

    def refresh(self) -> None:
        maker, frame = self._maker, self.scrubber.current
        self._follow_levels()
        measured = maker.measured()
        entry = self._entries[self.shown] if self.shown else None
        own_problem = entry.problem if entry else None
        left, middle = maker.steps(frame, self._iterated, own_problem) if frame else (measured, self._middle(measured))
        options = self._comparisons(frame is not None)
        stands_for_measured = self._layout.images[0] == "comparison" and len(self._layout.images) > 1
        usual = ("step", "measured") if stands_for_measured else ("removed", "truth", "residual")
        wishes = (self._comparison, *usual)
        choice = next(wish for wish in wishes if wish and wish in options)
        self.panes = [left, middle, self._right(choice, left, middle, measured)]
        self.slow.settle()

        listed = self._listed
        if frame or self._forming or self._preview or self.shown is None or self._shows_only_tiles:
            self.choosers[1].offer({"": (middle.title, ""), **listed}, "")
        else:
            self.choosers[1].offer(listed, self.shown)
        self.choosers[0].offer({"": (left.title, "")}, "")
        self.choosers[2].offer(options, choice)
        self._show_panes(measured)
        self.pin.setEnabled(entry is not None and entry.pick.image is not None and self._preview is None)
        iterates = entry is not None and "iterations" in entry.pick.evaluation.parameters.columns()
        self.iterations.setEnabled(frame is not None or iterates)
        # An entry that only stands in for an awaited one is not worth the time that it would take from that.
        is_stand_in = self._is_awaiting and self.shown != self._wish
        self._ask_for_images(
            None if is_stand_in else self.shown, choice, self._reference if choice == "difference" else None
        )

    def _offer_flaws(self, flawed: np.ndarray | None) -> None:
        count = 0 if flawed is None else np.count_nonzero(flawed)
        self._flawed = flawed if count else None
        self.flaws.setEnabled(bool(count))
        self.flaws.setChecked(self.flaws.isChecked() and bool(count))
        self.flaws.setToolTip(f"{FLAWS_TIP}: {count:,}" if count else f"{FLAWS_TIP}: there are none")

    def _build(self) -> None:
        self.grid = grid = PaneGrid(self.lens)
        self.choosers, self.canvases, self.captions = grid.choosers, grid.canvases, grid.captions
        self.profile, self.scrubber = grid.profile, Scrubber()
        # The toolbar gives these their places.
        self.component = QComboBox(self)
        self.component.addItems(list(COMPONENTS.values()))
        self.component.setToolTip("Which part of the complex images to show")
        self.component.hide()
        self.line = Tool("vector-line", "Profile", "Plot the values along a line, whose ends you can drag", True)
        self.iterations = Tool("motion-play-outline", "Iterations", "Step through those that led to this result", True)
        self.select = Tool("selection-drag", "Region", REGION_TIP, True)
        self.flaws = Tool("grain", "Flaws", FLAWS_TIP, True)
        self.flaws.setEnabled(False)
        self.select.setParent(self)
        self.contrast = Tool("contrast-circle", "Contrast", "Set the window and level")
        self.pin = Tool("pin-outline", "Pin", "Keep this result, to compare others with")
        self.contrast_popup = Contrast(self.lens, self)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(grid, 1)
        column.addWidget(self.scrubber)

    def _connect(self) -> None:
        for changed in (self.slow.ready, self.scrubber.moved, theme.signals.changed):
            changed.connect(self.refresh)
        self.lens.region_moved.connect(self._move_region)
        self.select.clicked.connect(self._select_region)
        self.choosers[1].chosen.connect(self._choose)
        self.choosers[2].chosen.connect(self.compare_with)
        self.component.currentIndexChanged.connect(self._arrange)
        self.line.toggled.connect(self._arrange)
        self.iterations.clicked.connect(lambda on: self.frames_requested.emit() if on else self.set_frames([]))
        self.flaws.clicked.connect(self.refresh)
        self.contrast.clicked.connect(lambda: self.contrast_popup.open_beside(self.contrast))
        for slot, canvas in zip(SLOTS, self.canvases, strict=True):
            canvas.double_clicked.connect(lambda slot=slot: self.ask_to_maximise(slot))
        self.pin.clicked.connect(self.pin_requested)

    def _arrange(self) -> None:
        self._maker.component = list(COMPONENTS)[self.component.currentIndex()]
        profile = self.line.isChecked()
        if profile != bool(self.lens.line):
            reach = QPointF(0.4 * self.lens.shape[1] / self.lens.zoom, 0)
            self.lens.line = [self.lens.centre - reach, self.lens.centre + reach] if profile else []
        self.refresh()

    def _select_region(self, wanted: bool) -> None:
        self.lens.is_selecting = wanted
        if wanted:
            self.grid.leading.setFocus()
        elif self._is_region_chosen:
            self.region_moved.emit(None)
        self._show_region()

    def _move_region(self, region: Region) -> None:
        self.lens.is_selecting = False
        self.region_moved.emit(region)

    def _show_region(self) -> None:
        """A result that covers only the region would be a riddle without its frame."""
        is_partial = not self._forming and any(pane.region for pane in self.panes)
        self.lens.shows_region = self._is_region_chosen or self.lens.is_selecting or is_partial or self._layout.details
        self.lens.region_name = "Your region" if self._is_region_chosen or self.lens.is_selecting else "Tuned here"
        self.lens.changed.emit()

    def _choose(self, key: PickKey) -> None:
        if key:
            self._wish, self._preview = key, None
            self.set_frames([])
            self.refresh()
            self.entry_chosen.emit(key)

    def _follow_levels(self) -> None:
        source = self._maker.measured_image() if self._maker.truth is None else self._maker.truth
        if source is not None and source is not self._levels_from:
            self._levels_from, self.lens.automatic = source, automatic_levels(Picture.of(source))
            self.lens.changed.emit()

    def _middle(self, measured: Pane) -> Pane:
        if self._forming:
            return self._maker.forming(self._forming, measured)
        if self._preview:
            return self._maker.plain(*self._preview)
        if self._wish and self._shows_only_tiles:
            return Pane("Reconstructing", tiles=self._tiles[self._wish])
        if self.shown:
            return self._entry_pane(self.shown)
        return Pane("No result yet", message=self._absence)

    def _entry_pane(self, key: PickKey) -> Pane:
        return replace(self._maker.entry(self._entries[key]), tiles=self._tiles.get(key, ()))

    def _comparisons(self, scrubbing: bool) -> dict[PaneContent, tuple[str, str]]:
        images: dict[PaneContent, tuple[str, str]] = {} if self._maker.truth is None else {"truth": ("Truth", "")}
        images |= {"measured": ("Measured", "")}
        entries = self._listed
        images["difference"] = f"Difference from {(images | entries)[self._reference][0]}", ""
        images["residual"] = "Residual y − A x", ""
        if scrubbing:
            images["step"] = "Data step z", ""
            images["removed"] = "Removed, z − x", ""
        return images | entries

    def _right(self, choice: PaneContent, left: Pane, middle: Pane, measured: Pane) -> Pane:
        maker = self._maker
        match choice:
            case "measured":
                return measured
            case "step":
                return left
            case "truth":
                return maker.plain("Truth", maker.truth, caption="Used for scoring only")
            case "residual":
                return maker.residual(middle)
            case "removed":
                return maker.difference("Removed", left, middle)
            case "difference":
                return maker.difference("Difference", middle, self._right(self._reference, left, middle, measured))
        assert not isinstance(choice, str)
        return self._entry_pane(choice)

    def _show_panes(self, measured: Pane) -> None:
        grid, ground = self.grid, measured.picture
        # Someone who asked for no details is spared the parameters, though not the scores.
        is_captioned = self._layout.details or self._maker.truth is not None
        for index, (canvas, caption, pane) in enumerate(zip(self.canvases, self.captions, self.panes, strict=True)):
            left, right = (self.panes[each] for each in grid.order) if grid.is_wiped else (None, pane)
            over, under = right.layers(ground), left.layers(ground) if left else []
            message = "" if over else right.message
            if (
                not over
                and index == RESULT
                and "measured" not in self._layout.images
                and (under or len(grid.order) == 1)
            ):
                over, under = under or measured.layers(None), []  # half a picture, or none, would say less
            canvas.show_layers(over, under, message)
            canvas.show_flaws(self._flawed if measured in (left, right) and self.flaws.isChecked() else None)
            canvas.names_region = index == (RESULT if grid.is_wiped else grid.order[0])
            caption.setText(pane.caption if is_captioned else "")
        self._show_region()
        grid.request_placing()
        self.profile.set_pictures([(pane.title, pane.picture) for pane in self.panes if pane.picture])

    def _ask_for_images(self, *choices: PaneContent | None) -> None:
        for key, entry in list(self._entries.items()):
            if key in choices and entry.pick.image is None and self._requested.get(key) is not entry.pick.evaluation:
                self._requested[key] = entry.pick.evaluation
                self.image_wanted.emit(key)
