"""The menu bar."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import metadata, resources
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QMainWindow, QMenu, QTextBrowser, QVBoxLayout

from engine.reading.endings import SAMPLE
from engine.scene import SAMPLES
from engine.stacks.slices import stacked_axes
from explorer.window.lessons.reading import bundled
from explorer.window.lessons.teaching import Teaching
from explorer.window.models import view_of
from explorer.window.panels.controls import RunControls, action
from explorer.window.panels.operator import OperatorPanel
from explorer.window.panels.slices import SliceBar
from explorer.window.views.images.area import HELP
from explorer.window.views.plots.figure import figures_in
from explorer.window.views.toolbar import ARRANGEMENTS
from explorer.window.widgets import theme
from explorer.window.widgets.appearance import apply_theme
from explorer.window.widgets.preferences import recall, recent_files, remember
from explorer.window.widgets.prompts import present
from explorer.window.widgets.small import plain_tip

Keys = QKeySequence.StandardKey
THEMES = {"system": "Follow the s&ystem", "light": "&Light", "dark": "&Dark"}
CREDITS = ("about.md", "CREDITS.md")


class Menus(QObject):
    def __init__(
        self, window: QMainWindow, operator: OperatorPanel, controls: RunControls, teaching: Teaching, slices: SliceBar
    ) -> None:
        super().__init__(window)
        self.window, self.operator, self.controls, self.teaching = window, operator, controls, teaching
        self.slices = slices
        self.documents, self.exports = operator.documents, controls.exports
        self.views, self.state = self.exports.views, self.exports.state
        self._needs: dict[QAction, Callable[[], object]] = {}
        self._menus: list[QMenu] = []
        for title, fill in (
            ("&File", self._file),
            ("&Edit", self._edit),
            ("&Run", self._run),
            ("&View", self._view),
            ("&Lessons", self._lessons),
            ("&Help", self._help),
        ):
            fill(self._submenu(None, title))
        self.state.results_changed.connect(self._reflect)
        self.views.preview_changed.connect(self._reflect)
        self._reflect()

    def _file(self, menu: QMenu) -> None:
        documents, exports, add = self.documents, self.exports, partial(self._add, menu)
        add("&Open…", "An image, k-space or a workspace", documents.ask_open, Keys.Open)
        add("Open &DICOM folder…", "A series of slices, as one volume", documents.ask_series)
        samples = self._submenu(menu, "Open sa&mple")
        for name, sample in SAMPLES.items():
            self._add(samples, sample.label, "A bundled image to simulate from", partial(documents.open, SAMPLE + name))
        self._submenu(menu, "Open re&cent", self._recent)
        add("Open &kernel or mask…", "From a file", self.operator.ask_file, "Ctrl+K", needs=self._patterned)
        truth = partial(documents.ask_file, "truth")
        add("Open &truth…", "A sharp image to score against", truth, "Ctrl+T", needs=self._restoring)
        menu.addSeparator()
        menu.addAction(self.controls.save)
        add("Save a&ll slices…", "In one file, with the source's axes", exports.ask_stack, needs=self._all_restored)
        add("&Save workspace", "The data, settings, evaluations and pins", documents.save, Keys.Save, needs=self._scene)
        add("Save workspace &as…", "Under another name", documents.save_as, "Ctrl+Shift+S", needs=self._scene)
        menu.addSeparator()
        tip = "Results side by side, with scores, error maps and a zoom"
        add("Export &image figure…", tip, exports.ask_figure, "Ctrl+Shift+E", needs=self._scene)
        self._submenu(menu, "Export &plot", self._plots)
        add("Export ta&ble of picks…", "As CSV or LaTeX", exports.ask_picks, needs=self._tuned)
        add("Export &evaluations…", "Every candidate, as CSV", exports.ask_evaluations, needs=self._tuned)
        add("Export &HTML report…", "One self-contained page", exports.ask_report, needs=self._tuned)
        menu.addSeparator()
        add("&Quit", "Close the window", self.window.close, "Ctrl+Q")

    def _edit(self, menu: QMenu) -> None:
        state, views, add = self.state, self.views, partial(self._add, menu)
        tip = "Those that the last change of problem, or the last tuning, replaced"
        add("&Bring back earlier results", tip, state.unshelve, Keys.Undo, needs=lambda: state.shelved)
        add("&Pin the result", "Keep it, to compare others with", views.pin, "Ctrl+D", needs=lambda: views.shown)
        add("&Draw the kernel or mask…", "With the mouse", self.operator.paint, needs=self._drawable)
        copy = self.exports.copy_command
        add("&Copy as command", "The command that gives the image on show", copy, "Ctrl+Shift+C", needs=self._scene)

    def _run(self, menu: QMenu) -> None:
        controls, add = self.controls, partial(self._add, menu)
        menu.addActions([controls.tune, controls.pause, controls.stop])
        add("Restore &all slices", "Of a stack or a volume", self.slices.restore_all, "Shift+F5", needs=self._stacked)
        menu.addSeparator()
        add("Apply to a &folder…", "With these parameters, or tuning each file", self._folder, needs=self._scene)
        add("St&udy…", "Compare the criteria over images and kernels or masks", self._study)
        add("&Learn λ…", "Learn Tikhonov's λ from example images", self.teaching.learn, needs=self._scene)

    def _view(self, menu: QMenu) -> None:
        views, add, group = self.views, partial(self._add, menu), QActionGroup(menu)
        arranger, theatre = views.arranger, views.theatre
        for number, (name, (_, text, tip, *_)) in enumerate(ARRANGEMENTS.items(), 1):
            add(text, tip, partial(views.toolbar.choose, name), f"Alt+{number}")
        add("&Fit the images", "Show the whole image", views.images.fit, "Ctrl+0")
        add("&Actual size", "Each of the image's pixels on one of the screen's", views.images.show_actual_size, "Alt+0")
        add("&Maximise or restore", "The image or plot under the pointer, or in focus", theatre.maximise, "F4")
        menu.addSeparator()
        add("D&etails", "Show or hide the plots and the picks", views.toolbar.details.click, "F3")
        add("P&nP plots", "The curves and the landscape", partial(theatre.show_tab, "pnp"), "Ctrl+1")
        add("&Tikhonov plots", "The λ slider and its plots", partial(theatre.show_tab, "tikhonov"), "Ctrl+2")
        add("All pic&ks", "The table of picks and pins", partial(theatre.show_tab, "picks"), "Ctrl+3")
        add(
            "Ke&rnel or mask",
            "Large, with its spectrum or the coil maps",
            partial(theatre.show_tab, "pattern"),
            "Ctrl+4",
        )
        beside = add(
            "Plots beside the &images", "Or else under them", lambda: arranger.change(beside=not arranger.layout.beside)
        )
        beside.setCheckable(True)
        menu.aboutToShow.connect(lambda: beside.setChecked(arranger.layout.beside))
        arranger.sidebar_action.setShortcut("F2")
        menu.addAction(arranger.sidebar_action)
        add("Reset the lay&out", "As it was at first", arranger.reset)
        menu.addSeparator()
        for name, text in THEMES.items():
            choice = group.addAction(add(text, "The colours of the window", partial(self._choose_theme, name)))
            choice.setCheckable(True)
            choice.setChecked(name == recall("theme", "system"))
        menu.addSeparator()
        self.presentation = add("&Presentation mode", "Larger text, fewer controls", self._restyle, "F9")
        self.presentation.setCheckable(True)
        theme.signals.changed.connect(self._follow_theme)
        add("Full &screen", "Fill the screen, or stop doing so", self._toggle_full_screen, "F11")

    def _lessons(self, menu: QMenu) -> None:
        def fill() -> None:  # reading them needs a library that would delay the launch
            menu.aboutToShow.disconnect(fill)
            for number, lesson in enumerate(bundled(), 1):
                self._add(menu, f"&{number}  {lesson.title}", lesson.task, partial(self.teaching.open, lesson))
            menu.addSeparator()
            self._add(menu, "&Open lesson…", "One that you wrote", self.teaching.ask_open)

        menu.aboutToShow.connect(fill)
        menu.addSeparator()  # macOS hides an empty menu

    def _help(self, menu: QMenu) -> None:
        self._add(menu, "&Keyboard shortcuts", "All of them", self._shortcuts, "F1")
        self._add(menu, "&About PnP Explorer", "Its version, sources and credits", self._about)

    def _recent(self, menu: QMenu) -> None:
        for path in recent_files():
            self._add(menu, Path(path).name.replace("&", "&&"), path, partial(self.documents.open, path))

    def _plots(self, menu: QMenu) -> None:
        for figure in figures_in(self.window):
            if not figure.message:
                self._add(menu, f"{figure.name}…", "As PDF, PNG or SVG", figure.ask_export)
        if self.views.landscape.centre is not None:
            self._add(menu, "The six planes…", "As in figures 4 and 5 of the PnP paper", self.exports.ask_planes)

    def _submenu(self, parent: QMenu | None, title: str, refill: Callable[[QMenu], None] | None = None) -> QMenu:
        """`refill` makes its entries afresh each time that it opens."""
        menu = QMenu(title, self.window, toolTipsVisible=True)
        (parent or self.window.menuBar()).addMenu(menu)
        self._menus.append(menu)

        def fill() -> None:
            menu.clear()
            if refill is not None:
                refill(menu)
            if menu.isEmpty():
                menu.addAction("None yet").setEnabled(False)

        if refill is not None:
            menu.aboutToShow.connect(fill)
        return menu

    def _add(
        self,
        menu: QMenu,
        text: str,
        tip: str,
        act: Callable[[], object],
        *keys: str | Keys,
        needs: Callable[[], object] | None = None,
    ) -> QAction:
        menu.addAction(made := action(menu, text, plain_tip(tip), act, *keys))
        if needs is not None:
            self._needs[made] = needs
        return made

    def _reflect(self) -> None:
        for each, needs in self._needs.items():
            each.setEnabled(bool(needs()))

    def _scene(self) -> bool:
        return self.state.scene is not None

    def _patterned(self) -> bool:
        return self.state.scene is not None and self.state.scene.recipe.model.pattern is not None

    def _drawable(self) -> bool:
        return self.state.scene is not None and view_of(self.state.scene.recipe.kind).drawing is not None

    def _restoring(self) -> bool:
        return self.state.scene is not None and self.state.scene.recipe.mode == "restore"

    def _stacked(self) -> bool:
        return self.state.scene is not None and bool(stacked_axes(self.state.scene))

    def _all_restored(self) -> bool:
        return self.state.stack is not None and self.state.stack.is_complete

    def _tuned(self) -> bool:
        return any("result" in results.picks for results in self.state.results.values())

    def _folder(self) -> None:
        from explorer.window.dialogs.folder import FolderDialog

        assert self.state.scene is not None
        scene, settings, parameters = self.state.scene, self.state.settings, None
        if (key := self.views.shown) and (pick := self.state.pick(key)):
            scene, made_with, _ = self.state.run_of(key)
            settings, parameters = replace(made_with, device=settings.device), pick.evaluation.parameters
        self.views.runner.rest()
        present(FolderDialog(scene, settings, parameters, self.window))

    def _study(self) -> None:
        from explorer.window.dialogs.study import StudyDialog

        self.views.runner.rest()
        present(StudyDialog(self.state.settings, self.state.scene, self.window))

    def _choose_theme(self, name: str) -> None:
        remember("theme", name)
        self._restyle()

    def _restyle(self) -> None:
        apply_theme(self.presentation.isChecked())
        theme.grow_to(self.window.size())

    def _follow_theme(self) -> None:
        self.presentation.setChecked(theme.current().presentation)

    def _toggle_full_screen(self) -> None:
        self.window.setWindowState(self.window.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _shortcuts(self) -> None:
        native = QKeySequence.SequenceFormat.NativeText
        rows = [
            f"| {each.text().replace('&', '')} | {' or '.join(keys.toString(native) for keys in each.shortcuts())} |"
            for menu in self._menus
            for each in menu.actions()
            if each.shortcuts()
        ]
        self._page("Keyboard shortcuts", "\n".join(["| Action | Keys |", "| --- | --- |", *rows, "", HELP]), width=380)

    def _about(self) -> None:
        pages = [(resources.files("assets") / name).read_text(encoding="utf-8") for name in CREDITS]
        self._page("About", "\n\n".join([f"# PnP Explorer {metadata.version('pnp-explorer')}", *pages]))

    def _page(self, title: str, markdown: str, width: int = 720) -> None:
        dialog = QDialog(self.window)
        dialog.setWindowTitle(title)
        text, buttons = QTextBrowser(openExternalLinks=True), QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        text.setMarkdown(markdown)
        buttons.rejected.connect(dialog.reject)
        column = QVBoxLayout(dialog)
        column.addWidget(text)
        column.addWidget(buttons)
        dialog.resize(width, 600)
        present(dialog)
