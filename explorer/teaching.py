"""Carries out the steps of a lesson, and opens the dialog that learns lambda."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from engine.errors import InputError
from engine.parameters import TikhonovParameters
from explorer.documents import Documents
from explorer.lessons import SUFFIX, Lesson, Step, load_lesson
from explorer.panels.lesson import LessonPanel
from explorer.prompts import ask_open, file_filter, present
from explorer.stage import Stage


class Teaching(QObject):
    def __init__(self, documents: Documents, stage: Stage) -> None:
        super().__init__(stage)
        self.documents, self.stage, self.state = documents, stage, stage.state
        self.panel = LessonPanel()
        self._opening: int | None = None  # of the work that the lesson set up
        self.panel.step_chosen.connect(self._set_up)
        self.state.scene_changed.connect(self._leave_if_replaced)
        stage.tikhonov.learn_requested.connect(self.learn)

    def open(self, lesson: Lesson) -> None:
        self.documents.confirm(partial(self.panel.open, lesson))

    def ask_open(self) -> None:
        ask_open(self.stage, "Open a lesson", file_filter("Lessons", [SUFFIX]), self.open_file)

    def open_file(self, path: Path) -> None:
        try:
            self.open(load_lesson(path))
        except InputError as error:
            self.state.complain(str(error))

    def learn(self, start: bool = False) -> None:
        from explorer.dialogs.learn import LearnDialog

        if self.state.scene is None:
            return
        scene, regularisers = self.state.scene, self.state.settings.regularisers
        dialog = LearnDialog(scene.problem, regularisers, self.documents.window, scene.recipe.source)
        dialog.parameters_chosen.connect(self._apply_learned)
        dialog.previewed.connect(self.stage.preview)
        present(dialog)
        if start:
            dialog.start()

    def _apply_learned(self, parameters: TikhonovParameters) -> None:
        self.state.configure(
            method="tikhonov", criterion="auto", search="auto", parameters=None, regularisers=parameters.regularisers
        )
        self.stage.try_parameters(parameters)

    def _set_up(self, step: Step) -> None:
        self._opening = self.state.openings + 1
        self.stage.runner.stop()
        self.documents.loader.open_recipe(step.recipe, step.settings, partial(self._run, step))

    def _run(self, step: Step) -> None:
        images, runner = self.stage.images, self.stage.runner
        self.state.disposable = True
        if step.run == "learn":
            self.learn(start=True)
        elif step.run != "nothing":
            runner.tune(partial(self._follow_up, step))
        self.stage.tikhonov.show_page(step.page)
        images.show_entry(step.show)
        images.compare_with(step.compare)
        images.set_component(step.component)

    def _follow_up(self, step: Step) -> None:
        if step.manual is not None:
            self.stage.try_parameters(step.manual)
        elif step.run == "frames":
            self.stage.runner.scrub(step.show)

    def _leave_if_replaced(self) -> None:
        """Or its next step would replace the user's own file without a question."""
        if self.panel.lesson is not None and self.state.openings != self._opening:
            self.panel.close_button.click()
