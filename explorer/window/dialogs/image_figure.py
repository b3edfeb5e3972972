"""Choose what the image figure shows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from engine.files.figures.comparison import Comparison
from engine.files.figures.panels import Key, Subject, subjects, usual_subjects
from engine.files.figures.zoom import CORNERS, centred
from explorer.window.dialogs.paper import Making, PaperDialog, Proof
from explorer.window.views.results import ResultViews
from explorer.window.widgets.fields import Number, Select, check_box, label, row
from explorer.window.workers.worker import Writer

PLACE = Qt.ItemDataRole.UserRole  # of an item's key in `_keys`
NO_INSET, ANY_CORNER = "none", "auto"
INSETS = {ANY_CORNER: "Where it hides least", **{name: name.capitalize() for name in CORNERS}, NO_INSET: "None"}


class ImageFigureDialog(PaperDialog):
    def __init__(self, views: ResultViews, writer: Writer) -> None:
        super().__init__("Image figure", self._making, views.state, writer, views.window())
        self.runner = views.runner
        self._keys: list[Key] = []
        self._chosen: list[Subject] = []
        self._usual: Callable[[], Comparison] | None = None  # remembers the images of `_chosen`, cut and scored
        self._centre: tuple[float, float] | None = None  # of the zoom, once the user has clicked

        self.images = QListWidget()
        self.images.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.images.setSpacing(2)
        self.images.setAccessibleName("Images")
        self.letters = check_box("Letters before the names", "(a), (b), …, for a caption to refer to")
        self.letters.setChecked(True)
        self.black, self.white = (
            Number(f"The value shown as {name} in every image, where 1 is the data's white", -1e6, 1e6, 0.05)
            for name in ("black", "white")
        )
        self.white.display(1)
        self.inset = Select("The corner in which the framed part is shown enlarged", INSETS)
        self.inset.display(ANY_CORNER)
        self.zoom_side = Number("The side of the framed part, in pixels", 0, 10_000, 4, integer=True)
        self.errors = check_box("Up to", "Show each image's distance from the truth, all on one colour bar")
        self.errors.setChecked(True)
        self.error_limit = Number("Where the colour bar ends, as a fraction of white", 0, 1e6, 0.01)
        for number in (self.zoom_side, self.error_limit):
            number.setSpecialValueText("Automatic")
        self._add_rows()
        self._list(views.shown)
        fields = self.letters, self.black, self.white, self.inset, self.zoom_side, self.errors, self.error_limit
        for first, second in pairwise((self.close_button, self.images, *fields, self.preset)):
            self.setTabOrder(first, second)
        self.images.setFocus()

        self.images.itemChanged.connect(self.refresh)
        self.images.model().rowsMoved.connect(self.refresh)
        self.inset.chosen.connect(self.refresh)
        for box in (self.letters, self.errors):
            box.toggled.connect(self.refresh)
        for number in (self.black, self.white, self.zoom_side, self.error_limit):
            number.valueChanged.connect(self.refresh)
        self.preview.clicked.connect(self._move_zoom)
        self.preview.setCursor(Qt.CursorShape.CrossCursor)
        self.state.results_changed.connect(self._follow_results)

    def show_proof(self, proof: Proof) -> None:
        super().show_proof(proof)
        self._allow_output(all(each.is_ready for each in self._chosen))

    def _add_rows(self) -> None:
        form, errors = self.form, row(self.errors, self.error_limit, stretch=1)
        hint = "Drag to reorder, and double-click to rename. Click on the preview to move the zoom."
        for place, widget in enumerate((self.images, label(hint, "muted"), self.letters)):
            form.insertRow(place, widget)
        fields = {
            "Black, white": row(self.black, self.white),
            "Zoom inset": self.inset,
            "Zoom (pixels)": self.zoom_side,
        }
        for place, (name, field) in enumerate({**fields, "Error maps": errors}.items(), 3):
            form.add(name, field, place)
        form.setRowVisible(errors, self.state.scene is not None and self.state.scene.truth is not None)
        form.setRowVisible(self.page_height, False)

    def _list(self, shown: Key | None) -> None:
        workspace = self.state.snapshot()
        ticked = {shown, *(each.key for each in usual_subjects(workspace))}
        for key, subject in subjects(workspace).items():
            item = QListWidgetItem(subject.title, self.images)
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            item.setCheckState(Qt.CheckState.Checked if key in ticked else Qt.CheckState.Unchecked)
            item.setData(PLACE, len(self._keys))
            self._keys.append(key)

    def _ticked(self) -> list[tuple[Subject, str]]:
        """With the names that the user gave them."""
        offered = subjects(self.state.snapshot())
        items = (self.images.item(place) for place in range(self.images.count()))
        names = {
            self._keys[item.data(PLACE)]: item.text() for item in items if item.checkState() == Qt.CheckState.Checked
        }
        return [(offered[key], name) for key, name in names.items() if key in offered]

    def _is_current(self, ticked: list[Subject]) -> bool:
        return [(each.key, each.pick) for each in ticked] == [(each.key, each.pick) for each in self._chosen]

    def _follow_results(self) -> None:
        if not self._is_current([subject for subject, _ in self._ticked()]):
            self.refresh()

    def _making(self) -> Making:
        ticked = self._ticked()
        chosen = [subject for subject, _ in ticked]
        if self._usual is None or not self._is_current(chosen):
            self._chosen, self._usual = (
                chosen,
                cache(partial(Comparison.of, [each for each in chosen if each.has_image])),
            )
            for each in chosen:
                if not each.is_ready:
                    self.runner.want_image(each.key)
        waiting = [name for subject, name in ticked if not subject.is_ready]
        self.set_pending(f"Still being computed from all the data: {'; '.join(waiting)}" if waiting else "")

        usual, names = self._usual, [name for subject, name in ticked if subject.has_image]
        inset, centre, side = self.inset.currentData(), self._centre, int(self.zoom_side.value())
        has_errors, limit = self.errors.isChecked(), self.error_limit.value()
        levels, has_letters = (self.black.value(), self.white.value()), self.letters.isChecked()

        def make() -> Comparison:
            made = usual()
            top, left, usual_side, _ = made.zoom or made.region
            middle = centre or (top + usual_side / 2, left + usual_side / 2)
            return replace(
                made,
                panels=[replace(panel, title=name) for panel, name in zip(made.panels, names, strict=True)],
                zoom=None if inset == NO_INSET else centred(*middle, side or usual_side, made.region),
                corner=inset if inset in CORNERS else None,
                error_limit=(limit or made.error_limit) if has_errors else None,
                levels=levels,
                has_letters=has_letters,
            )

        return make

    def _move_zoom(self, at: QPointF) -> None:
        if self.proof is None or not isinstance(drawing := self.proof.drawing, Comparison):
            return
        top, left, height, width = drawing.region
        for box in (QRectF(*each) for each in self.proof.rendered.image_panels):
            if box.contains(at):
                down, across = (at.y() - box.top()) / box.height(), (at.x() - box.left()) / box.width()
                self._centre = top + down * height, left + across * width
                self.refresh()
