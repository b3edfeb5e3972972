"""`pnp-explorer tune`, `resume` and `replay`: one image, from a file or from a workspace."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from engine.errors import InputError
from engine.problem import Region, literal_fields, size_text
from engine.records import Job, Results
from engine.settings import Settings
from explorer.command import Commands
from explorer.command.figure import FigureRequest, add_figure
from explorer.command.progress import shown
from explorer.command.recipe_options import add_recipe, recipe_from
from explorer.command.setting_options import add_choice, add_method, setting_files, settings_from
from explorer.command.stacks import add_stack_options, print_noise, print_scores, print_stack, run_stack

if TYPE_CHECKING:
    from engine.files.stack_file import StackFile
    from engine.files.workspace import Workspace
    from engine.scene import Scene


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "tune",
        help="choose the parameters for one measurement, and restore it",
        description="Choose the parameters from the data alone, and write the restored image.",
    )
    parser.add_argument(
        "input",
        metavar="INPUT",
        help="a blurred photograph, image or stack, k-space, a folder of DICOM files, or sample:NAME with --simulate",
    )
    parser.add_argument("--truth", metavar="FILE", help="the true image; it only scores the result")
    _add_result(parser)
    _add_reports(parser)
    parser.add_argument("--save", metavar="WORKSPACE", help="the whole run as a .pnpx file, also after Ctrl-C")
    meaning = "the mask of the pixels left out as hot, dead or blank: .png, .tif, .npy, .mat, .csv or .txt"
    parser.add_argument("--save-flaws", metavar="FILE", help=meaning)
    meaning = "the kernel in use, whether estimated or given: .png, .tif, .npy, .mat, .csv or .txt"
    parser.add_argument("--save-kernel", metavar="FILE", help=meaning)
    add_stack_options(parser)
    add_recipe(parser)
    add_method(parser)
    add_choice(parser)
    parser.set_defaults(run=run_tune)

    for name, run, meaning in (
        ("resume", run_resume, "finish a workspace's interrupted search, and update the workspace"),
        ("replay", run_replay, "recompute a workspace's result from its data and parameters"),
    ):
        parser = commands.add_parser(name, help=meaning, description=f"{meaning.capitalize()}.")
        parser.add_argument("workspace", metavar="WORKSPACE")
        _add_result(parser)
        if run is run_resume:
            _add_reports(parser)
        parser.add_argument(
            "--device", choices=literal_fields(Settings)["device"], default="auto", help="default: the best one here"
        )
        parser.add_argument("--denoiser", metavar="FILE", help="where the run's file of weights is on this machine")
        parser.set_defaults(run=run)


def _add_result(parser: ArgumentParser) -> None:
    meaning = (
        "the result, in the input's own numbers: .npy, .mat and .cfl keep every value, .nii and .fits all but the"
        " phase; .png and .dcm are rounded. For a folder of DICOM files it may be a folder"
    )
    parser.add_argument("--out", required=True, metavar="FILE", help=meaning)
    parser.add_argument("--bits", type=int, choices=(8, 16, 32), help="of a PNG or TIFF result; 32 is floating point")


def _add_reports(parser: ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE.json", help="the pick, the noise level, the cost and the scores")
    parser.add_argument("--csv", metavar="FILE.csv", help="every evaluation")
    parser.add_argument("--html", metavar="FILE.html", help="a self-contained report with pictures")
    parser.add_argument("--picks", metavar="FILE", help="the table of each criterion's pick: .csv, or .tex for LaTeX")
    add_figure(parser)


def _reports(arguments: Namespace) -> list[str | None]:
    return [*_tables(arguments), arguments.figure]


def _tables(arguments: Namespace) -> list[str | None]:
    """The reports that list every criterion."""
    return [arguments.report, arguments.csv, arguments.html, arguments.picks]


def run_tune(arguments: Namespace) -> None:
    from engine.files.workspace import Workspace
    from engine.files.writing import ARRAY_ENDINGS, check_output, check_result
    from engine.scene import load_scene
    from engine.stacks.slices import Stack, open_axes

    recipe = replace(recipe_from(arguments, arguments.input), truth=arguments.truth)
    settings = settings_from(arguments)
    inputs = [*recipe.files, *setting_files(arguments, settings)]
    if arguments.save_flaws and not recipe.model.measures_images:
        raise InputError(
            f"--save-flaws marks the pixels of a measured image, so it has no use for {recipe.model.label}"
        )
    if arguments.save_kernel and "kernel" not in recipe.model.options:
        raise InputError(f"--save-kernel has no use for {recipe.model.label}, which has no kernel")
    arrays = [arguments.save_flaws, arguments.save_kernel]
    _check(arguments, [arguments.save, *arrays, *_reports(arguments)], inputs, recipe.source)
    for path in filter(None, arrays):
        check_output(path, ARRAY_ENDINGS)
    scene = load_scene(recipe)
    stack = Stack(sizes, settings, arguments.tune_each) if (sizes := open_axes(scene)) else None
    check_result(arguments.out, scene, sizes, arguments.bits)
    if stack and arguments.save_flaws:
        raise InputError(f"--save-flaws marks one image, and {recipe.source} has {len(stack)}; choose one with --slice")
    if settings.region and settings.region.overlap(Region(0, 0, *scene.problem.shape)) < 1:
        raise InputError(f"{recipe.source}: --region does not lie within its {size_text(scene.problem.shape)} pixels")
    if recipe.truth and "truth" not in scene.inputs:
        scene = replace(scene, notes=(*scene.notes, f"{recipe.truth} is ignored: a simulated image is its own truth"))
    _search(arguments, Workspace(scene, settings, stack=stack), settings, arguments.save, is_new=True)


def _found(arguments: Namespace, scene: "Scene", settings: Settings) -> "Scene":
    """The scene with what it leaves open found from the data."""
    from engine.files.writing import save_array
    from engine.finding.job import find_model

    def job() -> Job:
        nonlocal scene
        scene = yield from find_model(scene, settings)

    Results().run(shown(job()))
    if arguments.save_flaws:
        flawed = scene.problem.flawed_pixels()
        save_array(arguments.save_flaws, np.zeros(scene.problem.shape, bool) if flawed is None else flawed)
    if arguments.save_kernel:
        save_array(arguments.save_kernel, vars(scene.problem)["kernel"])
    return scene


def run_resume(arguments: Namespace) -> None:
    workspace, settings, _ = _reopen(arguments, _reports(arguments))
    _check(arguments, [arguments.workspace], [], workspace.scene.recipe.source)
    _search(arguments, workspace, settings, arguments.workspace)


def run_replay(arguments: Namespace) -> None:
    from engine.files.stack_file import StackFile
    from engine.tuning import restore

    workspace, settings, saved = _reopen(arguments, [])
    if stack := workspace.whole_stack:
        fixed = {number: each.parameters for number, each in stack.slices.items()}
        run = StackFile(workspace.scene, replace(stack, slices={}), arguments.out, arguments.bits, fixed)
        run_stack(run, Results())
        _deliver_stack(run)
        run.journal.discard()
        return
    scene, parameters = workspace.scene, saved.picks["result"].evaluation.parameters
    job = restore(scene.problem, settings, parameters, scene.truth, saved.summary)
    _deliver(arguments, scene, Results(summary=saved.summary).run(shown(job)))


def _reopen(arguments: Namespace, outputs: Sequence[str | None]) -> tuple["Workspace", Settings, Results]:
    from engine.files.workspace import load_run

    workspace, (_, settings, results) = load_run(arguments.workspace)
    settings = replace(settings, device=arguments.device, denoiser=arguments.denoiser or settings.denoiser)
    if stack := workspace.stack:
        denoiser = arguments.denoiser or stack.settings.denoiser
        stack.settings = replace(stack.settings, device=arguments.device, denoiser=denoiser)
    recipe = workspace.scene.recipe
    _check(arguments, outputs, [arguments.workspace, settings.denoiser, *recipe.files], recipe.source)
    return workspace, settings, results


def _check(arguments: Namespace, outputs: Sequence[str | None], inputs: Sequence[str | None], source: str) -> None:
    from engine.files.outputs import check_outputs
    from engine.files.writing import check_output, is_series

    if is_series(arguments.out, source):
        check_outputs(outputs, inputs)
    else:
        check_outputs([arguments.out, *outputs], inputs)
        check_output(arguments.out)


def _search(
    arguments: Namespace, workspace: "Workspace", settings: Settings, save: str | None, is_new: bool = False
) -> None:
    """Tune, going on from the workspace's results if it has any, and write everything that was asked for."""
    from engine.files import reports
    from engine.files.picks import all_standings, check_table, save_picks
    from engine.files.stack_file import StackFile
    from engine.files.workspace import save_workspace
    from engine.tuning import complete_picks, fill_landscape, tune, warm_up
    from explorer.command.as_text import as_command

    scene, figure = workspace.scene, FigureRequest(arguments, workspace.scene, settings)
    if arguments.picks:
        check_table(arguments.picks)
    results = workspace.results.setdefault(settings.method, Results())
    workspace.tuned_with[settings.method] = settings
    warm_up(settings)
    started = time.perf_counter()
    if is_new:
        workspace.scene = scene = _found(arguments, scene, settings)
    stack = workspace.whole_stack
    run = StackFile(scene, stack, arguments.out, arguments.bits) if stack else None

    def add(job: Job) -> None:
        results.run(replace(update, passes=0) for update in shown(job))  # like `seconds`, the cost is the result's

    try:
        if run:
            run_stack(run, results)
        else:
            known = results.copy() if results.evaluations else None
            lists_criteria = bool(save or figure.needs_picks or any(_tables(arguments)))
            results.run(shown(tune(scene.problem, settings, scene.truth, known, lists_criteria)))
        seconds = time.perf_counter() - started
        if run:
            _deliver_stack(run)
            workspace.stack = run.without_images()
        else:
            _deliver(arguments, scene, results)
        result = results.picks["result"].evaluation
        if save and settings.search != "manual":  # the plots that need no choice of a plane, for the window to show
            add(fill_landscape(scene.problem, settings, results.copy(), result.parameters, truth=scene.truth))
        shows_images = save or arguments.html or figure.needs_picks
        shows_numbers = arguments.report or arguments.csv or arguments.picks
        lacks_numbers = scene.truth is not None or not result.values  # every pick's final scores, or the criteria
        if shows_images or (shows_numbers and lacks_numbers):
            add(complete_picks(scene.problem, settings, results.copy(), scene.truth))
        if arguments.report:
            reports.save_report(arguments.report, workspace, seconds)
        if arguments.csv:
            reports.save_evaluations(arguments.csv, workspace)
        if arguments.picks:
            save_picks(arguments.picks, all_standings(workspace), settings.metric)
        comparison = figure.comparison(workspace) if arguments.figure or arguments.html else None
        if comparison and arguments.figure:
            figure.save(comparison)
        if arguments.html:
            reports.save_html(arguments.html, workspace, comparison, as_command(scene.recipe, settings))
    finally:
        if save and "result" in results.picks:
            workspace.stack = run.with_images() if run else workspace.stack
            save_workspace(save, workspace)
            if not results.finished or (run and workspace.stack and not workspace.stack.is_complete):
                print(f"Saved what was found so far; 'pnp-explorer resume' goes on from {save}.")
    if run:
        run.journal.discard()


def _deliver_stack(run: "StackFile") -> None:
    print_stack(run, run.save())
    print(f"Wrote {run.out}")


def _deliver(arguments: Namespace, scene: "Scene", results: Results) -> None:
    from engine.files.writing import save_result

    notes = save_result(arguments.out, results.image, scene, arguments.bits)
    pick, summary = results.picks["result"], results.summary
    assert summary is not None
    print(pick.evaluation.parameters.describe())
    print(f"Warning: {summary.warning}" if summary.warning else summary.reason)
    print_noise(scene, [summary.sigma], summary.sigma_estimated)
    print_scores(pick.scores)
    for note in (*scene.notes, *summary.notes, *notes):
        print(f"Note: {note}")
    print(f"Wrote {arguments.out}")
