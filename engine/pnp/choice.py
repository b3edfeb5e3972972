"""What `auto` means: which criterion decides for a problem, and why."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.noise import noise_colour
from engine.problem import BlurProblem, Problem
from engine.records import Evaluation, best_of, loss
from engine.settings import LABELS, Criterion

CORRELATED_FROM = 2.2  # noise_colour; white noise stayed below 2, and JPEG, captures and smoothed noise lay above
AGREEMENT = 1.075  # weighted GCV and held-out error agree if each rates the other's pick within this factor of its own

REASONS = {
    "periodic": "Weighted GCV decided, because the noise is white and the blur wraps around, which is what it assumes.",
    "mri": "Held-out error decided, because GCV and SURE cannot see the part of k-space that was not sampled.",
    "correlated": "Guarded held-out error decided, because the noise is correlated, as after JPEG compression or in a "
    "camera, and GCV would take it for detail.",
    "confirmed": "Weighted GCV decided, because the noise is white and hidden pixels confirm its pick.",
    "doubted": "Guarded held-out error decided, because hidden pixels do not confirm weighted GCV's pick, as happens "
    "when the kernel is slightly wrong or the noise is faint.",
}


@dataclass(frozen=True)
class Choice:
    criterion: str
    reason: str
    colour: float = 1.0  # of the noise, where it is correlated
    on_trial: bool = False  # weighted GCV takes over wherever hidden pixels confirm it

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
            if hidden[0] <= AGREEMENT * hidden[1] and gcv[1] <= AGREEMENT * gcv[0]:
                return "wgcv", REASONS["confirmed"]
        return self.criterion, self.reason


def choose(problem: Problem, criterion: Criterion) -> Choice:
    colour = noise_colour(problem) if isinstance(problem, BlurProblem) else 1.0
    colour = colour if colour >= CORRELATED_FROM else 1.0
    if criterion != "auto":
        return Choice(criterion, f"{LABELS[criterion]} decided, because you chose it.", colour)
    if not isinstance(problem, BlurProblem):
        return Choice("heldout", REASONS["mri"])
    if colour > 1:
        return Choice("guarded", REASONS["correlated"], colour)
    if problem.borders == "periodic":
        return Choice("wgcv", REASONS["periodic"])
    return Choice("guarded", REASONS["doubted"], on_trial=True)
