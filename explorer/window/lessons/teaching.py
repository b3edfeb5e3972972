"""Opens lessons and keeps their text true, and opens the dialog that learns lambda."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from engine.errors import InputError
from engine.methods.tikhonov.parameters import TikhonovParameters
from explorer.window.files.documents import Documents
from explorer.window.lessons.facts import facts_of
from explorer.window.lessons.findings import sentence
from explorer.window.lessons.knobs import Knobs
from explorer.window.lessons.lesson import Lesson, LessonStep
from explorer.window.lessons.pacing import Pacer
from explorer.window.lessons.panel import LessonPanel
from explorer.window.lessons.performing import Performer
from explorer.window.lessons.reading import SUFFIX, load_lesson
from explorer.window.lessons.staging import Staging
from explorer.window.views.results import ResultViews
from explorer.window.widgets.prompts import ask_open, file_filter, present

COMPUTING = "Computing this step with your change…"
CUT_SHORT = "This step did not finish. Reset runs it again."


class Teaching(QObject):
    def __init__(self, documents: Documents, views: ResultViews) -> None:
        super().__init__(views)
        self.documents, self.views, self.state = documents, views, views.state
        self.performer = performer = Performer(documents.loader, views)
        self.knobs = Knobs(self.state)
        self.panel = LessonPanel(self.knobs)
        self._pacer = Pacer(performer)
        self._staging = Staging(performer, self.panel.all_controls)
        self.panel.step_chosen.connect(self._begin)
        self.panel.closed.connect(self._end)
        self.knobs.edited.connect(self._pacer.edit)
        self.knobs.component_chosen.connect(performer.cases.set_component)
        self.knobs.component_chosen.connect(views.images.set_component)
        performer.replaced.connect(self.panel.close_button.click)
        performer.changed.connect(self._narrate)
        self._pacer.layout_due.connect(self._staging.follow)
        self._pacer.released.connect(self._narrate)
        views.tikhonov.learn_requested.connect(self.learn)

    @property
    def busy(self) -> bool:
        """Whether the pictures or the text are about to change."""
        performer = self.performer
        return performer.busy or self._pacer.busy or performer.cases.slow.busy or self.views.images.slow.busy

    def open(self, lesson: Lesson) -> None:
        self.documents.confirm(partial(self.panel.open, lesson))

    def ask_open(self) -> None:
        ask_open(self.views, "Open a lesson", file_filter("Lessons", [SUFFIX]), self.open_file)

    def open_file(self, path: Path) -> None:
        try:
            self.open(load_lesson(path))
        except InputError as error:
            self.state.complain(str(error))

    def learn(self) -> None:
        from explorer.window.dialogs.learn import LearnDialog

        if self.state.scene is None:
            return
        scene, regularisers = self.state.scene, self.state.settings.regularisers
        dialog = LearnDialog(scene.problem, regularisers, self.documents.window, scene.recipe.source)
        dialog.parameters_chosen.connect(self._apply_learned)
        dialog.previewed.connect(self.views.preview)
        present(dialog)

    def shutdown(self) -> None:
        self.performer.shutdown()

    def _apply_learned(self, parameters: TikhonovParameters) -> None:
        self.state.configure(
            method=parameters.method,
            criterion="auto",
            search="auto",
            parameters=None,
            regularisers=parameters.regularisers,
        )
        self.views.runner.try_parameters(parameters, "learned")

    def _begin(self, step: LessonStep) -> None:
        self.knobs.offer(step.controls)
        self.knobs.component.display(step.component)
        self.performer.begin(step)
        self._pacer.start_afresh()

    def _end(self) -> None:
        self._pacer.start_afresh()
        self.knobs.offer(())
        self.performer.end()

    def _narrate(self) -> None:
        performer = self.performer
        if performer.step is None or self._pacer.holds:
            return
        self._staging.follow()
        if performer.is_cut_short:
            self.panel.say(CUT_SHORT)
        elif performer.is_as_written:
            self.panel.say()
        elif performer.is_computing:
            self.panel.say(COMPUTING)
        elif not (performer.busy or self.views.images.slow.busy or performer.cases.busy):
            self.panel.say(sentence(performer.step.findings if performer.is_on_topic else (), facts_of(performer)))
