"""What `auto` means: which criterion decides for a problem, and why."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.noise import Noise
from engine.operators.narrowness import is_narrow, is_sharp
from engine.problem import BlurProblem, Problem
from engine.records import Evaluation, best_of, loss
from engine.settings import LABELS, Criterion

AGREEMENT = 1.075  # weighted GCV and held-out error agree if each rates the other's pick within this factor of its own

REASONS = {
    "periodic": "Weighted GCV decided, because the noise is white and the blur wraps around, which is what it assumes.",
    "mri": "Held-out error decided, because GCV and SURE cannot see the part of k-space that was not sampled.",
    "correlated": "Guarded held-out error decided, because the noise is correlated, as after JPEG compression or in a "
    "camera, and GCV would take it for detail.",
    "confirmed": "Weighted GCV decided, because hidden pixels confirm its pick.",
    "doubted": "Guarded held-out error decided, because hidden pixels do not confirm weighted GCV's pick.",
    "sharp": "Weighted GCV decided, because with hardly any blur hidden pixels would test filling in, not denoising.",
    "narrow": "Held-out error decided, because hidden pixels do not confirm weighted GCV's pick.",
    "compressed": "λ follows from the measured JPEG error, which no criterion can see under so narrow a blur; weighted "
    "GCV chose K.",
}


@dataclass(frozen=True)
class Choice:
    criterion: str
    reason: str
    on_trial: bool = False  # weighted GCV takes over wherever hidden pixels confirm it
    agreement: float = AGREEMENT

    @property
    def held_out(self) -> bool:
        return self.criterion in ("heldout", "guarded")

    @property
    def watched(self) -> tuple[str, ...]:
        """Every criterion that may come to decide."""
        return (self.criterion, "wgcv") if self.on_trial else (self.criterion,)

    def given(self, evaluations: Sequence[Evaluation]) -> tuple[str, str]:
        """The criterion that decides after these evaluations, and the reason."""
        picks = best_of(evaluations, "wgcv"), best_of(evaluations, "heldout")
        if self.on_trial and picks[0] and picks[1]:
            gcv, hidden = ([loss(pick, name) for pick in picks if pick] for name in ("wgcv", "heldout"))
            if hidden[0] <= self.agreement * hidden[1] and gcv[1] <= AGREEMENT * gcv[0]:
                return "wgcv", REASONS["confirmed"]
        return self.criterion, self.reason


def choose(problem: Problem, noise: Noise, criterion: Criterion) -> Choice:
    if criterion != "auto":
        return Choice(criterion, f"{LABELS[criterion]} decided, because you chose it.")
    if not isinstance(problem, BlurProblem):
        return Choice("heldout", REASONS["mri"])
    if is_narrow(problem.kernel):
        if noise.is_compression or is_sharp(problem.kernel):
            return Choice("wgcv", REASONS["compressed" if noise.is_compression else "sharp"])
        return Choice("heldout", REASONS["narrow"], on_trial=True, agreement=1.03)
    if noise.is_correlated:
        return Choice("guarded", REASONS["correlated"])
    if problem.borders == "periodic":
        return Choice("wgcv", REASONS["periodic"])
    return Choice("guarded", REASONS["doubted"], on_trial=True)
