"""From a file of many slices to a file of many results, by way of a journal."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.files.journal import Journal, states_of
from engine.files.writing import check_result, save_planes
from engine.reading.sources import DRAWN
from engine.records import Results, Update
from engine.scene import Scene
from engine.stacks.restoring import Fixed, StackUpdate, check_stack, restore_stack, slice_from
from engine.stacks.slices import Plane, Slice, Stack, is_blank
from engine.tuning import tune

_FIRST = "first"


class StackFile:
    """One run. Whatever an interrupted run to the same output had finished is taken over."""

    def __init__(
        self, scene: Scene, stack: Stack, out: str | Path, bits: int | None = None, fixed: Fixed | None = None
    ) -> None:
        """`fixed` has every slice's parameters, so that none is tuned."""
        check_result(out, scene, stack.sizes, bits)
        check_stack(scene, stack)
        self.scene, self.stack, self.out, self.bits, self.fixed = scene, stack, out, bits, fixed
        states = states_of([*scene.recipe.files, stack.settings.denoiser])
        drawn = [each.array.tobytes() for each in scene.inputs.values() if each.request == DRAWN]
        how = replace(stack.settings, device="auto"), stack.tunes_each, fixed
        self.journal = Journal(out, (scene.recipe, states, drawn, stack.sizes, how))
        for each in stack.slices.values():
            self._keep(each)
        self.resumed = len(self._numbers())

    def steps(self, first: Results) -> Iterator[StackUpdate]:
        """`first` takes the run on the scene's own slice, which goes on from whatever it already holds."""
        if self.fixed is None:
            yield from self._tune_first(first)
        for step in restore_stack(self.scene, self.stack, self.slices(), self.fixed):
            if step.done:
                self._keep(step.done)
            yield step

    def slices(self) -> Iterator[Slice]:
        """Those that are finished, in order, each read from the disk as it is asked for."""
        return (self.journal.get(str(number), Slice) for number in self._numbers())

    def with_images(self) -> Stack:
        """The stack for a workspace."""
        return replace(self.stack, slices=dict(zip(self._numbers(), self.slices(), strict=True)))

    def without_images(self) -> Stack:
        """The stack for a report."""
        light = (replace(each, plane=Plane(np.empty(0), each.plane.place)) for each in self.slices())
        return replace(self.stack, slices=dict(zip(self._numbers(), light, strict=True)))

    def save(self) -> list[str]:
        """Returns notes on whatever the format could not hold."""
        return save_planes(
            self.out, lambda: (each.plane for each in self.slices()), self.scene, self.stack.sizes, self.bits
        )

    def _tune_first(self, first: Results) -> Iterator[StackUpdate]:
        scene, settings = self.scene, self.stack.settings
        if _FIRST in self.journal and not first.finished:
            kept = self.journal.get(_FIRST, Results)
            first.evaluations.clear()
            first.absorb(Update("", 1, tuple(kept.evaluations), kept.picks, kept.summary, finished=True))
        known = first.copy() if first.finished or first.evaluations else None
        for update in tune(scene.problem, settings, scene.truth, known):
            first.absorb(update)
            yield StackUpdate(update.activity, update.fraction / len(self.stack), passes=update.passes)
        if _FIRST not in self.journal:
            self.journal.add(_FIRST, first)
        if not is_blank(scene):
            self._keep(slice_from(scene, settings, first))

    def _keep(self, done: Slice) -> None:
        if (key := str(self.stack.number_of(done.plane.place))) not in self.journal:
            self.journal.add(key, done)

    def _numbers(self) -> list[int]:
        return sorted(int(key) for key in self.journal if key != _FIRST)
