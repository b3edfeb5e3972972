"""Restores every slice of a file: a few are tuned, and each other takes the parameters of the one most like it."""

import math
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from engine.errors import BlankError, InputError
from engine.methods.setup import Setup
from engine.methods.steps import relayed
from engine.models import model_of
from engine.reading.entries import OpenFiles
from engine.records import Job, Results
from engine.scene import Scene, load_scene
from engine.settings import Level, Parameters, Settings
from engine.stacks.slices import Place, Plane, Slice, Stack, at_place, describe_place, is_blank, place_of, source_of
from engine.tuning import restore, tune

SPREAD = (1 / 6, 5 / 6)  # how far along the stack slices are tuned, besides the one that was opened
SLICES_TO_A_LEADER = 8  # a shorter stack has fewer of those
UNLIKE = 2.5  # the factor in signal to noise from which a slice is tuned for itself
SLICES_TO_A_SEARCH, SEARCHES = 6, (3, 8)  # how many may be tuned in all, and that number's bounds
FOLLOWERS = {"truth": "truth", "maps": "set of coil maps"}  # files that must have a part for each slice
FOLLOWED = "The parameters were tuned on a like slice, and follow the noise of this one."
_BLANK = "It is blank, and is kept as it is"


@dataclass(frozen=True, eq=False)
class StackUpdate:
    activity: str
    fraction: float  # of the slices
    done: Slice | None = None
    passes: int = 0


Fixed = Mapping[int, Parameters | None]  # by the slice's number
Example = tuple[Level, Parameters]
Steps = Generator[StackUpdate, None, Slice]


def check_stack(scene: Scene, stack: Stack) -> None:
    """Refuse one slice's truth or maps for all the slices. They may well serve for every repetition."""
    size = stack.sizes.get("slice") or stack.sizes.get("page")
    for role, label in FOLLOWERS.items():
        if size and role in scene.inputs and all(len(each.options) != size for each in scene.inputs[role].places):
            file = getattr(scene.recipe, role)
            raise InputError(f"{file}: it does not hold a {label} for each of the {size} slices; choose one slice")


def slice_from(scene: Scene, settings: Settings, results: Results) -> Slice:
    """A finished run on one slice."""
    return Slice.of(scene, results, _level(scene, settings))


def restore_stack(
    scene: Scene, stack: Stack, known: Iterable[Slice] = (), fixed: Fixed | None = None
) -> Iterator[StackUpdate]:
    """Yield each slice that is not `known`, and keep none."""
    check_stack(scene, stack)
    done, examples = set(), []
    for each in known:
        done.add(stack.number_of(each.plane.place))
        examples += _examples(each)
    places, leaders = stack.places(), _leaders(scene, stack)
    with OpenFiles() as files:
        for number in dict.fromkeys([*leaders, *range(len(stack))]):
            if number in done:
                continue
            place = place_of(scene) | places[number]
            steps = _restored(
                scene, place, files, stack, [] if number in leaders else examples, (fixed or {}).get(number)
            )
            label = f"{describe_place(places[number]).capitalize()} ({len(done) + 1} of {len(stack)})"
            try:
                result = yield from _as_part(steps, label, len(done), len(stack))
            except InputError as error:
                raise error.about(describe_place(place)) from error
            done.add(number)
            examples += _examples(result)
            yield StackUpdate(label, len(done) / len(stack), result)


def _examples(done: Slice) -> list[Example]:
    """A search that did not work is no example to follow."""
    return [(done.level, done.parameters)] if done.tuned and done.level and done.parameters and not done.warning else []


def _leaders(scene: Scene, stack: Stack) -> list[int]:
    spread = SPREAD[: max(len(stack) // SLICES_TO_A_LEADER - 1, 0)]
    return [stack.number_of(place_of(scene)), *(int(share * len(stack)) for share in spread)]


def _restored(
    first: Scene, place: Place, files: OpenFiles, stack: Stack, examples: list[Example], fixed: Parameters | None
) -> Steps:
    try:
        scene = load_scene(at_place(first.recipe, place), first, open_files=files)
    except BlankError as blank:
        dtype = np.complex64 if first.recipe.model.gives_complex else np.float32
        image = np.full(first.problem.image_shape, blank.value, dtype)
        return Slice(replace(Plane.of(image, first), place=place, affine=None), notes=(_BLANK,))
    if scene.problem.image_shape != first.problem.image_shape:
        raise InputError("its image differs in size from the other slices'; restore it by itself")
    if is_blank(scene):
        image = np.full(scene.problem.image_shape, source_of(scene).array.flat[0])
        return Slice(Plane.of(image, scene), notes=(_BLANK,))

    settings, level = stack.settings, _level(scene, stack.settings)
    may_borrow = not stack.tunes_each and settings.search != "manual"
    parameters = fixed or (_borrowed(level, examples, len(stack)) if may_borrow else None)
    if parameters is None:
        results = yield from _run(tune(scene.problem, settings, scene.truth, every_criterion=False))
    else:
        results = yield from _run(restore(scene.problem, replace(settings, sigma=level.sigma), parameters, scene.truth))
        assert results.summary is not None
        results.summary = replace(results.summary, reason=FOLLOWED, sigma_estimated=settings.sigma is None)
    done = Slice.of(scene, results, level)
    return replace(
        done, notes=tuple(note for note in scene.notes if note not in first.notes and "read with" not in note)
    )


def _borrowed(level: Level, examples: list[Example], count: int) -> Parameters | None:
    """Those of the example nearest in signal to noise, moved to this level. None if it is better tuned."""

    def distance(example: Example) -> float:
        return abs(math.log(level.signal_to_noise / example[0].signal_to_noise))

    if not examples:
        return None
    tuned_at, parameters = nearest = min(examples, key=distance)
    if distance(nearest) > math.log(UNLIKE) and len(examples) < np.clip(count // SLICES_TO_A_SEARCH, *SEARCHES):
        return None
    return parameters.moved(tuned_at, level)


def _level(scene: Scene, settings: Settings) -> Level:
    setup = Setup(model_of(scene.problem).examined(), settings, None)
    return Level(setup.sigma, float(np.std(setup.part.first_image())))


def _run(job: Job) -> Generator[StackUpdate, None, Results]:
    results = Results()
    for update in job:
        results.absorb(update)
        yield StackUpdate(update.activity, update.fraction, passes=update.passes)
    return results


def _as_part(steps: Steps, label: str, before: int, count: int) -> Steps:
    def report(step: StackUpdate) -> StackUpdate:
        return replace(step, activity=f"{label}: {step.activity}", fraction=(before + step.fraction) / count)

    return relayed(steps, report)
