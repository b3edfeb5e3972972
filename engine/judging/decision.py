"""Which criterion decides for a problem, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engine.records import Evaluation, best_of, loss
from engine.settings import LABELS

PREFERRED = "wgcv"
CONFIRMED = "Weighted GCV decided, because hidden pixels confirm its pick."


class Agreement(NamedTuple):
    """The factors by which each of two criteria may rate the other's pick above its own."""

    heldout: float
    wgcv: float


@dataclass(frozen=True)
class CriterionRule:
    criterion: str
    reason: str
    # Weighted GCV is the more precise where its assumptions hold. It takes over if hidden data agree with it so far.
    agreement: Agreement | None = None

    @classmethod
    def asked_for(cls, criterion: str) -> "CriterionRule":
        return cls(criterion, f"{LABELS[criterion]} decided, because you chose it.")

    @property
    def holds_out(self) -> bool:
        return self.criterion in ("heldout", "guarded")

    @property
    def watched(self) -> tuple[str, ...]:
        """Every criterion that may come to decide."""
        return (self.criterion, PREFERRED) if self.agreement else (self.criterion,)

    def given(self, evaluations: Sequence[Evaluation]) -> tuple[str, str]:
        """The criterion that decides after these evaluations, and the reason."""
        by_gcv, by_hidden = best_of(evaluations, PREFERRED), best_of(evaluations, "heldout")
        if self.agreement and by_gcv and by_hidden:
            gcv_agrees = loss(by_hidden, PREFERRED) <= self.agreement.wgcv * loss(by_gcv, PREFERRED)
            # Where held-out error is flat its pick may lie anywhere, so GCV's dislike of it only halves the allowance.
            allowance = self.agreement.heldout ** (1 if gcv_agrees else 0.5)
            if loss(by_gcv, "heldout") <= allowance * loss(by_hidden, "heldout"):
                return PREFERRED, CONFIRMED
        return self.criterion, self.reason
