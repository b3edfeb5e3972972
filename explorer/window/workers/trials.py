"""Tries another of a finding's kernels at once, with the parameters that were tuned, and keeps each tuning."""

from dataclasses import replace

from PySide6.QtCore import QObject

from engine.files.workspace import Workspace
from engine.records import Proposal
from engine.scene import Scene
from engine.settings import Parameters
from explorer.window.workers.runner import Runner


class Trials(QObject):
    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        self.runner, self.state = runner, runner.state
        self._tuned: dict[Proposal, Workspace] = {}
        self._last: Scene | None = None  # the scene that the last trial led to
        self._parameters: Parameters | None = None

    def begin(self, index: int) -> None:
        scene = self.state.scene
        if scene is None or scene.finding is None:
            return
        if scene is not self._last:
            self._tuned, self._parameters = {}, None
        self._keep(scene.finding.proposal)
        self._last = scene
        if known := self._tuned.get(scene.finding.proposals[index]):
            self._last = known.scene
            self.state.go_back(replace(known, settings=self.state.settings, pins=self.state.pins), self.state.shelved)
        else:
            self.runner.change_model(lambda: [scene.trying(index)], self._restore)

    def _keep(self, proposal: Proposal) -> None:
        state, method = self.state, self.state.settings.method
        if pick := state.pick((method, "result")):
            self._parameters = pick.evaluation.parameters
            if method in state.tuned_with and state.tuned_with[method].search != "manual":
                self._tuned[proposal] = state.snapshot()

    def _restore(self) -> None:
        self._last, settings = self.state.scene, self.state.settings
        if self._parameters is not None and self._parameters.method == settings.method:
            self.runner.search(settings.fixing(self._parameters))
