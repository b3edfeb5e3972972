"""The best candidate that is not the start of a collapse.

Just below the best lambda a run breaks up. The noise that it first lets through lies where the blur hides it, so GCV
dips a little before it rises, while the image is already much worse.
"""

from collections.abc import Sequence

from engine.methods.pnp.parameters import PnpParameters, Schedule
from engine.records import Evaluation, loss

FAINTEST_RISE = 5e-4  # of the criterion
UNSTEADY = "A slightly lower value was passed over, because its run broke up just afterwards."


def steadiest(evaluations: Sequence[Evaluation], criterion: str) -> Evaluation:
    """The lowest, unless its run then rises by more than its lead over the runs with a larger lambda."""
    last: dict[Schedule, Evaluation] = {_parameters(each).schedule: each for each in evaluations}
    best, *rivals = sorted(evaluations, key=lambda each: loss(each, criterion))
    for rival in rivals:
        if _parameters(rival).lam > _parameters(best).lam:
            lowest, end = loss(best, criterion), loss(last[_parameters(best).schedule], criterion)
            if end <= max(loss(rival, criterion), lowest + FAINTEST_RISE * abs(lowest)):
                break
            best = rival
    return best


def _parameters(evaluation: Evaluation) -> PnpParameters:
    assert isinstance(evaluation.parameters, PnpParameters)
    return evaluation.parameters
