"""Workspace files: a ZIP archive of one JSON manifest and the NPY arrays that it names. Nothing in it is code."""

import json
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from engine.errors import InputError
from engine.files.atomic import atomic_write
from engine.files.migrations import VERSION, migrated
from engine.judging.standings import oracle_among
from engine.methods import PARAMETER_TYPES
from engine.models import model_named
from engine.problem import Problem
from engine.reading.arrays import naming
from engine.records import Pick, Results, Summary
from engine.scene import Scene
from engine.settings import Method, Parameters, Settings
from engine.stacks.slices import Stack

if TYPE_CHECKING:
    from cattrs import Converter

SUFFIX = ".pnpx"
MANIFEST = "workspace.json"
MAX_MANIFEST_BYTES = 256_000_000
MAX_UNPACKED_BYTES = 32_000_000_000


class Run(NamedTuple):
    """Results, with all that made them: the scene with its kernel or mask, and the settings with their denoiser."""

    scene: Scene
    settings: Settings
    results: Results


@dataclass(frozen=True, eq=False)
class Pin:
    """A pick that outlives its run, and so takes along what made it."""

    pick: Pick
    scene: Scene
    settings: Settings
    summary: Summary | None = None

    @classmethod
    def of(cls, pick: Pick, run: Run) -> "Pin":
        return cls(pick, run.scene, run.settings, run.results.summary)

    @property
    def run(self) -> Run:
        """Its own run, of which it is the result."""
        return Run(self.scene, self.settings, Results(picks={"result": self.pick}, summary=self.summary))


@dataclass(eq=False)
class SliceWork:
    """What was done on a slice that is not the scene's."""

    results: dict[Method, Results] = field(default_factory=dict)
    pins: dict[str, Pin] = field(default_factory=dict)
    tuned_with: dict[Method, Settings] = field(default_factory=dict)


@dataclass(eq=False)
class Workspace:
    scene: Scene
    settings: Settings = field(default_factory=Settings)
    results: dict[Method, Results] = field(default_factory=dict)
    pins: dict[str, Pin] = field(default_factory=dict)  # by label
    tuned_with: dict[Method, Settings] = field(default_factory=dict)  # `settings` may have been edited since
    stack: Stack | None = None  # the other slices of the scene's file, if they are restored too
    elsewhere: dict[str, SliceWork] = field(default_factory=dict)  # by `describe_place`

    @property
    def whole_stack(self) -> Stack | None:
        """The stack, if it is the result."""
        return self.stack if self.stack and self.stack.is_wanted_whole else None

    def run(self, method: Method) -> Run:
        settings = self.tuned_with.get(method) or self.settings.for_method(method)
        return Run(self.scene, settings, self.results.get(method, Results()))

    def latest(self) -> Run:
        """The run of the chosen method, or else of the only method that has a result."""
        for run in map(self.run, (self.settings.method, *self.results)):
            if run.results.summary and "result" in run.results.picks:
                return run
        raise InputError("nothing has been tuned yet")


def is_workspace(path: str | Path) -> bool:
    """By its ending, or else by its content: the command saves one under any name."""
    if Path(path).suffix.lower() == SUFFIX:
        return True
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()
    return False


def save_workspace(path: str | Path, workspace: Workspace) -> None:
    """Replace `path` in one step, so that a crash leaves the old file whole."""
    arrays: dict[str, np.ndarray] = {}
    manifest = {"version": VERSION, **converter_with(arrays).unstructure(workspace)}
    with atomic_write(Path(path)) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        text = json.dumps(manifest, default=np.generic.item)
        archive.writestr(MANIFEST, text, zipfile.ZIP_DEFLATED, compresslevel=1)
        for name, array in arrays.items():
            # Not compressed: noisy floats barely shrink, and saving would take many times as long.
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load_workspace(path: str | Path) -> Workspace:
    with naming(path):
        if not Path(path).is_file():
            raise InputError("no such file")
        try:
            with zipfile.ZipFile(path) as archive:
                return _read(archive)
        except (InputError, PermissionError):
            raise
        except MemoryError as error:
            raise InputError("there is not enough memory to open this workspace, or it is damaged") from error
        except Exception as error:  # zipfile, zlib, json, NumPy and cattrs each fail in several ways of their own
            raise InputError("this is not a workspace, or it is damaged") from error


def load_run(path: str | Path) -> tuple[Workspace, Run]:
    """A workspace that must hold a result, with its latest run."""
    workspace = load_workspace(path)
    with naming(path):
        return workspace, workspace.latest()


def _read(archive: zipfile.ZipFile) -> Workspace:
    unpacked = sum(member.file_size for member in archive.infolist())
    if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES or unpacked > MAX_UNPACKED_BYTES:
        raise InputError("this workspace is damaged, or too large to open")
    manifest = json.loads(archive.read(MANIFEST))
    version, manifest = manifest["version"], migrated(manifest)

    arrays = {}
    for name in set(archive.namelist()) - {MANIFEST}:
        with archive.open(name) as member:
            arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
    workspace = converter_with(arrays).structure(manifest, Workspace)
    if version == 1:
        _rechoose_oracles(workspace)
    return workspace


def _rechoose_oracles(workspace: Workspace) -> None:
    """Version 1 chose them before the picks were restored from all the data."""
    for results in workspace.results.values():
        if (oracle := results.picks.get("oracle")) and oracle.final_scores(results.region):
            results.picks["oracle"] = oracle_among([oracle], results, "ssim")


def converter_with(arrays: dict[str, np.ndarray]) -> "Converter":
    """Between records and JSON, in which a name stands for each array. `arrays` has them by those names."""
    from cattrs.preconf.json import make_converter

    names: dict[int, str] = {}  # by identity: picks and pins often share an image

    def name_of(array: np.ndarray) -> str:
        name = names.setdefault(id(array), f"arrays/{len(names)}.npy")
        arrays[name] = array
        return name

    converter = make_converter(detailed_validation=False)  # so that an InputError comes through as it is
    converter.register_unstructure_hook(np.ndarray, name_of)
    converter.register_structure_hook(np.ndarray, lambda name, _: arrays[name])
    _tag(converter, Problem, "kind", lambda kind: model_named(kind).problem_type)
    _tag(converter, Parameters, "method", PARAMETER_TYPES.__getitem__)
    return converter


def _tag(converter: "Converter", base: type, tag: str, type_of: Callable[[Any], type]) -> None:
    """A record that is declared as a `base` is saved with the attribute `tag`, which tells its own type."""

    def is_base(declared: object) -> bool:
        return declared is base

    converter.register_unstructure_hook_func(
        is_base, lambda record: {tag: getattr(record, tag), **converter.unstructure(record)}
    )
    converter.register_structure_hook_func(is_base, lambda saved, _: converter.structure(saved, type_of(saved[tag])))
