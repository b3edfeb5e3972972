"""Whether all of a picture has the blur that was found in one part of it."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from engine.finding.contest import Contest, Entrant, Step
from engine.finding.judge import CELL, Judge, lead
from engine.finding.picture import Picture
from engine.problem import Region
from engine.records import Update

OTHER_REGIONS, SIDE, KERNEL_SIDES = 3, 192, 2.5
TILE = 96 // CELL  # cells a side that speak together
WORSE, CLEARLY = 1.25, 3.0  # a tile dissents if the kernel predicts it this much worse than no blur, by this lead
DISSENT = 0.15  # the share of the tiles from which the picture disagrees


def disagrees(
    whole: Picture, contest: Contest, winner: Entrant, unblurred: Entrant, wanted: Region | None
) -> Step[bool]:
    """A kernel that is too wide for a part cannot explain that part's detail, and would make it ring."""
    votes = list(_votes(winner.score.cells, unblurred.score.cells))
    judged = contest.region.moved(wanted.top, wanted.left) if wanted else contest.region
    side = max(SIDE, int(KERNEL_SIDES * max(winner.proposal.kernel.shape)))
    others = (each for each in whole.richest(side) if each.overlap(judged) < 0.5)
    for index, region in enumerate(islice(others, OTHER_REGIONS)):
        judge, cells = Judge(whole.part(region), contest.denoiser, contest.seed), []
        for proposal in (winner.proposal, unblurred.proposal):
            waiting = Update("Checking other parts", index / OTHER_REGIONS)
            cells.append((yield from judge.score(proposal.kernel, proposal.light, waiting)).cells)
        votes += _votes(*cells)
    import os

    if os.environ.get("V"):
        print("   votes", " ".join(f"{a:.2f}/{b:.0f}" for a, b in votes))
    return bool(np.mean([ratio > WORSE and behind > CLEARLY for ratio, behind in votes]) >= DISSENT)


def _votes(cells: np.ndarray, unblurred: np.ndarray) -> Iterator[tuple[float, float]]:
    rows, columns = (np.array_split(np.arange(count), max(count // TILE, 1)) for count in cells.shape)
    for tile in product(rows, columns):
        ours, theirs = cells[np.ix_(*tile)], unblurred[np.ix_(*tile)]
        yield ours.sum() / (theirs.sum() or 1), lead(theirs, ours)
