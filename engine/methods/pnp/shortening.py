"""Runs of about half the length, for an image so large that restoring it is most of the work."""

import math
from collections.abc import Generator
from copy import copy
from dataclasses import replace

from engine.methods.pnp.evaluator import Evaluator
from engine.methods.pnp.space import Space
from engine.methods.steps import relayed
from engine.records import Update, loss

SHORTENED_FROM = 2.5e6  # pixels
SHORTENING, FEWEST_ITERATIONS = 0.55, 6  # the first is of a run's length, and of its first tau
# A longer run always fills hidden blocks in a little better. Print and drawings, which need one, show far more.
AS_GOOD = 1.2


def shortened_if_as_good(space: Space, evaluator: Evaluator, criterion: str) -> Generator[Update, None, Space]:
    """By one run of each length from the start. Neither counts as a candidate."""
    lam, tau, length = space.start
    count = max(round(SHORTENING * math.exp(length)), FEWEST_ITERATIONS)
    if count >= math.exp(length):
        return space
    start = lam, tau + math.log(SHORTENING), math.log(count)
    short = replace(space, start=start, strides=(*space.strides[:2], 0), longest_run=count)
    pilot, losses = copy(evaluator), []
    pilot.known = {}
    for each in (short, space):
        steps = pilot.run([each.parameters(each.start)], "search", each.has_ended)
        (run,) = yield from relayed(steps, lambda batch: Update("Trying fewer iterations", 0, passes=batch.passes))
        losses.append(min(loss(evaluation, criterion) for evaluation in run))
    return short if losses[0] <= AS_GOOD * losses[1] else space
