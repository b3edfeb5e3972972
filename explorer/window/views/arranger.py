"""Holds the layout in force. The user's own is remembered, for each kind of work."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction

from engine.scene import Scene
from explorer.window.views.layout import AUTO, DEFAULTS, SLOTS, Layout
from explorer.window.widgets.preferences import recall, remember

REMEMBERED_FLAGS = ("wipe", "beside", "details")
PORTRAIT_FROM = 1.2  # height over width, from which two pictures side by side are nearly as large as one


class Arranger(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._kind = "research"
        self._is_imposed = False
        self._layouts = [_recalled(self._kind)]  # each maximising adds one
        self.sidebar_action = QAction("Side&bar", self, checkable=True, checked=True)
        self.sidebar_action.setToolTip("Show or hide the cards and the Tune button")
        self.sidebar_action.triggered.connect(self._show_sidebar)

    @property
    def layout(self) -> Layout:
        return self._layouts[-1]

    @property
    def is_maximised(self) -> bool:
        return len(self._layouts) > 1

    def follow(self, scene: Scene) -> None:
        if (kind := _kind_of(scene)) != self._kind:
            self._kind = kind
            if not self._is_imposed:
                self.release()

    def change(self, **changes: Any) -> None:
        """As the user asks. It ends any maximising."""
        layout = replace(self._layouts[0], **changes)
        if not layout.images and not layout.plots:
            layout = replace(layout, images=SLOTS, wipe=False)
        if not self._is_imposed:
            _remember(self._kind, layout)
        self._set(layout)

    def reset(self) -> None:
        self.change(**vars(DEFAULTS[self._kind]))

    def impose(self, layout: Layout) -> None:
        """As a lesson asks. It holds until `release`, and is not remembered."""
        self._is_imposed = True
        self._set(layout)

    def release(self) -> None:
        self._is_imposed = False
        self._set(_recalled(self._kind))

    def maximise(self, layout: Layout) -> None:
        """Go to `layout` for a while, or back from it."""
        if layout == self.layout:
            self.restore()
        else:
            self._set(*self._layouts, layout)

    def restore(self) -> None:
        if self.is_maximised:
            self._set(*self._layouts[:-1])

    def _show_sidebar(self, shown: bool) -> None:
        self._set(*(replace(layout, sidebar=shown) for layout in self._layouts))

    def _set(self, *layouts: Layout) -> None:
        self._layouts = list(layouts)
        self.sidebar_action.setChecked(self.layout.sidebar)
        self.changed.emit()


def _kind_of(scene: Scene) -> str:
    if scene.truth is not None or not scene.recipe.model.measures_images:
        return "research"
    height, width = scene.problem.shape
    return "portrait" if height >= PORTRAIT_FROM * width else "photograph"


def _remember(kind: str, layout: Layout) -> None:
    remember(f"{kind}/images", " ".join(layout.images))
    remember(f"{kind}/plots", bool(layout.plots))
    for name in REMEMBERED_FLAGS:
        remember(f"{kind}/{name}", getattr(layout, name))


def _recalled(kind: str) -> Layout:
    default = DEFAULTS[kind]
    images = tuple(slot for slot in recall(f"{kind}/images", "").split() if slot in SLOTS)
    flags = {name: recall(f"{kind}/{name}", getattr(default, name)) for name in REMEMBERED_FLAGS}
    plots = AUTO if recall(f"{kind}/plots", bool(default.plots)) else ""
    return replace(default, images=images or default.images, plots=plots, **flags)
