"""PnP's jobs: a search with its final image, one candidate, the other picks' images, and the landscape."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine.errors import InputError
from engine.operators.base import to_array
from engine.parameters import PnpParameters
from engine.picks import Making, finish_picks
from engine.pnp.adaptive import AdaptiveSearch
from engine.pnp.bench import Bench, set_up
from engine.pnp.evaluator import Step
from engine.pnp.grid import Lattice, edge_note, grid_candidates, grid_lattice, lattices_around, plane_candidates
from engine.pnp.planes import Pair, search_path
from engine.pnp.space import QUIETEST
from engine.problem import Problem
from engine.records import Evaluation, Job, Results, Summary, Update, best_of, loss
from engine.settings import CRITERIA, LABELS, PAPER_GRID, Settings

FLAT = 1.002  # the criterion's highest value over its lowest, along the whole search


def tune(problem: Problem, settings: Settings, truth: np.ndarray | None, resume: Results | None) -> Job:
    if settings.search == "manual":
        yield from reconstruct(problem, settings, settings.parameters, truth, None, "result", False, True)  # type: ignore[arg-type]
        yield Update("Done", 1, finished=True)
        return
    results = resume.copy() if resume else Results()
    bench = yield from set_up(problem, settings, results.summary)
    ledger, summary = bench.ledger(truth, results.picks), bench.summary
    names = [name for name in CRITERIA["pnp"] if name != "auto"] + ["oracle"]
    searched = [each for each in results.evaluations if each.stage == "search"]
    bench.evaluator.remember(searched)
    steps, expected = _search(bench)
    # The final image is one more run, at half the cost of an evaluation for each pixel.
    final_work = 6 * np.prod(problem.shape) / np.prod(bench.tuned.shape) if summary.held_out or summary.region else 0
    share = float(expected / (expected + final_work))
    yield Update("Searching", 0, summary=summary)

    for step in steps:
        evaluations = ledger.scored(step)
        searched.extend(evaluations)
        picks = ledger.improved(step, evaluations, names, settings.metric)
        before = summary.criterion
        if picks and bench.choice.on_trial:
            leaders = [pick.evaluation for name, pick in ledger.picks.items() if name in CRITERIA["pnp"]]
            criterion, reason = bench.choice.given(leaders)
            summary = replace(summary, criterion=criterion, reason=reason)
        if summary.criterion in picks or summary.criterion != before:
            picks["result"] = ledger.picks[summary.criterion]
        fraction = share * min(len(searched) / expected, 0.99)
        yield Update("Searching", fraction, evaluations, picks, summary, step.passes)

    if summary.criterion not in ledger.picks:
        raise InputError("every candidate diverged; try larger values of λ and μ₀")
    pick = ledger.picks[summary.criterion]
    if not pick.final or pick.region:
        pick = yield from bench.finished_pick(pick.evaluation, truth, whole=True, start=share)
    summary = replace(summary, notes=tuple(_notes(bench, searched, summary.criterion)))
    picks = {"result": pick} if summary.region else {"result": pick, summary.criterion: pick}
    yield Update("Done", 1, picks=picks, summary=summary, finished=True)


def _lattice(bench: Bench) -> Lattice | None:
    grids = {"paper": PAPER_GRID, "grid": bench.settings.grid}
    return grid_lattice(grids[bench.settings.search], bench.white) if bench.settings.search in grids else None


def _search(bench: Bench) -> tuple[Iterator[Step], int]:
    """The steps, and about how many evaluations they hold."""
    space = bench.space()
    if lattice := _lattice(bench):
        candidates = grid_candidates(lattice, bench.algorithm, space.parameters(space.start))
        return bench.evaluator.run(candidates, "search"), sum(each.iterations for each in candidates)
    search = AdaptiveSearch(bench.evaluator, space, bench.choice)
    return search.steps(), search.expected_evaluations


def _notes(bench: Bench, searched: Sequence[Evaluation], criterion: str) -> Iterator[str]:
    best, lattice = best_of(searched, criterion), _lattice(bench)
    assert best is not None and isinstance(best.parameters, PnpParameters)
    if lattice and (note := edge_note(lattice, best.parameters)):
        yield note
    values = [loss(each, criterion) for each in search_path(searched, criterion)]
    if len(values) > 2 and max(values) - min(values) <= (FLAT - 1) * abs(min(values)):
        yield f"The landscape is flat: {LABELS[criterion]} hardly tells the candidates apart."


def reconstruct(
    problem: Problem,
    settings: Settings,
    parameters: PnpParameters | None,
    truth: np.ndarray | None,
    summary: Summary | None,
    name: str,
    frames: bool,
    whole: bool,
) -> Job:
    bench = yield from set_up(problem, settings, summary)
    if summary is None:
        yield Update("Reconstructing", 0, summary=replace(bench.summary, reason="The parameters were set by hand."))
    parameters = parameters or PnpParameters.dpir(max(bench.summary.sigma, QUIETEST * bench.white), bench.white)
    ledger = bench.ledger(truth, {})
    runs_again = frames or bench.summary.held_out or (whole and bench.summary.region is not None)
    share = 0.6 if runs_again else 1
    for step in bench.evaluator.run([parameters], "manual"):
        (evaluation,) = ledger.scored(step)
        pick = ledger.pick(evaluation, to_array(step.images[0]))
        fraction = share * step.state.count / parameters.iterations
        picks = {name: replace(pick, final=False)} if step.images.isfinite().all() else {}
        yield Update("Reconstructing", fraction, (evaluation,), picks, passes=step.passes)
    if runs_again or not picks:
        pick = yield from bench.finished_pick(evaluation, truth, whole, share, frames)
    yield Update("Done", 1, picks={name: pick})


def complete_picks(problem: Problem, settings: Settings, results: Results, truth: np.ndarray | None) -> Job:
    bench: Bench | None = None  # set up only if an image is missing

    def restore(evaluation: Evaluation, whole: bool) -> Making:
        nonlocal bench
        bench = bench or (yield from set_up(problem, settings, results.summary))
        return (yield from bench.finished_pick(evaluation, None, whole))

    return finish_picks(results, truth, settings.metric, restore)


def fill_planes(
    problem: Problem,
    settings: Settings,
    results: Results,
    centre: PnpParameters,
    pairs: Sequence[Pair],
    truth: np.ndarray | None,
) -> Job:
    bench = yield from set_up(problem, settings, results.summary)
    usable = (each for each in results.evaluations if truth is None or "ssim" in each.values)
    bench.evaluator.remember(each for each in usable if each.stage != "manual")
    ledger, lattice = bench.ledger(truth, results.picks), _lattice(bench)
    levels = [plane_candidates(each, centre, pairs) for each in ([lattice] if lattice else lattices_around(centre))]
    left = total = sum(max(each.iterations - len(bench.evaluator.known.get(each.run, ())), 0) for each in levels[-1])
    for candidates in levels:
        for step in bench.evaluator.run(candidates, "landscape"):
            evaluations = ledger.scored(step)
            left -= len(evaluations)
            picks = ledger.improved(step, evaluations, ["oracle"], settings.metric)
            yield Update("Filling in the landscape", 1 - left / total, evaluations, picks, passes=step.passes)
