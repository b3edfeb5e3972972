"""Images x kernels or masks x criteria: figure 3 of Ekmekci and Cetin (2023), with `auto` beside their criteria."""

import hashlib
import json
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import numpy as np

from engine.errors import InputError
from engine.files.atomic import atomic_write
from engine.files.batches import NOISE, Progress, Row, make_folder
from engine.files.outputs import check_outputs
from engine.files.palette import MARKS
from engine.files.reports import write_json
from engine.files.text import write_csv
from engine.models import model_named
from engine.problem import Borders, Region
from engine.reading.arrays import naming
from engine.records import Results
from engine.scene import Recipe, Scene, load_scene
from engine.settings import DECIMALS, LABELS, METHODS, Criterion, Metric, Settings

DEFAULT_CRITERIA = ("sure", "gcv", "oracle", "auto")
DEFAULT_METRIC: Metric = "ssim"  # the paper's
CASES, MEANS, CHARTS = "cases.csv", "means.csv", ("chart.png", "chart.svg", "chart.pdf")


@dataclass(frozen=True)
class Study:
    images: tuple[str, ...]  # sharp: files, or "sample:NAME"
    kind: str  # of the forward model
    operators: tuple[str, ...]  # kernels or masks: specs or files
    criteria: tuple[str, ...] = DEFAULT_CRITERIA
    noise: float = NOISE
    borders: Borders = "periodic"
    settings: Settings = field(default_factory=lambda: Settings(search="grid"))  # for every criterion but `auto`
    metric: Metric = DEFAULT_METRIC  # of the oracle and the chart

    def __post_init__(self) -> None:
        if not (self.images and self.operators and self.criteria):
            raise InputError("a study needs an image, a kernel or a mask, and a criterion")
        known = (*METHODS[self.settings.method].criteria, "oracle")
        if unknown := [name for name in self.criteria if name not in known]:
            raise InputError(
                f"{unknown[0]} is not a criterion for {self.settings.method}; choose from {', '.join(known)}"
            )

    @property
    def role(self) -> str:
        """What its `operators` are: kernels or masks."""
        if (pattern := model_named(self.kind).pattern) is None:
            raise InputError(f"the forward model {self.kind} has no kernel or mask to study")
        return pattern.role


def run_study(study: Study, out: str | Path) -> Iterator[Progress]:
    """Write the tables and the chart into `out`. Runs that an earlier call finished there are not repeated."""
    operators = _operators(study)
    cases = [(image, label) for image in study.images for label in operators]

    def scenes() -> Iterator[Scene]:
        scene = None
        for image, label in cases:
            yield (scene := load_scene(replace(operators[label], source=image), scene))

    # Means over different images could not be compared, so a bad one stops the study, and before the long run.
    for scene in scenes():
        if scene.truth is None:
            raise InputError(f"{scene.recipe.source}: nothing to score against: use fully sampled k-space and a mask")
        yield Progress(f"Checking {Path(scene.recipe.source).name}", 0)
    out = make_folder(out)
    check_outputs([out / name for name in (CASES, MEANS, *CHARTS)], [*study.images, *study.operators])
    store = make_folder(out / "runs")

    rows: list[Row] = []
    for index, ((image, label), scene) in enumerate(zip(cases, scenes(), strict=True)):
        case = Progress(f"{Path(image).name}, {label} ({index + 1} of {len(cases)})", index / len(cases))
        with naming(f"{image} with {label}"):
            found = yield from _run_case(study, scene, store, case, 1 / len(cases))
        new = tuple({"image": image, "operator": label, "criterion": name, **found[name]} for name in study.criteria)
        rows += new
        write_csv(out / CASES, rows)
        yield Progress(case.activity, (index + 1) / len(cases), new)
    write_csv(out / MEANS, means(rows))
    save_chart([out / name for name in CHARTS], rows, study.role, study.metric)


def means(rows: Sequence[Row]) -> list[Row]:
    """One row for each operator and criterion, averaged over the images."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((row["operator"], row["criterion"]), []).append(row)
    return [
        {"operator": operator, "criterion": criterion, "images": len(group)}
        | {name: fmean(row[name] for row in group) for name in ("ssim", "psnr", "seconds")}
        for (operator, criterion), group in groups.items()
    ]


def bars(rows: Sequence[Row], metric: Metric) -> tuple[list[str], float, dict[str, tuple[list[float], list[float]]]]:
    """The chart's layout: the operators at 0, 1, ..., a bar's width, and each criterion's positions and heights."""
    heights = {(row["operator"], row["criterion"]): row[metric] for row in means(rows)}
    operators, criteria = (list(dict.fromkeys(names)) for names in zip(*heights, strict=True))
    width = 0.8 / len(criteria)
    series = {
        criterion: (
            [place - 0.4 + (order + 0.5) * width for place in range(len(operators))],
            [heights[operator, criterion] for operator in operators],
        )
        for order, criterion in enumerate(criteria)
    }
    return operators, width, series


