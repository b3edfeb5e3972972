"""Whether all of a picture has the blur that was found in one part of it."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from engine.finding.contest import Contest, Entrant, Step
from engine.finding.judge import Judge, Score, lead
from engine.finding.picture import Picture
from engine.problem import Region
from engine.records import Update

OTHER_REGIONS, SIDE, KERNEL_SIDES = 3, 180, 2.5
SHARED_FROM = 0.5  # a region that overlaps the judged one by this much has been heard
TILE = 5  # cells a side that vote together
WORSE, CLEARLY = 1.25, 3.0  # a tile dissents if the kernel predicts it this much worse than no blur does, by this lead
DISSENT = 0.15  # the share of the tiles from which the picture disagrees


def disagrees(
    whole: Picture, contest: Contest, winner: Entrant, unblurred: Entrant, wanted: Region | None
) -> Step[bool]:
    """A kernel that is not a part's own cannot explain that part's detail, and would make it ring."""
    votes = list(_dissents(winner.score, unblurred.score))
    judged = contest.region.moved(wanted.top, wanted.left) if wanted else contest.region
    side = max(min(SIDE, min(whole.shape)), int(KERNEL_SIDES * max(winner.proposal.kernel.shape)))
    others = (each for each in whole.richest(side) if each.overlap(judged) < SHARED_FROM)
    for index, region in enumerate(islice(others, OTHER_REGIONS)):
        judge, scores = Judge(whole.part(region), contest.denoiser, contest.seed), []
        for proposal in (winner.proposal, unblurred.proposal):
            waiting = Update("Checking other parts of the picture", index / OTHER_REGIONS)
            scores.append((yield from judge.score(proposal.kernel, proposal.light, waiting)))
        votes += _dissents(*scores)
    return bool(np.mean(votes) >= DISSENT)


def _dissents(score: Score, unblurred: Score) -> Iterator[bool]:
    rows, columns = (np.array_split(np.arange(count), max(count // TILE, 1)) for count in score.cells.shape)
    for tile in product(rows, columns):
        ours, theirs = (each._replace(cells=each.cells[np.ix_(*tile)]) for each in (score, unblurred))
        yield ours.error > WORSE * theirs.error and lead(theirs.cells, ours.cells) > CLEARLY
