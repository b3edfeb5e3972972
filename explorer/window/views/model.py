"""Keeps up the views of the model: its kernel or mask large, a kernel as it forms, its rivals, and the region."""

from PySide6.QtCore import QObject, Signal

from engine.methods.regions import choose_region
from engine.models import model_of
from engine.problem import Region
from explorer.window.models import view_of
from explorer.window.models.blur import kernel_pictures
from explorer.window.models.protocol import Miniature
from explorer.window.views.candidates import Candidates
from explorer.window.views.gallery import Gallery
from explorer.window.views.images.area import ImageArea
from explorer.window.workers.runner import Runner
from explorer.window.workers.trials import Trials

MOST_LIVE = 8  # candidates on show while more are being judged


class ModelViews(QObject):
    tab_offered = Signal(str, str)  # its name, and its title or ""
    candidates_changed = Signal()

    def __init__(self, runner: Runner, images: ImageArea) -> None:
        super().__init__(runner)
        self.runner, self.state, self.images = runner, runner.state, images
        self.pattern = Gallery()
        self.candidates, self.all_candidates = Candidates(is_brief=True), Candidates(is_brief=False)
        self.trials = Trials(runner)
        self._exhibits: list[Miniature] = []
        state = self.state
        state.scene_changed.connect(self._follow_scene)
        for changed in (state.search_changed, state.recipe_changed):
            changed.connect(self._follow_finding)
        for changed in (state.settings_changed, state.surveyed, state.results_changed):
            changed.connect(self._follow_region)
        for candidates in (self.candidates, self.all_candidates):
            candidates.chosen.connect(self.trials.begin)
        images.region_moved.connect(self._move_region)

    def _follow_scene(self) -> None:
        assert self.state.scene is not None
        problem = self.state.scene.problem
        view = view_of(problem.kind)
        self._exhibits = view.exhibits(problem)
        self.tab_offered.emit("pattern", view.title(problem) if self._exhibits else "")
        self._follow_finding()

    def _follow_finding(self) -> None:
        state = self.state
        is_searching = self.runner.is_finding and (state.forming or state.proposals)
        if state.scene and (finding := state.scene.finding) and not is_searching:
            proposals, won, in_use = finding.proposals, finding.won, finding.chosen
        else:
            proposals, won, in_use = tuple(sorted(state.proposals, key=lambda each: each.error)[:MOST_LIVE]), None, None
        for candidates in (self.candidates, self.all_candidates):
            candidates.display(proposals, won, in_use)
        self.tab_offered.emit("candidates", "Candidates" if proposals else "")
        self.images.set_forming(state.forming)
        self.pattern.display(kernel_pictures(state.forming.kernel) if state.forming else self._exhibits)
        self.candidates_changed.emit()

    def _follow_region(self) -> None:
        scene, wanted = self.state.scene, self.state.settings.region
        region = choose_region(model_of(scene.problem), wanted) if scene and wanted else self.state.region
        if region is None and (running := self.runner.searching) in self.state.results:  # the survey waits for it
            region = self.state.results[running].region
        self.images.set_region(region, is_chosen=wanted is not None)

    def _move_region(self, region: Region | None) -> None:
        self.state.configure(region=region)
        self.state.noted.emit(f"The next tuning will {'use this' if region else 'choose its own'} region")