def save_chart(paths: Sequence[Path], rows: Sequence[Row], role: str, metric: Metric) -> None:
    from matplotlib.figure import Figure

    operators, width, series = bars(rows, metric)
    figure = Figure((max(6, 1.5 + 0.28 * len(operators) * (len(series) + 1)), 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    for name, (places, heights) in series.items():
        drawn = axes.bar(places, heights, 0.92 * width, color=MARKS[name].light, label=LABELS[name])
        axes.bar_label(drawn, fmt=f"%.{DECIMALS[metric]}f", rotation=90, padding=3, fontsize=8)
    slant: dict[str, Any] = {"rotation": 20, "ha": "right"} if max(map(len, operators)) > 14 else {}
    axes.set_xticks(range(len(operators)), operators, parse_math=False, **slant)
    count = len({row["image"] for row in rows})
    axes.set_xlabel(role.capitalize())
    axes.set_ylabel(f"Mean {LABELS[metric]} of {count} image{'s' * (count > 1)}")
    axes.margins(y=0.15)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=min(len(series), 4), frameon=False)
    for path in paths:
        with atomic_write(path) as scratch:
            figure.savefig(scratch)


def _operators(study: Study) -> dict[str, Recipe]:
    """A recipe for each kernel or mask, by its label. A file of several kernels gives every one of them."""
    role = study.role
    base = Recipe(study.images[0], "simulate", study.kind, borders=study.borders)
    base = replace(base, noise=study.noise, seed=study.settings.seed)
    names_differ = len({Path(text).name for text in study.operators}) == len(set(study.operators))
    recipes: dict[str, Recipe] = {}
    for text in study.operators:
        recipe, label = base.with_file(role, text), Path(text).name if names_differ else text
        arrays = [
            name for choice in load_scene(recipe).choices if choice.key == "kernel-array" for name in choice.options
        ]
        prefix = f"{label}: " if len(study.operators) > 1 else ""
        recipes |= {prefix + name: recipe.choose("kernel-array", name) for name in arrays} or {label: recipe}
    return recipes


def _run_case(
    study: Study, scene: Scene, store: Path, case: Progress, share: float
) -> Generator[Progress, None, dict[str, Row]]:
    """A row for each criterion, from the store where it can be."""
    runs = {name: _settings_for(name, study, scene) for name in study.criteria}
    costs = {settings: 1 if settings.search == "auto" else 10 for settings in runs.values()}  # roughly
    picks = {}
    for settings, cost in costs.items():
        part = share * cost / sum(costs.values())
        stored = store / f"{_fingerprint(scene, settings)}.json"
        if not stored.exists():
            write_json(stored, (yield from _run(scene, settings, case, part)))
        try:
            picks[settings] = json.loads(stored.read_text("utf-8"))
        except ValueError as error:
            raise InputError(f"{stored}: this record of a run is damaged; delete it to repeat that run") from error
        case = replace(case, fraction=case.fraction + part)
    return {name: picks[run]["result" if name == run.criterion else name] for name, run in runs.items()}


def _settings_for(name: str, study: Study, scene: Scene) -> Settings:
    """SURE is given the true noise level, as in the paper; `auto` estimates it, as it would for a user."""
    settings = replace(study.settings, metric=study.metric)
    if name == "auto":
        return replace(settings, search="auto", criterion="auto", sigma=None)
    criterion = "gcv" if name in ("sure", "oracle") else cast(Criterion, name)  # one search scores these three
    whole = Region(0, 0, *scene.problem.shape)  # however large: scores of a part would not compare with `auto`'s
    return replace(settings, criterion=criterion, sigma=study.noise * scene.white, region=whole)


def _run(scene: Scene, settings: Settings, start: Progress, share: float) -> Generator[Progress, None, dict[str, Row]]:
    from engine.tuning import complete_picks, tune, warm_up

    warm_up(settings)
    results, started = Results(), time.perf_counter()
    for update in tune(scene.problem, settings, scene.truth):
        results.absorb(update)
        yield Progress(start.activity, start.fraction + share * update.fraction)
    cost = {"seconds": time.perf_counter() - started, "denoiser_passes": results.passes}
    for update in complete_picks(scene.problem, settings, results.copy(), scene.truth):
        results.absorb(update)
        yield Progress(start.activity, start.fraction + share)
    return {
        name: {**pick.scores, **cost, **pick.evaluation.parameters.columns()} for name, pick in results.picks.items()
    }


def _fingerprint(scene: Scene, settings: Settings) -> str:
    """Differs when anything that decides the result does, so that a changed study never reuses a stale run."""
    problem, weights = scene.problem, Path(settings.denoiser)
    described = (replace(settings, device="auto"), weights.is_file() and weights.stat().st_mtime)
    digest = hashlib.sha256(repr(described).encode())
    for value in (getattr(problem, each.name) for each in fields(problem)):
        digest.update(value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode())
    return digest.hexdigest()[:24]
