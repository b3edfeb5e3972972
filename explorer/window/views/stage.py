"""The images and the tabs of plots, with a divider between them, as a layout arranges them."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from explorer.window.views.layout import Layout
from explorer.window.widgets.preferences import recall, remember

USUAL_SHARE = 0.5
LEAST_SHARE, MOST_SHARE = 0.1, 0.9
PARTS = 10_000  # a splitter scales the sizes that it is given to its own


class Stage(QSplitter):
    tab_chosen = Signal(str)

    def __init__(self, images: QWidget, tabs: Mapping[str, QWidget]) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.images, self.pages = images, dict(tabs)
        self.tabs = QTabWidget()
        for page in tabs.values():
            self.tabs.setTabToolTip(self.tabs.addTab(page, page.windowTitle()), page.accessibleDescription())
        self.addWidget(images)
        self.addWidget(self.tabs)
        self._shown: tuple[object, ...] = ()
        self._is_share_given = False
        self.tabs.currentChanged.connect(lambda _: self.tab_chosen.emit(self.tab))
        self.splitterMoved.connect(self._remember_share)

    @property
    def tab(self) -> str:
        return list(self.pages)[self.tabs.currentIndex()]

    def offers(self, name: str) -> bool:
        return self.tabs.isTabVisible(list(self.pages).index(name))

    def offer(self, name: str, title: str) -> None:
        """A tab without a title is not offered."""
        index = list(self.pages).index(name)
        self.tabs.blockSignals(True)
        self.tabs.setTabVisible(index, bool(title))
        self.tabs.setTabText(index, title)  # last: the call above makes a hidden bar forget that it must be laid out
        self.tabs.blockSignals(False)

    def arrange(self, layout: Layout, path: list[str]) -> None:
        """`path` leads to the plots to show, and is empty for none."""
        self.images.setVisible(bool(layout.images))
        self.tabs.setVisible(bool(path))
        if path:
            self.tabs.blockSignals(True)
            self.tabs.setCurrentWidget(self.pages[path[0]])
            self.tabs.blockSignals(False)
            self.tabs.tabBar().setVisible(len(path) == 1)
        shown = bool(layout.images), bool(path), layout.beside, layout.share
        if shown != self._shown:
            self._shown, self._is_share_given = shown, layout.share is not None
            self.setOrientation(Qt.Orientation.Horizontal if layout.beside else Qt.Orientation.Vertical)
            self._divide(layout.share or recall(self._key, USUAL_SHARE))

    def widen_plots(self, least_share: float) -> None:
        if self._share < least_share:
            self._divide(least_share)

    @property
    def _key(self) -> str:
        return f"share/{self.orientation().name}"

    @property
    def _share(self) -> float:
        return self.sizes()[1] / (sum(self.sizes()) or 1)

    def _divide(self, share: float) -> None:
        plots = round(PARTS * min(max(share, LEAST_SHARE), MOST_SHARE))
        self.setSizes([PARTS - plots, plots])

    def _remember_share(self) -> None:
        if not self._is_share_given:
            remember(self._key, self._share)
