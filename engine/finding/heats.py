"""Free-form kernels from many starts. No one start suits every picture, so they race at half size, where it is cheap."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from engine.denoisers.denoiser import Denoiser
from engine.finding.contest import Step
from engine.finding.edges import STEP, Draft, EdgeSearch
from engine.finding.judge import Judge
from engine.finding.picture import Picture, window
from engine.finding.support import extent_of, trimmed
from engine.methods.steps import relayed, within
from engine.problem import Light, Region
from engine.records import Forming, Update

HALF_SIZE = 2  # as a depth
SHALLOWEST, DEEPEST, COARSEST_SIDE = 5, 10, 21  # of the starts; and the fewest pixels across the picture at one
WEIGHT, WEIGHT_GROWTH = 8e-3, 1.4  # at the shallowest start, and from one to the next
MILD = Draft.blob(3, 3e-3, 3, 0.5)  # for a blur of a few pixels, which half size hides
JUDGED_SIDE, JUDGED_EXTENTS = (160, 288), 3  # at half size
AGAIN_FROM, AGAIN_WEIGHTS = 12, (4e-3, 1.2e-2)  # the leader starts anew where it spans this many pixels
FINALISTS, CLOSE = 2, 1.03  # a second one must be this close to the first
ACTIVITY = "Following the edges, coarse to fine"


def free_forms(
    picture: Picture, middle: Region, lights: tuple[Light, ...], denoiser: Denoiser, seed: int
) -> Step[list[np.ndarray]]:
    search = EdgeSearch(picture, middle, denoiser)

    def followed(drafts: list[Draft], depth: int) -> Step[list[Draft]]:
        done = []
        for index, draft in enumerate(drafts):
            done.append((yield from _shown(search.followed(draft, depth), index / len(drafts))))
        return done

    drafts = yield from within(followed(list(_starts(picture, lights)), HALF_SIZE), 0, 0.45)
    finalists = []
    if drafts:
        side = int(np.clip(JUDGED_EXTENTS * max(extent_of(each.kernel) for each in drafts), *JUDGED_SIDE))
        judge = Judge(picture.part(window(picture.shape, middle, 2 * side)).halved(), denoiser, seed)
        errors = yield from within(_errors(judge, drafts), 0.45, 0.65)
        drafts += yield from within(followed(_again(drafts[np.argmin(errors)]), HALF_SIZE), 0.65, 0.72)
        errors += yield from within(_errors(judge, drafts[len(errors) :]), 0.72, 0.78)
        ranked = np.argsort(errors)[:FINALISTS]
        finalists = [drafts[each].at(HALF_SIZE - 1) for each in ranked if errors[each] <= CLOSE * min(errors)]
    if not finalists or extent_of(finalists[0].kernel) <= 2 * AGAIN_FROM / STEP:
        finalists.append(MILD._replace(light=lights[0]))
    return [trimmed(each.kernel) for each in (yield from within(followed(finalists, 0), 0.78, 1))]


def _starts(picture: Picture, lights: tuple[Light, ...]) -> Iterator[Draft]:
    """A small and a wide blob for each size of kernel, in each light by turns."""
    deepest = min(int(np.log(min(picture.shape) / COARSEST_SIDE) / np.log(STEP)), DEEPEST)
    for depth in range(max(min(SHALLOWEST, deepest), HALF_SIZE + 2), deepest + 1):
        weight = WEIGHT * WEIGHT_GROWTH ** (depth - SHALLOWEST)
        yield Draft.blob(depth, weight, 3, 1.0)._replace(light=lights[depth % len(lights)])
        wide = Draft.blob(depth - 2, 0.45 * weight, 7, 3.0)
        yield wide._replace(light=lights[(depth + 1) % len(lights)], heeds_glare=True)


def _again(leader: Draft) -> list[Draft]:
    """From a coarser scale, where a part that it missed or a ghost that it holds is easily mended."""
    steps = max(round(np.log(extent_of(leader.kernel) / AGAIN_FROM) / np.log(STEP)), 0) + 1
    start = leader._replace(reach=1.5 * len(leader.kernel) / 2).at(leader.depth + steps)
    return [start._replace(weight=weight) for weight in AGAIN_WEIGHTS]


def _errors(judge: Judge, drafts: list[Draft]) -> Step[list[float]]:
    errors = []
    for index, draft in enumerate(drafts):
        waiting = Update("Comparing the first kernels", index / len(drafts))
        steps = judge.score(trimmed(draft.kernel), "stored")
        errors.append(
            (yield from relayed(steps, lambda passes, waiting=waiting: replace(waiting, passes=passes))).error
        )
    return errors


def _shown(steps: Generator[Forming, None, Draft], fraction: float) -> Step[Draft]:
    return relayed(steps, lambda forming: Update(ACTIVITY, fraction, forming=forming))
