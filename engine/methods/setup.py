"""One problem, set up for any method: its tuning region, its noise level, and the truth that scores its results."""

import numpy as np

from engine.methods.regions import choose_region
from engine.models.protocol import ForwardModel
from engine.problem import check_truth
from engine.records import Summary
from engine.settings import Settings


class Setup:
    def __init__(
        self,
        model: ForwardModel,
        settings: Settings,
        truth: np.ndarray | None,
        earlier: Summary | None = None,
        tunes_whole: bool = False,
        every_criterion: bool = True,
    ) -> None:
        """With an `earlier` summary, candidates are judged just as that run's were, and so compare with them."""
        if truth is not None:
            check_truth(truth, model.problem.image_shape)
        self.model, self.settings, self.truth, self.earlier = model, settings, truth, earlier
        if earlier:
            self.region = earlier.region
        else:
            self.region = None if tunes_whole and not settings.region else choose_region(model, settings.region)
        self.part = model.cropped(self.region)  # where candidates are judged
        self.every_criterion = every_criterion  # or only those that the choice needs
        self._sigma = earlier.sigma if earlier else settings.sigma

    @property
    def sigma(self) -> float:
        return self.part.noise.sigma if self._sigma is None else self._sigma

    def measured_noise(self, sigma: float) -> None:
        """Take a method's own estimate in place of the model's, unless the level is known."""
        self._sigma = sigma if self._sigma is None else self._sigma

    def summary(self, criterion: str, reason: str, device: str, held_out: bool) -> Summary:
        is_estimated = self.settings.sigma is None
        return self.earlier or Summary(criterion, reason, self.sigma, is_estimated, device, held_out, self.region)
