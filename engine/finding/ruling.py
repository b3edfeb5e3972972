"""Which entrant wins, and whether it beats no blur clearly enough to be used."""

import numpy as np

from engine.finding.contest import Entrant
from engine.finding.judge import lead
from engine.finding.shapes import Shape
from engine.finding.support import spread_of
from engine.finding.wording import REFINED

CLEAR_LEAD = 3.0  # over no blur, in standard errors
SOFTNESS, SHARP_FROM = Shape("gaussian", (0.8,)), 0.97  # a picture in which this does no good has sharp detail
SLIGHT = 1.3, 1.9  # a kernel's spread: up to the first it is slight, and from the second not at all
DOUBT_IF_SHARP, DOUBT_IF_SLIGHT = 0.11, 0.16  # the shares by which a kernel must then also lower the error
SIMPLER = 1.02  # within this factor a shape beats a free form
REFINED_SLACK = 1.08  # within this one a refined free form beats an unrefined one
WIDE_SLACK = 1.04  # within this factor a much wider free form beats a small kernel
ALIKE, ALIKE_LEAD = 1.03, 2.0  # and within this factor and this lead a Gaussian beats any other
TELLING, TELLING_IF_FREE = 50, 150  # evidence that chance does not give; and that a free form cannot fit to it
LINEAR_SLACK = 1.02  # within this factor linear light beats stored values, for a kernel without ripples


def beats_no_blur(entrant: Entrant, unblurred: Entrant, softened: Entrant, share: float = 1.0) -> bool:
    """By this share of a clear margin. Any slight kernel helps a little to fill a gap, even in a sharp picture."""
    doubt = DOUBT_IF_SHARP if softened.error > SHARP_FROM * unblurred.error else 0.0
    doubt = max(doubt, float(np.interp(spread_of(entrant.proposal.kernel), SLIGHT, (DOUBT_IF_SLIGHT, 0))))
    doubt = 0.0 if shows_in_spectrum(entrant, unblurred, softened) else doubt
    is_lower = entrant.error < (1 - share * doubt) * unblurred.error
    return is_lower and lead(entrant.score.cells, unblurred.score.cells) > share * CLEAR_LEAD


def shows_in_spectrum(entrant: Entrant, unblurred: Entrant, softened: Entrant) -> bool:
    """A fence or a tiled floor has ripples too, but softening cannot explain such a picture if it is sharp."""
    return entrant.evidence > (TELLING if entrant.shape else TELLING_IF_FREE) and softened.error < unblurred.error


def hides_its_light(winner: Entrant) -> bool:
    """A soft round blur of light looks much like a wider one of the stored values, which would ring."""
    is_round = winner.shape is not None and winner.shape.name != "motion"
    return is_round and winner.proposal.light == "stored" and winner.evidence < TELLING


def leader_among(entrants: list[Entrant]) -> Entrant:
    return min(entrants, key=lambda each: each.cost)


def winner_among(entrants: list[Entrant]) -> Entrant:
    """The leader, unless another comes close that is known to restore better at a like cost."""
    lowest = leader_among(entrants)

    # A wide kernel that is wrong loses by far, so one that nearly ties has undone a blur which a small one ignores.
    wide = [each for each in entrants if each.is_wider_than(lowest) and each.cost <= WIDE_SLACK * lowest.cost]
    wide = [each for each in wide if not each.shape and lowest.evidence < max(each.evidence, TELLING)]
    lowest = leader_among(wide or [lowest])
    alike = [each for each in entrants if not lowest.is_wider_than(each)]
    best = min(alike, key=lambda each: each.cost * (1 if each.shape else SIMPLER))  # which fitted hidden pixels too

    # A Gaussian has no zeros to show its size, so any narrower kernel explains the data as well: take the widest.
    def ties(entrant: Entrant) -> bool:
        return entrant.cost <= ALIKE * best.cost and lead(best.score.cells, entrant.score.cells) < ALIKE_LEAD

    gaussians = [each for each in alike if each.kind == ("gaussian", best.proposal.light) and ties(each)]
    best = max(gaussians, key=lambda each: each.proposal.kernel.size, default=best)

    # Hidden pixels favour a kernel that is too thick, as it is before refining.
    refined = [each for each in alike if each.proposal.label.startswith(REFINED) and not each.is_wider_than(best)]
    close = [each for each in refined if not best.shape and each.cost <= REFINED_SLACK * best.cost]
    return min(close, key=lambda each: each.cost, default=best)
