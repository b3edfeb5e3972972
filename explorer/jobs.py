"""The engine's jobs as the window runs them. These generators run on a worker thread, which is where torch loads."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.parameters import Parameters, PnpParameters
from engine.picks import scored
from engine.pnp.planes import PAIRS, Pair
from engine.records import Job, Pick, Results, Summary, Update
from engine.scene import Scene
from engine.settings import Settings


def tune(scene: Scene, settings: Settings, resume: Results | None) -> Job:
    from engine import tuning

    yield from tuning.tune(scene.problem, settings, scene.truth, resume)


def reconstruct(
    scene: Scene,
    settings: Settings,
    summary: Summary | None,
    parameters: Parameters,
    frames: bool = False,
    whole: bool = False,
) -> Job:
    from engine import tuning

    yield from tuning.reconstruct(scene.problem, settings, parameters, scene.truth, summary, frames=frames, whole=whole)


def fill_in(
    scene: Scene, settings: Settings, results: Results, centre: PnpParameters | None, shown: Sequence[Pair]
) -> Job:
    """What a finished search leaves open, the most visible first. `results` is this job's own copy."""
    from engine import tuning

    def picks() -> Job:
        return tuning.complete_picks(scene.problem, settings, results, scene.truth)

    def stages() -> Job:
        if scene.truth is not None or centre is None:  # the table's scores are provisional until then
            yield from picks()
        if centre is not None:
            for pairs in filter(None, (shown, [pair for pair in PAIRS if pair not in shown])):
                yield from tuning.fill_planes(scene.problem, settings, results, centre, pairs, scene.truth)
                yield from picks()

    for update in stages():
        results.absorb(update)
        yield update


def image_of(scene: Scene, settings: Settings, summary: Summary | None, name: str, pick: Pick, whole: bool) -> Job:
    """Gives a pick its image from all the data, and adds no evaluation."""
    region_scores = pick.scores if pick.final and pick.region else {}  # which keep its row as it is
    for update in reconstruct(scene, settings, summary, pick.evaluation.parameters, whole=whole):
        made, picks = update.picks.get("manual"), {}
        if made and made.final:
            picks[name] = replace(made, evaluation=pick.evaluation, region_scores=region_scores)
        yield Update(update.activity, update.fraction, picks=picks)


def scored_pins(scene: Scene, pins: dict[str, Pick]) -> Iterator[tuple[str, Pick]]:
    for name, pick in pins.items():
        yield name, scored(pick, scene.truth)
