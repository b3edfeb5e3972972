"""Everything that leaves the window: the image, figures, tables, the report and the command."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QWidget

from engine.errors import InputError
from engine.files import picks
from engine.files.outputs import check_outputs
from engine.files.workspace import Workspace
from engine.files.writing import check_output, save_planes, save_result
from engine.methods.pnp.planes import PAIRS
from engine.reading.sources import DRAWN
from engine.stacks.slices import at_place, place_of
from explorer.window.dialogs.image_figure import ImageFigureDialog
from explorer.window.dialogs.paper import copy_figure, remembered_page
from explorer.window.dialogs.plot import Charting, PlotDialog
from explorer.window.files.plots import OF_RESULTS, chart_for, planes_of
from explorer.window.views.picks import PicksTable
from explorer.window.views.plots.figure import Figure, requests
from explorer.window.views.results import ResultViews
from explorer.window.widgets.prompts import ask_save, present
from explorer.window.workers.worker import Writer

BITS = {"PNG, 8 bits": 8, "PNG, 16 bits": 16, "TIFF, 16 bits": 16, "TIFF, floating point": 32}
STACK_FORMATS = {
    "TIFF, to suit the source": ".tif",
    **{name: ".tif" for name in BITS if name.startswith("TIFF")},
    "NumPy array, unclipped or complex": ".npy",
    "MATLAB": ".mat",
    "NIfTI": ".nii",
    "DICOM": ".dcm",
    "FITS": ".fits",
    "BART": ".cfl",
}
IMAGE_FORMATS = {
    "PNG, as deep as the source": ".png",
    **{name: ".png" for name in BITS if name.startswith("PNG")},
    "JPEG": ".jpg",
    "WebP, lossless": ".webp",
    **STACK_FORMATS,
}
SERIES = "DICOM series, in a folder of this name"


class Exports(QObject):
    def __init__(self, views: ResultViews, writer: Writer) -> None:
        super().__init__(views)
        self.views, self.state, self.writer = views, views.state, writer
        requests.export_wanted.connect(self._ask_plot)
        requests.copy_wanted.connect(self._copy_plot)
        for table in views.findChildren(PicksTable):
            table.export_requested.connect(self.ask_picks)
            table.copied.connect(self.state.noted)

    def ask_image(self) -> None:
        ask_save(self.views, "Save the result on show", f"{self.state.name}-restored", IMAGE_FORMATS, self._save_image)

    def ask_stack(self) -> None:
        kinds = {SERIES: ".dcm"} | STACK_FORMATS if Path(self.state.recipe.source).is_dir() else STACK_FORMATS
        ask_save(self.views, "Save all the slices", f"{self.state.name}-restored", kinds, self._save_stack)

    def ask_evaluations(self) -> None:
        from engine.files.reports import save_evaluations

        self._ask("Export all evaluations", "evaluations", {"Table": ".csv"}, save_evaluations)

    def ask_picks(self) -> None:
        def write(path: Path, workspace: Workspace) -> None:
            picks.save_picks(path, picks.all_standings(workspace), workspace.settings.metric)

        self._ask("Export the table of picks", "picks", {name: end for end, name in picks.FORMATS.items()}, write)

    def ask_report(self) -> None:
        from engine.files.reports import save_html

        self._ask("Export a report", "report", {"Web page": ".html"}, partial(save_html, command=self.command()))

    def ask_figure(self) -> None:
        present(ImageFigureDialog(self.views, self.writer))

    def ask_planes(self) -> None:
        self.views.runner.fill_in("pnp")
        self._open("Six planes", partial(planes_of, self.views, PAIRS), self.views).follow(self.views.runner)

    def command(self) -> str:
        """The command that gives the image on show: the search itself for its result, or else fixed parameters."""
        from explorer.command.as_text import as_command

        state, key = self.state, self.views.shown
        if key is None or (pick := state.pick(key)) is None:
            return as_command(state.recipe, state.settings)
        scene, settings, _ = state.run_of(key)
        is_search_result = key == (settings.method, "result")
        recipe = at_place(scene.recipe, place_of(scene))
        if scene.finding and scene.finding.tried is not None:  # the command would take the data's choice
            tried = scene.finding.proposal
            recipe = replace(
                recipe, kernel=tried.spec or DRAWN, light=tried.light, turn_kernel=False, refine_kernel=False
            )
        return as_command(recipe, settings if is_search_result else settings.fixing(pick.evaluation.parameters))

    def copy_command(self) -> None:
        QApplication.clipboard().setText(command := self.command())
        self.state.noted.emit(f"Copied: {command}")

    def _ask_plot(self, figure: Figure) -> None:
        if self._owns(figure):
            dialog = self._open(figure.name, partial(chart_for, figure, self.views), figure)
            if isinstance(figure, OF_RESULTS):
                dialog.follow(self.views.runner)

    def _copy_plot(self, figure: Figure) -> None:
        if self._owns(figure):
            copy_figure(chart_for(figure, self.views), remembered_page(), self.state, self.writer)

    def _owns(self, figure: Figure) -> bool:
        """Whether it is in this window, or in one of its dialogs."""
        return figure in self.views.window().findChildren(Figure)

    def _open(self, name: str, source: Callable[[], Charting], over: QWidget) -> PlotDialog:
        present(dialog := PlotDialog(name, source, self.state, self.writer, over.window()))
        return dialog

    def _ask(self, title: str, what: str, kinds: dict[str, str], write: Callable[[Path, Workspace], None]) -> None:
        def chosen(path: Path, _: str) -> None:
            workspace = self.state.snapshot()
            if self._may_write(path):
                self.writer.write(partial(write, path, workspace), partial(self._done, path))

        ask_save(self.views, title, f"{self.state.name}-{what}", kinds, chosen)

    def _may_write(self, path: Path, check: Callable[[Path], None] | None = None) -> bool:
        try:
            if check is not None:
                check(path)
            check_outputs([path], [*self.state.input_files, self.state.path])
        except InputError as error:
            self.state.complain(str(error))
            return False
        self.state.dismiss_error()
        return True

    def _save_image(self, path: Path, kind: str) -> None:
        key, sketch = self.views.shown, self.views.sketch
        scene = self.state.run_of(key).scene if key else self.state.scene
        if scene is None or not self._may_write(path, check_output):
            return

        def write(image: np.ndarray | None) -> None:
            if image is None or image.shape != scene.problem.image_shape:
                self.state.complain("Nothing was saved: what is on show does not cover the whole image.")
            else:
                self.state.say("")
                save = partial(save_result, path, image, scene, BITS.get(kind))
                self.writer.write(save, partial(self._done, path))

        def cancelled() -> None:
            self.state.say(f"{path.name} was not saved: its computation was stopped.")

        if key is None:
            write(sketch)
        else:
            self.state.say(f"{path.name} is not saved yet. It will be once it has been computed from all the data.")
            self.views.runner.complete(key, lambda pick: write(pick.image), whole=True, otherwise=cancelled)

    def _save_stack(self, path: Path, kind: str) -> None:
        scene, stack = self.state.scene, self.state.stack
        if scene is None or stack is None or not stack.is_complete:
            self.state.complain(f"{path.name} was not saved: the problem has changed since its slices were restored.")
            return
        if kind == SERIES and path.suffix == ".dcm":
            path = path.with_suffix("")
        elif not self._may_write(path, check_output):
            return
        planes = [stack.slices[number].plane for number in range(len(stack))]
        save = partial(save_planes, path, lambda: planes, scene, stack.sizes, BITS.get(kind))
        self.writer.write(save, partial(self._done, path))

    def _done(self, path: Path, notes: list[str] | None) -> None:
        if notes:
            self.state.say(". ".join([f"Saved {path.name}", *notes]) + ".")
        self.state.noted.emit(f"Saved {path}")
