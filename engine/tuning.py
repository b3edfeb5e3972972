"""The engine's front door. Each job is a generator of `Update`s, and `Results().run(job)` runs one."""

import math
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.errors import InputError
from engine.judging.verdict import verdict
from engine.methods import restorer_for
from engine.methods.picks import Making, finish_picks, scored
from engine.methods.protocol import Restorer, Restoring
from engine.methods.regions import Focus, in_tiles
from engine.methods.setup import Setup
from engine.methods.steps import within
from engine.models import model_of
from engine.models.protocol import ForwardModel
from engine.problem import Problem
from engine.records import Evaluation, Job, Pick, Results, Summary, Update
from engine.settings import Parameters, Settings

RESTORING_SHARE = 0.05  # of a tuning's work, for each tuning region's worth of pixels
BY_HAND = "The parameters were set by hand."


def tune(
    problem: Problem,
    settings: Settings,
    truth: np.ndarray | None = None,
    resume: Results | None = None,
    every_criterion: bool = True,
    focus: Focus | None = None,
) -> Job:
    """Choose the parameters and restore: `picks["result"]`. A truth only scores; `resume` skips what is known.

    Without `every_criterion`, only what the choice needs is computed, which halves the cost of held-out error.
    A large image's tiles are restored outwards from `focus`.
    """
    known = resume.copy() if resume else Results()
    if known.finished:
        return
    restorer = yield from _set_up(problem, settings, truth, known.summary, every_criterion)
    setup = restorer.setup
    if settings.search == "manual":
        pick, summary = Pick(Evaluation(restorer.fixed_parameters(), {}, "manual")), _unjudged(restorer)
        searching, hidden_ratio = 0.0, None
        yield Update("Reconstructing", 0, summary=summary)
    else:
        searching = 1 / (1 + RESTORING_SHARE * math.prod(problem.shape) / math.prod(setup.part.problem.shape))
        pick, summary = yield from within(restorer.search(known), 0, searching)
        hidden_ratio = yield from within(restorer.hidden_ratio(pick.evaluation), searching, searching)
    names = ["result"]
    if pick.image is not None and setup.region is None:  # it is also the deciding criterion's own pick
        names.append(summary.criterion)
    if not pick.final or pick.region:
        pick = yield from within(_restored(restorer, pick.evaluation, focus=focus), searching, 1)
    picks = dict.fromkeys(names, scored(pick, truth))
    yield Update("Done", 1, picks=picks, summary=_with_verdict(restorer, summary, pick, hidden_ratio), finished=True)


def restore(
    problem: Problem,
    settings: Settings,
    parameters: Parameters,
    truth: np.ndarray | None = None,
    summary: Summary | None = None,
    name: str = "result",
    frames: bool = False,
    whole: bool = True,
    focus: Focus | None = None,
) -> Job:
    """The image for fixed parameters, as `picks[name]`. No criterion is computed, so K iterations cost K passes.

    `summary` is that of the run which the image belongs to, if any. `frames` also sends every iteration's images.
    Unless `whole`, only the tuning region of a large image is restored. `focus` is as for `tune`.
    """
    restorer = yield from _set_up(problem, settings.for_method(parameters.method), truth, summary)
    if summary is None:
        yield Update("Reconstructing", 0, summary=_unjudged(restorer))
    pick = yield from _restored(restorer, Evaluation(parameters, {}, "manual"), whole, frames, focus)
    judged = None if summary else _with_verdict(restorer, _unjudged(restorer), pick)
    yield Update("Done", 1, picks={name: scored(pick, truth)}, summary=judged)


def evaluate(
    problem: Problem,
    settings: Settings,
    picks: Mapping[str, Pick],
    truth: np.ndarray | None = None,
    summary: Summary | None = None,
) -> Job:
    """Give these picks their criteria, judged like the run that `summary` describes. Their images stay."""
    for name, pick in picks.items():
        parameters = pick.evaluation.parameters
        restorer = yield from _set_up(problem, settings.for_method(parameters.method), truth, summary)
        evaluation = yield from restorer.evaluate(parameters)
        yield Update("Done", 1, picks={name: replace(pick, evaluation=evaluation)})


def complete_picks(problem: Problem, settings: Settings, results: Results, truth: np.ndarray | None = None) -> Job:
    """Give every pick its criteria, its image from all the data, and scores that compare: see `Pick.final_scores`."""
    results, restorer = results.copy(), None

    def restored(evaluation: Evaluation, whole: bool) -> Making:
        nonlocal restorer  # set up only if an image is missing
        restorer = restorer or (yield from _set_up(problem, settings, truth, results.summary))
        return (yield from _restored(restorer, evaluation, whole))

    unjudged = {name: pick for name, pick in results.picks.items() if not pick.evaluation.values}
    for update in evaluate(problem, settings, unjudged, truth, results.summary):
        results.absorb(update)
        yield update
    yield from finish_picks(results, truth, settings.metric, restored)


def fill_landscape(
    problem: Problem,
    settings: Settings,
    results: Results,
    centre: Parameters,
    pairs: Sequence[tuple[str, str]] = (),
    truth: np.ndarray | None = None,
) -> Job:
    """Evaluate what the plots around `centre` need; for PnP, the planes of these `pairs` of axes, coarse to fine.

    The criteria's picks stay. The oracle may move, so `complete_picks` should follow.
    """
    restorer = yield from _set_up(problem, settings, truth, results.summary)
    yield from restorer.landscape(results, centre, pairs)


def warm_up(settings: Settings) -> None:
    """Start the device and read the weights, so that a fault in either shows now and a run begins at once."""
    restorer_for(settings.method).warm_up(settings)


def _set_up(
    problem: Problem,
    settings: Settings,
    truth: np.ndarray | None,
    earlier: Summary | None,
    every_criterion: bool = True,
) -> Generator[Update, None, Restorer]:
    method, model = restorer_for(settings.method), model_of(problem).examined()
    yield from method.prepare(settings, problem)
    return method(Setup(model, settings, truth, earlier, method.tunes_whole(model), every_criterion))


def _restored(
    restorer: Restorer, evaluation: Evaluation, whole: bool = True, frames: bool = False, focus: Focus | None = None
) -> Making:
    """From all the data, and not yet scored."""
    setup, parameters = restorer.setup, evaluation.parameters

    def restore_part(model: ForwardModel) -> Restoring:
        return model.finished((yield from restorer.restore(model, parameters, frames)))

    if not whole or setup.region is None:
        image = yield from restore_part(setup.part)
    elif restorer.restores_whole(setup.model):
        image = yield from restore_part(setup.model)
    else:
        image = yield from in_tiles(setup.model, restore_part, focus)
    if not np.isfinite(image).all():
        raise InputError(f"the reconstruction diverged with {parameters.describe()}; try a larger λ")
    return Pick(evaluation, image, region=None if whole else setup.region, final=True)


def _unjudged(restorer: Restorer) -> Summary:
    return replace(restorer.summary(), reason=BY_HAND)


def _with_verdict(restorer: Restorer, summary: Summary, pick: Pick, hidden_ratio: float | None = None) -> Summary:
    assert pick.image is not None
    model = restorer.setup.part if pick.region else restorer.setup.model
    was_chosen = pick.evaluation.stage == "search"
    cause = model.likely_fault if was_chosen else "Either λ is too small, or the model does not fit the measurement."
    return replace(summary, warning=verdict(pick.image, model.first_image(), summary.sigma, hidden_ratio, cause))
