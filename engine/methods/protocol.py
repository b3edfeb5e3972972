"""What a method offers. `Setup` has everything that the methods share."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence

import numpy as np

from engine.errors import InputError
from engine.methods.setup import Setup
from engine.models.protocol import ForwardModel
from engine.problem import Problem
from engine.records import Evaluation, Job, Pick, Results, Summary, Update
from engine.settings import METHODS, Parameters, Settings

Restoring = Generator[Update, None, np.ndarray]


class Restorer(ABC):
    """One method on one problem. A job's `Update.fraction` runs from 0 to 1, and the caller places it in the whole."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @classmethod
    def prepare(cls, settings: Settings, problem: Problem) -> Job:
        """Fetch whatever takes long, such as weights."""
        return iter(())

    @classmethod
    def warm_up(cls, settings: Settings) -> None:
        """Start the device, so that a fault shows now and a run begins at once."""
        from engine.operators.devices import choose_device

        choose_device(settings.device)

    @classmethod
    def tunes_whole(cls, model: ForwardModel) -> bool:
        """Whether a large image needs no tuning region."""
        return False

    @classmethod
    def restores_whole(cls, model: ForwardModel) -> bool:
        """Whether a large image needs no tiles."""
        return False

    @abstractmethod
    def summary(self) -> Summary:
        """How candidates will be judged, before any has been."""

    @abstractmethod
    def search(self, known: Results) -> Generator[Update, None, tuple[Pick, Summary]]:
        """Choose parameters on `setup.part`, going on from what is `known`. The pick need not have an image."""

    @abstractmethod
    def evaluate(self, parameters: Parameters) -> Generator[Update, None, Evaluation]:
        """The criteria of one candidate on `setup.part`."""

    @abstractmethod
    def restore(self, model: ForwardModel, parameters: Parameters, frames: bool = False) -> Restoring:
        """The image of `model`, which is the problem or a part of it, from all its data. Nothing is judged."""

    @abstractmethod
    def landscape(self, known: Results, centre: Parameters, pairs: Sequence[tuple[str, str]]) -> Job:
        """Evaluate what plots need around `centre`: over these pairs of axes, if it has several."""

    def fixed_parameters(self) -> Parameters:
        """Those that `search="manual"` applies."""
        parameters = self.setup.settings.manual_parameters
        if parameters is None or parameters.method != self.setup.settings.method:
            raise InputError(f"a manual run of {METHODS[self.setup.settings.method].label} needs its parameters")
        return parameters

    def hidden_ratio(self, evaluation: Evaluation) -> Generator[Update, None, float | None]:
        """A candidate's held-out error over that of the untouched measurement, where the two compare."""
        yield from ()
        return None
