"""Carries out the steps of a lesson, and opens the dialog that learns lambda."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from engine.errors import InputError
from engine.methods.tikhonov.parameters import TikhonovParameters
from explorer.window.files.documents import Documents
from explorer.window.lessons.panel import LessonPanel
from explorer.window.lessons.reading import SUFFIX, Lesson, LessonStep, load_lesson
from explorer.window.views.results import ResultViews
from explorer.window.widgets.prompts import ask_open, file_filter, present


class Teaching(QObject):
    def __init__(self, documents: Documents, views: ResultViews) -> None:
        super().__init__(views)
        self.documents, self.views, self.state = documents, views, views.state
        self.panel = LessonPanel()
        self._opening: int | None = None  # of the work that the lesson set up
        self.panel.step_chosen.connect(self._set_up)
        self.state.scene_changed.connect(self._leave_if_replaced)
        views.tikhonov.learn_requested.connect(self.learn)

    def open(self, lesson: Lesson) -> None:
        self.documents.confirm(partial(self.panel.open, lesson))

    def ask_open(self) -> None:
        ask_open(self.views, "Open a lesson", file_filter("Lessons", [SUFFIX]), self.open_file)

    def open_file(self, path: Path) -> None:
        try:
            self.open(load_lesson(path))
        except InputError as error:
            self.state.complain(str(error))

    def learn(self, start: bool = False) -> None:
        from explorer.window.dialogs.learn import LearnDialog

        if self.state.scene is None:
            return
        scene, regularisers = self.state.scene, self.state.settings.regularisers
        dialog = LearnDialog(scene.problem, regularisers, self.documents.window, scene.recipe.source)
        dialog.parameters_chosen.connect(self._apply_learned)
        dialog.previewed.connect(self.views.preview)
        present(dialog)
        if start:
            dialog.start()

    def _apply_learned(self, parameters: TikhonovParameters) -> None:
        self.state.configure(
            method=parameters.method,
            criterion="auto",
            search="auto",
            parameters=None,
            regularisers=parameters.regularisers,
        )
        self.views.try_parameters(parameters)

    def _set_up(self, step: LessonStep) -> None:
        self._opening = self.state.openings + 1
        self.views.runner.stop()
        self.documents.loader.open_recipe(step.recipe, step.settings, partial(self._run, step))

    def _run(self, step: LessonStep) -> None:
        images, runner = self.views.images, self.views.runner
        self.state.disposable = True
        if step.run == "learn":
            self.learn(start=True)
        elif step.run != "nothing":
            runner.tune(partial(self._follow_up, step))
        self.views.tikhonov.show_page(step.page)
        images.show_entry(step.show)
        images.compare_with(step.compare)
        images.set_component(step.component)

    def _follow_up(self, step: LessonStep) -> None:
        if step.manual is not None:
            self.views.try_parameters(step.manual)
        elif step.run == "frames":
            self.views.runner.scrub(step.show)

    def _leave_if_replaced(self) -> None:
        """Or its next step would replace the user's own file without a question."""
        if self.panel.lesson is not None and self.state.openings != self._opening:
            self.panel.close_button.click()
