"""Restores every file of a folder in the same way."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from engine.errors import InputError, message_for
from engine.files.batches import Progress, Row, files_in, make_folder
from engine.files.outputs import check_outputs
from engine.files.reports import write_csv
from engine.files.writing import OUTPUT_ENDINGS, save_result
from engine.reading.arrays import ending, stem
from engine.records import Results
from engine.scene import Recipe, Scene, load_scene
from engine.settings import Settings

SUMMARY = "summary.csv"
FORMATS = (".png", ".tif", ".npy", ".mat", ".cfl", ".nii", ".nii.gz")


def restore_folder(
    folder: str | Path,
    out: str | Path,
    recipe: Recipe,
    settings: Settings,
    output_ending: str | None = None,
    previous: Scene | None = None,
) -> Iterator[Progress]:
    """Run each file as `recipe`'s source, and yield one row for it: "restored", or "skipped" with the cause.

    `previous` supplies a kernel or a mask that was drawn, or whose file is gone.
    """
    from engine.tuning import warm_up

    shared = replace(recipe, source="", truth=None).files
    sources = [path for path in files_in(folder) if path.resolve() not in {Path(name).resolve() for name in shared}]
    if not sources:
        raise InputError(f"{folder}: this folder holds nothing to restore")
    if output_ending not in (None, *FORMATS):
        raise InputError(f"{output_ending} is not a format for results; choose one of {' '.join(FORMATS)}")
    out = make_folder(out)
    if out.samefile(folder):
        raise InputError(f"{out}: the results need a folder of their own")
    targets = [out / name for name in _output_names(sources, recipe, output_ending)]
    check_outputs([*targets, out / SUMMARY], [*sources, *shared])
    warm_up(settings)

    rows = []
    settings = replace(settings, region=None)  # each image has its own informative part
    for index, (source, target) in enumerate(zip(sources, targets, strict=True)):
        try:
            scene = load_scene(replace(recipe, source=str(source), truth=None), previous)
            outcome = yield from _restore(scene, settings, target, index, len(sources))
        except Exception as error:  # one file must not cost the night's run
            if isinstance(error, InputError) and str(error).startswith(f"{recipe.kernel}:"):
                raise  # a bad kernel is bad for every file
            outcome = {"status": "skipped", "message": message_for(error)}
        rows.append({"file": source.name, **outcome})
        write_csv(out / SUMMARY, rows)
        yield Progress(source.name, (index + 1) / len(sources), (rows[-1],))


def _restore(scene: Scene, settings: Settings, target: Path, index: int, count: int) -> Generator[Progress, None, Row]:
    from engine.tuning import tune

    results = Results()
    for update in tune(scene.problem, settings, scene.truth):
        results.absorb(update)
        activity = f"{Path(scene.recipe.source).name} ({index + 1} of {count}): {update.activity}"
        yield Progress(activity, (index + update.fraction) / count)
    notes = save_result(target, results.image, scene)
    pick, summary = results.picks["result"], results.summary
    assert summary is not None
    return {
        "status": "restored",
        "message": "; ".join([pick.evaluation.parameters.describe(), *scene.notes, *summary.notes, *notes]),
        "warning": summary.warning,
        "output": target.name,
        **pick.evaluation.parameters.columns(),
        "criterion": results.decided_by,
        "sigma": summary.sigma,
        **pick.scores,
    }


def _output_names(sources: Sequence[Path], recipe: Recipe, chosen: str | None) -> list[str]:
    """NAME-restored in the input's format where that loses nothing; files of one NAME keep their ending in it."""

    def output_ending(source: Path) -> str:
        if recipe.model.gives_complex:
            return ending(source) if ending(source) in (".cfl", ".mat") else ".npy"
        if ending(source) in (".jpg", ".jpeg", ".bmp"):
            return ".png"
        return ending(source) if ending(source) in OUTPUT_ENDINGS else ".tif"

    stems = list(map(stem, sources))
    uses = Counter(each.casefold() for each in stems)
    return [
        f"{each if uses[each.casefold()] == 1 else source.name}-restored{chosen or output_ending(source)}"
        for each, source in zip(stems, sources, strict=True)
    ]
