"""What the commands say of a result, and how they run a file of several slices."""

from argparse import ArgumentParser
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from engine.records import Results
from engine.settings import LABELS, SCORE_FORMS
from explorer.command.progress import shown

if TYPE_CHECKING:
    from engine.files.stack_file import StackFile
    from engine.scene import Scene


def add_stack_options(parser: ArgumentParser) -> None:
    meaning = "tune every slice of a stack for itself (default: tune a few, and follow each other one's noise)"
    parser.add_argument("--tune-each", action="store_true", help=meaning)


def run_stack(run: "StackFile", first: Results) -> None:
    """`first` takes the run on the scene's own slice, and the cost of all."""
    if run.resumed:
        print(f"Going on after {run.resumed} of {len(run.stack)} slices.")
    passes = 0
    try:
        for step in shown(run.steps(first)):
            passes += step.passes
    except KeyboardInterrupt:
        if run.journal.path.exists():
            print(f"The finished slices are kept in {run.journal.path}; the same command goes on from there.")
        raise
    first.passes = passes or first.passes


def print_stack(run: "StackFile", notes: Iterable[str]) -> None:
    from engine.stacks.slices import describe_place, notes_on_all, overall_scores, warning_on

    slices = list(run.without_images().slices.values())
    tuned = [each for each in slices if each.tuned]
    print(f"{len(slices)} slices restored, {len(tuned)} of them tuned")
    for each in tuned or slices[:1]:
        if each.parameters:
            print(f"{describe_place(each.plane.place)}: {each.parameters.describe()}")
    if warning := warning_on(slices):
        print(f"Warning: {warning}")
    if sigmas := [each.summary.sigma for each in slices if each.summary]:
        print_noise(run.scene, sorted({min(sigmas), max(sigmas)}), run.stack.settings.sigma is None)
    print_scores(overall_scores(slices))
    blank = [describe_place(each.plane.place) for each in slices if each.parameters is None]
    kept = [f"Blank, and kept as they are: {'; '.join(blank)}"] if blank else []
    for note in (*notes_on_all(run.scene, run.stack.sizes), *kept, *notes):
        print(f"Note: {note}")


def print_noise(scene: "Scene", sigmas: list[float], is_estimated: bool) -> None:
    """As --sigma takes it, and as the file counts."""
    from engine.stacks.slices import source_of

    scale = abs(source_of(scene).units.scale)
    working, own = (" to ".join(f"{factor * sigma:.4g}" for sigma in sigmas) for factor in (1, scale))
    in_file = "" if scale == 1 else f", which is {own} in the file's own numbers"
    print(f"Noise σ = {working} ({'estimated' if is_estimated else 'given'}){in_file}")


def print_scores(scores: Mapping[str, float]) -> None:
    if scores:
        psnr, ssim, nmse = (f"{LABELS[name]} {scores[name]:{form}}" for name, form in SCORE_FORMS.items())
        print(f"{psnr} dB, {ssim}, {nmse}")
