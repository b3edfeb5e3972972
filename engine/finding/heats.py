"""Free-form kernels from many starts. No one start suits every picture, so they first race at half size."""

from collections.abc import Generator, Iterator

import numpy as np

from engine.denoisers.denoiser import Denoiser
from engine.finding.contest import Step
from engine.finding.edges import STEP, Draft, EdgeSearch
from engine.finding.judge import Judge
from engine.finding.picture import Picture, window
from engine.finding.support import WIDER, extent_of, spread_of, trimmed
from engine.methods.steps import relayed, within
from engine.problem import Light, Region
from engine.records import Forming, Update

HALF_SIZE = 2  # as a depth
SHALLOWEST, DEEPEST, COARSEST_SIDE = 5, 10, 21  # of the starts; and the fewest pixels across the picture at one
WEIGHT, WEIGHT_GROWTH = 8e-3, 1.4  # at the shallowest start, and from one to the next
MILD = Draft.blob(3, 3e-3, 3, 0.5)  # for a blur of a few pixels, which half size hides
JUDGED_SIDE, JUDGED_EXTENTS = (192, 288), 3  # at half size
ROUGHNESS = 0.02  # of the range: the error that a draft is allowed
AGAIN_FROM, AGAIN_WEIGHT = 12, 5e-3  # the leader starts anew where it spans this many pixels
MILD_UP_TO = 12  # the leader's extent
CLOSE = 1.2  # a second finalist must be this close to the first
TELLING_AT_HALF = 30  # evidence of the spectrum
MOST_RESTARTS, RISE = 3, 1.05  # they go on while its evidence rises by this factor
ACTIVITY = "Following the edges, coarse to fine"


def free_forms(
    picture: Picture, middle: Region, lights: tuple[Light, ...], denoiser: Denoiser, seed: int
) -> Step[list[Draft]]:
    search = EdgeSearch(picture, middle, denoiser)

    def followed(drafts: list[Draft], depth: int) -> Step[list[Draft]]:
        done = []
        for index, draft in enumerate(drafts):
            done.append((yield from _shown(search.followed(draft, depth), index / len(drafts))))
        return done

    drafts = yield from within(followed(list(_starts(picture, middle, lights)), HALF_SIZE), 0, 0.45)
    finalists = []
    if drafts:
        side = int(np.clip(JUDGED_EXTENTS * max(extent_of(each.kernel) for each in drafts), *JUDGED_SIDE))
        half = picture.part(window(picture.shape, middle, 2 * side)).halved()
        judge = Judge(half, denoiser, seed, ROUGHNESS)

        def evidence(draft: Draft) -> float:
            return half.evidence(draft.kernel, *lights)

        errors = yield from within(_errors(judge, drafts), 0.45, 0.65)
        drafts += yield from within(followed(_again(drafts[np.argmin(errors)], lights), HALF_SIZE), 0.65, 0.72)
        errors += yield from within(_errors(judge, drafts[len(errors) :]), 0.72, 0.78)
        first, *others = (drafts[each] for each in np.argsort(errors) if errors[each] <= CLOSE * min(errors))
        # A much wider kernel, or else the other light, may do better at full size and once refined.
        others.sort(
            key=lambda each: (spread_of(each.kernel) < WIDER * spread_of(first.kernel), each.light == first.light)
        )
        # A wide kernel that is half found predicts badly, but its ripples already show.
        evident = max(drafts, key=evidence)
        if evidence(evident) > max(evidence(first), 0) + TELLING_AT_HALF:
            for _ in range(MOST_RESTARTS):
                restarts = yield from within(followed(_again(evident, lights), HALF_SIZE), 0.78, 0.78)
                before, evident = evidence(evident), max([evident, *restarts], key=evidence)
                if evidence(evident) < RISE * before:
                    break
            others = [evident]
        finalists = [each.at(HALF_SIZE - 1) for each in (first, *others[:1])]
    if not finalists or extent_of(finalists[0].kernel) <= MILD_UP_TO:
        finalists.append(MILD._replace(light=lights[0]))
    finished = yield from within(followed(finalists, 0), 0.78, 1)
    return [each._replace(kernel=trimmed(each.kernel)) for each in finished]


def _starts(picture: Picture, middle: Region, lights: tuple[Light, ...]) -> Iterator[Draft]:
    """A small and a wide blob for each size of kernel, in each light by turns."""
    deepest = min(int(np.log(min(picture.shape) / COARSEST_SIDE) / np.log(STEP)), DEEPEST)
    has_ground = picture.part(middle).has_ground
    for depth in range(max(min(SHALLOWEST, deepest), HALF_SIZE + 2), deepest + 1):
        weight = WEIGHT * WEIGHT_GROWTH ** (depth - SHALLOWEST)
        yield Draft.blob(depth, weight, 3, 1.0)._replace(light=lights[depth % len(lights)])
        wide = Draft.blob(depth - 2, 0.45 * weight, 7, 3.0)
        yield wide._replace(light=lights[(depth + 1) % len(lights)], heeds_glare=True)
        if has_ground and (deepest - depth) % 2 == 0:
            yield wide._replace(weight=1.3 * wide.weight, has_ground=True)


def _again(leader: Draft, lights: tuple[Light, ...]) -> list[Draft]:
    """From a coarser scale, where a part that it missed or a ghost that it holds is easily mended."""
    steps = max(round(np.log(extent_of(leader.kernel) / AGAIN_FROM) / np.log(STEP)), 0) + 1
    start = leader._replace(reach=1.5 * len(leader.kernel) / 2).at(leader.depth + steps)
    return [start._replace(weight=AGAIN_WEIGHT, light=light) for light in lights]


def _errors(judge: Judge, drafts: list[Draft]) -> Step[list[float]]:
    errors = []
    for index, draft in enumerate(drafts):
        waiting = Update("Comparing the first kernels", index / len(drafts))
        errors.append((yield from judge.score(trimmed(draft.kernel), draft.light, waiting)).error)
    return errors


def _shown(steps: Generator[Forming, None, Draft], fraction: float) -> Step[Draft]:
    return relayed(steps, lambda forming: Update(ACTIVITY, fraction, forming=forming))
