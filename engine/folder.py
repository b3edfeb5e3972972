"""Restores every file of a folder in the same way."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from engine.errors import InputError, message_for
from engine.files.atomic import check_writable
from engine.files.batches import Progress, Row, files_in, make_folder
from engine.files.journal import Journal, states_of
from engine.files.outputs import check_outputs, fitted_name
from engine.files.text import write_csv
from engine.files.writing import OUTPUT_ENDINGS, PICTURES, is_series, save_result
from engine.finding.job import find_model
from engine.methods.steps import relayed
from engine.reading.endings import FORMATS as INPUT_FORMATS
from engine.reading.endings import ending, stem
from engine.records import Results
from engine.scene import Recipe, Scene, load_scene
from engine.settings import Settings
from engine.stacks.slices import Stack, notes_on_all, open_axes, overall_scores, warning_on

SUMMARY = "summary.csv"
SPARE_SUMMARIES = 20  # names to try while a spreadsheet holds the others open
FORMATS = (".png", ".tif", ".npy", ".mat", ".cfl", ".nii", ".nii.gz", ".dcm", ".fits")
_LEADER = "leader"  # in the journal: the scene whose kernel serves for all
# For formats that cannot be written, or not without loss.
_STAND_INS = {"picture": ".png", "heif": ".png", "camera": ".png", "dicom": ".dcm", "nifti": ".nii", "fits": ".fits"}


class _Source(NamedTuple):
    """A file, or a DICOM series in the folder."""

    name: str
    path: Path
    series: str | None = None


@dataclass
class _Batch:
    recipe: Recipe
    settings: Settings
    out: Path
    output_ending: str | None
    previous: Scene | None
    tunes_each: bool
    one_kernel: bool
    inputs: list[str]


def restore_folder(
    folder: str | Path,
    out: str | Path,
    recipe: Recipe,
    settings: Settings,
    output_ending: str | None = None,
    previous: Scene | None = None,
    tunes_each: bool = False,
    one_kernel: bool = False,
) -> Iterator[Progress]:
    """Run each file as `recipe`'s source, and yield one row for it: "restored", or "skipped" with the cause.

    `previous` supplies a kernel or a mask that was drawn, or whose file is gone. `tunes_each` is for files of several
    slices. With `one_kernel`, what is found for `previous`, or for the first file that shows a blur, holds for all.
    What an interrupted run of the same kind had restored is not restored again.
    """
    from engine.tuning import warm_up

    shared = [name for name in replace(recipe, source="", truth=None).files if Path(name).name]
    shared_paths = {Path(name).resolve() for name in shared}
    files = [path for path in files_in(folder) if path.resolve() not in shared_paths]
    if not files:
        raise InputError(f"{folder}: this folder holds nothing to restore")
    if output_ending not in (None, *FORMATS):
        raise InputError(f"{output_ending} is not a format for results; choose one of {' '.join(FORMATS)}")
    out = make_folder(out)
    if out.samefile(folder):
        raise InputError(f"{out}: the results need a folder of their own")
    wants_volumes = output_ending not in PICTURES and "slice" not in recipe.choices
    sources = _with_series(files) if wants_volumes else [_Source(path.name, path) for path in files]
    settings = replace(settings, region=None)  # each image has its own informative part
    batch = _Batch(recipe, settings, out, output_ending, previous, tunes_each, one_kernel, [*map(str, files), *shared])
    table = _free_summary(out, batch.inputs)
    drawn = [each.array.tobytes() for role, each in (previous.inputs if previous else {}).items() if role != "source"]
    states = states_of([*shared, settings.denoiser])
    journal = Journal(out / "folder", (recipe, settings, output_ending, tunes_each, one_kernel, states, drawn))
    if _LEADER in journal:
        batch.previous = journal.get(_LEADER, Scene)
    warm_up(settings)

    rows: list[Row] = []
    for index, (source, name) in enumerate(zip(sources, _result_names(sources), strict=True)):
        key = repr((source.name, name, states_of([source.path])))
        try:
            outcome = journal.get(key, Row) if key in journal else {}
            if not (outcome and (out / outcome["output"]).exists()):
                label = f"{source.name} ({index + 1} of {len(sources)})"
                outcome = yield from _as_part(_restore(batch, source, name), label, index, len(sources))
                if batch.previous is not previous and _LEADER not in journal:
                    journal.add(_LEADER, batch.previous)
                journal.add(key, outcome)
        except Exception as error:  # one file must not cost the night's run
            if isinstance(error, InputError) and str(error).startswith(f"{recipe.kernel}:"):
                raise  # a bad kernel is bad for every file
            outcome = {"status": "skipped", "message": message_for(error)}
        rows.append({"file": source.name, **outcome})
        table = _written_summary(table, rows)
        yield Progress(source.name, (index + 1) / len(sources), (rows[-1],), table)
    journal.discard()


def _restore(batch: _Batch, source: _Source, name: str) -> Generator[Progress, None, Row]:
    from engine.files.stack_file import StackFile
    from engine.tuning import tune

    recipe = replace(batch.recipe, source=str(source.path), truth=None)
    if source.series:
        recipe = replace(recipe, choices=recipe.choices | {"array": source.series})
    scene = load_scene(recipe, batch.previous, shares_finding=batch.one_kernel)
    stack, results = Stack(open_axes(scene), batch.settings, batch.tunes_each), Results()
    end = batch.output_ending or _ending_for(source.path, recipe, bool(stack.sizes))
    target = batch.out / fitted_name(name, "-restored" if source.series and end == ".dcm" else f"-restored{end}")
    if not is_series(target, source.path):
        check_outputs([target], batch.inputs)

    if scene.finding is None:
        job = find_model(scene, batch.settings)
        scene = yield from relayed(job, lambda update: Progress(update.activity, 0))
        if batch.one_kernel and scene.finding and not scene.finding.warning:
            batch.previous = scene
    if stack.sizes:
        run = StackFile(scene, stack, target)
        yield from (Progress(step.activity, step.fraction) for step in run.steps(results))
        notes, slices = run.save(), run.without_images().slices.values()
        run.journal.discard()
        scores, warning = overall_scores(slices), warning_on(slices)
    else:
        for update in tune(scene.problem, batch.settings, scene.truth, every_criterion=False):
            results.absorb(update)
            yield Progress(update.activity, update.fraction)
        assert results.summary is not None
        notes = save_result(target, results.image, scene)
        scores, warning = dict(results.picks["result"].scores), results.summary.warning
    parameters, summary = results.picks["result"].evaluation.parameters, results.summary
    assert summary is not None
    done = f"{len(stack)} slices" if stack.sizes else parameters.describe()
    return {
        "status": "restored",
        "message": "; ".join([done, *notes_on_all(scene, stack.sizes), *summary.notes, *notes]),
        "warning": warning,
        "output": target.name,
        "slices": len(stack),
        **parameters.columns(),
        "criterion": results.decided_by,
        "sigma": summary.sigma,
        **scores,
    }


def _as_part(
    steps: Generator[Progress, None, Row], label: str, before: int, count: int
) -> Generator[Progress, None, Row]:
    return relayed(steps, lambda step: Progress(f"{label}: {step.activity}", (before + step.fraction) / count))


def _with_series(files: Sequence[Path]) -> list[_Source]:
    """The files, with those of each DICOM series taken together."""
    folder, found = files[0].parent, {}
    if any(ending(path) in INPUT_FORMATS["dicom"] for path in files):
        from engine.reading.formats.dicom_series import series_in

        found = {name: {path for paths in series for path in paths} for name, series in series_in(folder)[0].items()}
    volumes = {name: paths for name, paths in found.items() if len(paths) > 1}
    taken = set().union(*volumes.values())
    return [*(_Source(name, folder, name) for name in volumes), *(_Source(p.name, p) for p in files if p not in taken)]


def _result_names(sources: Sequence[_Source]) -> list[str]:
    """Without their endings; but files of one NAME keep their own ending in it."""
    stems = [
        source.name.replace(" ", "-").replace(".", "-") if source.series else stem(source.name) for source in sources
    ]
    uses = Counter(each.casefold() for each in stems)
    return [each if uses[each.casefold()] == 1 else source.name for each, source in zip(stems, sources, strict=True)]


def _ending_for(source: Path, recipe: Recipe, is_stack: bool) -> str:
    """The input's own, where that loses nothing."""
    end = ending(source) if source.is_file() else ""
    if recipe.model.gives_complex:
        return end if end in (".cfl", ".mat") else ".npy"
    if end not in OUTPUT_ENDINGS or end in PICTURES:
        end = next((stand_in for name, stand_in in _STAND_INS.items() if end in INPUT_FORMATS[name]), ".tif")
    return ".tif" if is_stack and end in PICTURES else end


def _summary_names(out: Path) -> list[Path]:
    return [out / SUMMARY, *((out / SUMMARY).with_stem(f"summary-{n}") for n in range(2, SPARE_SUMMARIES))]


def _free_summary(out: Path, inputs: Sequence[str]) -> Path:
    """The first name that can be written and is no input. If there is none, the folder itself is at fault."""
    for path in _summary_names(out):
        with suppress(InputError):
            check_outputs([path], inputs)
            return path
    check_writable(out / SUMMARY)
    raise InputError(f"{out}: there is no free name for {SUMMARY}")


def _written_summary(table: Path, rows: Sequence[Row]) -> Path:
    """Excel locks the file that it shows, and then the table goes on under the next name."""
    names = _summary_names(table.parent)
    for path in names[names.index(table) : -1]:
        with suppress(InputError):
            write_csv(path, rows)
            return path
    write_csv(table, rows)  # to say why
    return table
