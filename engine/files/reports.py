"""What a run found, for other programs (JSON, CSV) and for people (HTML)."""

import base64
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from engine.files.figures.comparison import Comparison
from engine.files.figures.page import Drawing, Page, render
from engine.files.figures.panels import usual_subjects
from engine.files.figures.usual import usual_charts
from engine.files.picks import all_standings
from engine.files.text import write_csv, write_text
from engine.files.workspace import Workspace
from engine.judging.standings import Standing, standings
from engine.problem import size_text
from engine.records import Evaluation, Finding, Results
from engine.scene import Scene
from engine.settings import LABELS, METHODS, METRICS
from engine.stacks.slices import Stack, notes_on_all, overall_scores, source_of, warning_on

PAGE, FINE_PAGE = Page(font_size=7, dpi=180), Page(font_size=7, dpi=300)
THUMBNAIL_SIDE = 15  # pixels, at least
FINE_FROM = 1000  # pixels across a row of images


def report(workspace: Workspace, seconds: float | None = None) -> dict[str, Any]:
    _, settings, results = workspace.latest()
    pick, summary = results.picks["result"], results.summary
    assert summary is not None
    return {
        "method": settings.method,
        "parameters": asdict(pick.evaluation.parameters),
        **asdict(summary),
        "criterion": results.decided_by,
        "metric": settings.metric,
        "denoiser_passes": results.passes,
        "seconds": seconds,
        **_finite(pick.scores),
        "finished": results.finished,
        "evaluations": len(_distinct(results)),
        "picks": {each.key[1]: _pick_record(each) for each in standings(settings.method, results, settings.metric)},
        "input": asdict(workspace.scene.recipe),
        "input_notes": workspace.scene.notes,
        "finding": _finding_record(workspace.scene.finding) if workspace.scene.finding else None,
        "settings": asdict(settings),
        "scale": abs(source_of(workspace.scene).units.scale),
        **(_stack_record(workspace.scene, workspace.whole_stack) if workspace.whole_stack else {}),
    }


def _finding_record(finding: Finding) -> dict[str, Any]:
    candidates = [
        {
            "label": each.label,
            "spec": each.spec,
            "light": each.light,
            "heldout": each.error,
            "kernel": each.kernel.tolist(),
        }
        for each in finding.proposals
    ]
    return {
        **candidates[finding.chosen],
        "reason": finding.sentence,
        "left_alone": bool(finding.warning) and finding.tried is None,
        "region": finding.region,
        "candidates": candidates,
    }


def _stack_record(scene: Scene, stack: Stack) -> dict[str, Any]:
    """What is of the whole stack, in place of its first slice's."""
    slices = [stack.slices[number] for number in sorted(stack.slices)]
    return {
        **_finite(overall_scores(slices)),
        "warning": warning_on(slices),
        "finished": stack.is_complete,
        "input_notes": notes_on_all(scene, stack.sizes),
        "slices": [each.row() | _finite(each.scores) for each in slices],
    }


def save_report(path: str | Path, workspace: Workspace, seconds: float | None = None) -> None:
    write_json(path, report(workspace, seconds))


def save_evaluations(path: str | Path, workspace: Workspace) -> None:
    """One row for every candidate of every method."""
    rows = [
        {"method": method, **row} for method, results in workspace.results.items() for row in _candidate_rows(results)
    ]
    write_csv(path, rows)


def save_html(path: str | Path, workspace: Workspace, comparison: Comparison | None = None, command: str = "") -> None:
    """One page that needs no other file. `comparison` replaces the usual image figure."""
    import jinja2

    _, settings, results = workspace.latest()
    scene, problem = workspace.scene, workspace.scene.problem
    comparison = comparison or Comparison.of([each for each in usual_subjects(workspace) if each.has_image])
    is_fine = len(comparison.panels) * comparison.region.width > FINE_FROM
    plots = [(chart.name, _data_address(chart, PAGE)) for chart in usual_charts(workspace)]

    template = jinja2.Template(resources.files("assets").joinpath("report.html").read_text("utf-8"), autoescape=True)
    page = template.render(
        source=Path(scene.recipe.source).name,
        size=size_text(problem.image_shape),
        scene=scene,
        settings=settings,
        results=results,
        candidates=len(_distinct(results)),
        labels=LABELS,
        rows=all_standings(workspace),
        methods=METHODS,
        comparison=comparison,
        figure=_data_address(comparison, FINE_PAGE if is_fine else PAGE),
        plots=plots,
        kernels=[_thumbnail(each.kernel) for each in scene.finding.proposals] if scene.finding else [],
        command=command,
    )
    write_text(path, page)


def write_json(path: str | Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2, default=np.generic.item) + "\n")


def _distinct(results: Results) -> list[Evaluation]:
    """A candidate is evaluated again when a truth arrives late, and the later record has all of the earlier one's."""
    return list({each.parameters: each for each in results.evaluations}.values())


def _pick_record(standing: Standing) -> dict[str, Any]:
    """A score that is not final is left empty: a program would not see that it is provisional."""
    evaluation = standing.pick.evaluation
    numbers = dict(evaluation.values)
    if standing.scores:
        numbers |= dict.fromkeys(METRICS, math.nan) if standing.is_provisional else standing.scores
        numbers["gap"] = math.nan if standing.gap is None else standing.gap
    return {"parameters": asdict(evaluation.parameters), **_finite(numbers)}


def _candidate_rows(results: Results) -> Iterator[dict[str, Any]]:
    """Every candidate's scores are the search's own. A pick's final ones get columns of their own."""
    is_provisional = results.summary is not None and results.summary.held_out
    candidates = {each.parameters: each for each in _distinct(results)}
    for pick in results.picks.values():  # parameters that were only applied are not among the evaluations
        candidates.setdefault(pick.evaluation.parameters, pick.evaluation)
    for each in candidates.values():
        picks = {name: pick for name, pick in results.picks.items() if pick.evaluation.parameters == each.parameters}
        row = {"picked_by": " ".join(picks), "stage": each.stage, **each.parameters.columns(), **_finite(each.values)}
        if each.scores:
            row["provisional"] = is_provisional
        for pick in picks.values():
            row |= {f"final_{name}": value for name, value in _finite(pick.final_scores(results.region)).items()}
        yield row


def _finite(values: Mapping[str, float]) -> dict[str, float | None]:
    return {name: float(value) if math.isfinite(value) else None for name, value in values.items()}


def _thumbnail(kernel: np.ndarray) -> str:
    import imageio.v3 as iio

    side = max(*kernel.shape, THUMBNAIL_SIDE)
    square = np.pad(kernel.clip(0), [((side - size) // 2, (side - size + 1) // 2) for size in kernel.shape])
    return _embedded(iio.imwrite("<bytes>", np.uint8(255 * square / square.max()), extension=".png"))


def _embedded(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _data_address(drawing: Drawing, page: Page) -> str:
    return _embedded(render(drawing, page).content)
