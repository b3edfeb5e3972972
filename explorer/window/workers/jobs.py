"""The engine's jobs as the window runs them. These generators run on a worker thread, which is where torch loads."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from engine.files.workspace import Pin, Run
from engine.finding.job import find_model
from engine.methods.picks import scored
from engine.methods.regions import Focus, choose_region
from engine.models import model_of
from engine.problem import Region
from engine.records import Evaluation, Job, Pick, Results, Update
from engine.scene import Scene
from engine.settings import Parameters, Settings
from engine.stacks.slices import Stack, is_blank, place_of

if TYPE_CHECKING:
    from engine.stacks.restoring import StackUpdate


class PlotRequest(NamedTuple):
    """What some plots need evaluated: see `tuning.fill_landscape`."""

    centre: Parameters
    pairs: Sequence[tuple[str, str]] = ()


def restore_slices(scene: Scene, stack: Stack, own: Results | None) -> Iterator["StackUpdate"]:
    """Those that `stack` lacks. `own` is a finished run on the scene's slice, for the others to follow."""
    from engine.stacks.restoring import StackUpdate, restore_stack, slice_from

    known = dict(stack.slices)
    if own is not None and not is_blank(scene):
        known[stack.number_of(place_of(scene))] = done = slice_from(scene, stack.settings, own)
        yield StackUpdate("Restoring the slices", len(known) / len(stack), done)
    yield from restore_stack(scene, stack, known.values())


def find(scene: Scene, settings: Settings) -> Iterator[Update | Scene]:
    """It ends with the scene that the data speak for."""
    yield (yield from find_model(scene, settings))


def tune(scene: Scene, settings: Settings, resume: Results | None, focus: Focus | None = None) -> Job:
    from engine import tuning

    yield from tuning.tune(scene.problem, settings, scene.truth, resume, focus=focus)


def restore(
    run: Run, parameters: Parameters, name: str = "manual", frames: bool = False, focus: Focus | None = None
) -> Job:
    """Of a large image only the tuning region; or, given a `focus`, all of it from there outwards."""
    from engine import tuning

    scene, settings, results = run
    summary, whole = results.summary, focus is not None
    yield from tuning.restore(scene.problem, settings, parameters, scene.truth, summary, name, frames, whole, focus)


def evaluate(run: Run, picks: dict[str, Pick]) -> Job:
    from engine import tuning

    scene, settings, results = run
    yield from tuning.evaluate(scene.problem, settings, picks, scene.truth, results.summary)


def image_of(run: Run, name: str, pick: Pick, focus: Focus | None = None) -> Job:
    """Gives a pick its image from all the data, and adds no evaluation."""
    region_scores = pick.scores if pick.final and pick.region else {}  # which keep its row as it is
    for update in restore(run, pick.evaluation.parameters, name, focus=focus):
        picks = {}
        if made := update.picks.get(name):
            picks[name] = replace(made, evaluation=pick.evaluation, region_scores=region_scores)
        yield Update(update.activity, update.fraction, picks=picks, tile=update.tile)


def try_parameters(
    run: Run,
    parameters: Parameters,
    known: Evaluation | None,
    name: str,
    focus: Focus | None,
    first: Region | None = None,
) -> Job:
    """A pick made by hand. It has its criteria only if they are `known`. The rest of a large image needs a `focus`."""
    made, near = Results(), _centred_on(run, first)
    part = (
        restore(near, parameters, name) if known is None else image_of(near, name, Pick(replace(known, stage="manual")))
    )
    for update in part:
        made.absorb(update)
        yield update
    if focus and made.picks[name].region:
        yield from image_of(run, name, made.picks[name], focus)


def fill_in(run: Run, plots: Sequence[PlotRequest]) -> Job:
    """What a finished search leaves open, the most visible first. `run.results` is this job's own copy."""
    from engine import tuning

    scene, settings, results = run

    def picks() -> Job:
        return tuning.complete_picks(scene.problem, settings, results, scene.truth)

    def in_order() -> Job:
        if scene.truth is not None or not plots:  # the table's scores are provisional until then
            yield from picks()
        for centre, pairs in plots:
            yield from tuning.fill_landscape(scene.problem, settings, results, centre, pairs, scene.truth)
            yield from picks()

    for update in in_order():
        results.absorb(update)
        yield update


def _centred_on(run: Run, region: Region | None) -> Run:
    """With `region` in place of a large image's tuning region. Scores stay on that, or they would not compare."""
    scene, settings, results = run
    if region is None or scene.truth is not None or results.summary is None or results.region is None:
        return run
    summary = replace(results.summary, region=choose_region(model_of(scene.problem), region))
    return Run(scene, settings, replace(results, summary=summary))


def scored_pins(pins: dict[str, Pin]) -> Iterator[tuple[str, Pin]]:
    for name, pin in pins.items():
        yield name, replace(pin, pick=scored(pin.pick, pin.scene.truth))
