"""Workspace files: a ZIP archive of one JSON manifest and the NPY arrays that it names. Nothing in it is code."""

import json
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.errors import InputError
from engine.files.atomic import atomic_write
from engine.files.reading import naming
from engine.picks import oracle_among
from engine.records import Pick, Results
from engine.scene import Scene
from engine.settings import Method, Settings

if TYPE_CHECKING:
    from cattrs import Converter

SUFFIX = ".pnpx"
# Raise this only when older programs would misread a file. A new field with a default needs no new version.
VERSION = 1
MANIFEST = "workspace.json"
MAX_MANIFEST_BYTES = 256_000_000
MAX_UNPACKED_BYTES = 32_000_000_000


@dataclass(eq=False)
class Workspace:
    scene: Scene
    settings: Settings = field(default_factory=Settings)
    results: dict[Method, Results] = field(default_factory=dict)
    pins: dict[str, Pick] = field(default_factory=dict)  # by label
    tuned_with: dict[Method, Settings] = field(default_factory=dict)  # `settings` may have been edited since

    def latest(self) -> tuple[Settings, Results]:
        """The run of the chosen method, or else of the only method that has a result."""
        for method in (self.settings.method, *self.results):
            if (results := self.results.get(method)) and results.summary and "result" in results.picks:
                return self.tuned_with.get(method, self.settings), results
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
    arrays: dict[int, tuple[str, np.ndarray]] = {}  # by identity: picks and pins often share an image
    converter = _converter()
    converter.register_unstructure_hook(
        np.ndarray, lambda array: arrays.setdefault(id(array), (f"arrays/{len(arrays)}.npy", array))[0]
    )
    manifest = {"version": VERSION, **converter.unstructure(workspace)}
    with atomic_write(Path(path)) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        text = json.dumps(manifest, default=np.generic.item)
        archive.writestr(MANIFEST, text, zipfile.ZIP_DEFLATED, compresslevel=1)
        for name, array in arrays.values():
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


def load_run(path: str | Path) -> tuple[Workspace, Settings, Results]:
    """A workspace that must hold a result, with its latest run."""
    workspace = load_workspace(path)
    with naming(path):
        return workspace, *workspace.latest()


def _read(archive: zipfile.ZipFile) -> Workspace:
    unpacked = sum(member.file_size for member in archive.infolist())
    if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES or unpacked > MAX_UNPACKED_BYTES:
        raise InputError("this workspace is damaged, or too large to open")
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["version"] > VERSION:
        raise InputError("this workspace was saved by a newer PnP Explorer; update the program to open it")

    arrays = {}
    for name in set(archive.namelist()) - {MANIFEST}:
        with archive.open(name) as member:
            arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
    converter = _converter()
    converter.register_structure_hook(np.ndarray, lambda name, _: arrays[name])
    workspace = converter.structure(manifest, Workspace)
    return workspace if "metric" in manifest.get("settings", {}) else _with_ssim_oracles(workspace)


def _with_ssim_oracles(workspace: Workspace) -> Workspace:
    """A file that names no metric has oracles by SSIM, chosen before the picks were restored from all the data."""
    workspace.settings = replace(workspace.settings, metric="ssim")
    workspace.tuned_with = {method: replace(each, metric="ssim") for method, each in workspace.tuned_with.items()}
    for results in workspace.results.values():
        if (oracle := results.picks.get("oracle")) and oracle.final_scores(results.region):
            results.picks["oracle"] = oracle_among([oracle], results, "ssim")
    return workspace


def _converter() -> "Converter":
    from cattrs.preconf.json import make_converter

    return make_converter()
