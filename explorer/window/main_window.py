"""The main window: puts the parts together, and handles drops and closing."""

from importlib import resources
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QDialog, QMainWindow, QSplitter, QVBoxLayout, QWidget

from engine.files.workspace import is_workspace
from explorer.window.files.documents import Documents
from explorer.window.files.exports import Exports
from explorer.window.files.recovery import Recovery
from explorer.window.lessons.reading import SUFFIX as LESSON_SUFFIX
from explorer.window.lessons.teaching import Teaching
from explorer.window.menus import Menus
from explorer.window.panels.controls import RunControls
from explorer.window.panels.image import ImagePanel
from explorer.window.panels.method import MethodPanel
from explorer.window.panels.operator import OperatorPanel
from explorer.window.panels.sidebar import Sidebar
from explorer.window.panels.slices import SliceBar
from explorer.window.panels.status import Banner, Status
from explorer.window.state import FIRST_RECIPE, State
from explorer.window.views.results import ResultViews
from explorer.window.widgets import theme
from explorer.window.widgets.preferences import recall, remember
from explorer.window.workers.giving_way import GivingWay
from explorer.window.workers.loader import SceneLoader

FIRST_SIZE = (1280, 800)
PANEL_SHARE = 0.3  # of the width, for drawing


class Window(QMainWindow):
    painted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.state = state = State(self)
        self.loader = SceneLoader(state)
        self.views = ResultViews(state)
        self.runner = self.views.runner
        for unasked in (self.loader.surveying, self.views.tikhonov.worker):
            GivingWay(unasked, self.runner.main)
        self.documents = Documents(self, state, self.loader)
        self.recovery = Recovery(self.documents)
        self.exports = Exports(self.views, self.documents.writer)
        self.teaching = Teaching(self.documents, self.views)
        self.image, self.operator = ImagePanel(self.documents), OperatorPanel(self.documents)
        self.method = MethodPanel(state)
        self.controls = RunControls(self.loader, self.exports)
        self.slices = SliceBar(self.loader, self.exports)
        self.banner, self.status = Banner(state), Status(state, self.loader, self.runner)
        self.menus = Menus(self, self.operator, self.controls, self.teaching, self.slices)
        self._may_close = self._keep_recovery = False
        self._lay_out()
        self.method.manual.settled.connect(lambda: self.loader.when_ready(self.runner.try_manual))
        self.method.grew.connect(self.sidebar.scroll_to_end)
        self.operator.enlargement_wanted.connect(self._show_pattern)
        self.operator.finding.tuning_wanted.connect(self.controls.tune.trigger)
        self.operator.painter_opened.connect(self._seat)
        state.results_changed.connect(self._entitle)
        state.set_recipe(state.recipe)
        state.configure()

    def begin(self, path: str | Path | None = None) -> None:
        """Open the first file. This starts loading the engine, which would delay a first paint."""
        self.open(path or FIRST_RECIPE.source)
        self.controls.buttons["tune"].setFocus()
        self.recovery.offer()

    def open(self, path: str | Path, *others: Path) -> None:
        if Path(path).suffix.lower() == LESSON_SUFFIX:
            self.teaching.open_file(Path(path))
        else:
            self.documents.open(path, *others)

    def abandon(self) -> None:
        """Close without a question, leaving unsaved work to be recovered at the next launch."""
        self._keep_recovery = True
        self._close_now()

    def paintEvent(self, event: QPaintEvent) -> None:
        self.painted.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        theme.grow_to(self.size())

    def closeEvent(self, event: QCloseEvent) -> None:
        self.documents.writer.finish()
        if self.state.unsaved and not self._may_close:
            event.ignore()
            self.documents.confirm(self._close_now)
            return
        remember("geometry", self.saveGeometry())
        self.hide()  # the threads may take a moment to end
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        for name, splitter in self._splitters.items():
            remember(name, splitter.saveState())
        self.method.manual.blockSignals(True)
        self.loader.close()
        self.teaching.shutdown()
        self.views.shutdown()
        self.recovery.close(self._keep_recovery)
        event.accept()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        """A file dropped on the problem's card is its kernel or mask, and one on the truth's button its truth."""
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        under = self.childAt(event.position().toPoint()) or self
        targets = {self.operator.maps: "maps", self.operator: self.operator.role, self.image.truth: "truth"}
        roles = [role for target, role in targets.items() if role and target.isAncestorOf(under)]
        event.acceptProposedAction()
        if roles and len(paths) == 1 and not is_workspace(paths[0]):
            self.loader.use_file(roles[0], paths[0])
        else:
            self.open(*paths)

    def _lay_out(self) -> None:
        self.sidebar = Sidebar([self.image, self.operator, self.method], self.controls, self.views)
        right = QWidget()
        column = QVBoxLayout(right)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addWidget(self.banner)
        column.addWidget(self.slices)
        column.addWidget(self.views, 1)
        columns = QSplitter(Qt.Orientation.Horizontal, handleWidth=8)
        columns.addWidget(self.sidebar)
        columns.addWidget(right)
        columns.setStretchFactor(1, 1)
        columns.setChildrenCollapsible(False)
        self.setCentralWidget(centre := QWidget())
        rows = QVBoxLayout(centre)
        rows.setContentsMargins(6, 4, 6, 0)
        rows.setSpacing(4)
        rows.addWidget(self.teaching.panel)
        rows.addWidget(columns, 1)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.setWindowIcon(QIcon(str(resources.files("assets") / "icon.svg")))
        self.resize(*FIRST_SIZE)
        self._entitle()
        self._splitters = {"columns": columns, "plots": self.views.pnp}
        if geometry := recall("geometry"):
            self.restoreGeometry(geometry)
        for name, splitter in self._splitters.items():
            if layout := recall(name):
                splitter.restoreState(layout)

    def _show_pattern(self) -> None:
        self.views.theatre.maximise_page("pattern")

    def _seat(self, panel: QDialog) -> None:
        """Give a panel the sidebar's place for as long as it is open."""
        columns, sizes = self._splitters["columns"], self._splitters["columns"].sizes()

        def leave() -> None:
            panel.setParent(None)
            panel.deleteLater()
            self.sidebar.set_displaced(False)
            columns.setSizes(sizes)

        panel.finished.connect(leave)
        self.views.arranger.restore()
        self.sidebar.set_displaced(True)
        columns.insertWidget(0, panel)
        width = max(panel.minimumWidth(), round(PANEL_SHARE * self.width()))
        columns.setSizes([width, sizes[0], sum(sizes) - width])
        panel.show()
        panel.setFocus()

    def _entitle(self) -> None:
        self.setWindowTitle(f"{self.state.name}[*] — PnP Explorer")
        self.setWindowModified(self.state.unsaved)

    def _close_now(self) -> None:
        self._may_close = True
        self.close()
