"""Brings the manifest of a workspace from any earlier format to today's, one version at a time.

A new field with a default needs no new version. For any other change, raise `VERSION` and add a step.
"""

from collections.abc import Callable
from typing import Any

from engine.errors import InputError

VERSION = 2

Manifest = dict[str, Any]


def migrated(manifest: Manifest) -> Manifest:
    if manifest["version"] > VERSION:
        raise InputError("this workspace was saved by a newer PnP Explorer; update the program to open it")
    for version in range(manifest["version"], VERSION):
        manifest = _STEPS[version](manifest)
    return manifest


def _from_version_1(manifest: Manifest) -> Manifest:
    """Version 2 tags problems and parameters, names the oracle's metric, and keeps with each pin what made it."""
    scene, settings, tuned_with = manifest["scene"], manifest.setdefault("settings", {}), manifest.get("tuned_with", {})
    results, pins = manifest.get("results", {}), manifest.get("pins", {})
    # Version 1 showed the denoiser a blurred image as it was, and combined coils by root-sum-of-squares.
    defaults = (
        {"kind": "blur", "black": 0.0} if "kernel" in scene["problem"] else {"kind": "mri", "completes_coils": True}
    )
    scene["problem"] = defaults | scene["problem"]
    for each in (settings, *tuned_with.values()):
        each["metric"] = "ssim"
        _tag_parameters(each)
    for run in results.values():
        for evaluation in (
            *run.get("evaluations", ()),
            *(pick["evaluation"] for pick in run.get("picks", {}).values()),
        ):
            _tag_parameters(evaluation)
    for label, pick in pins.items():
        # A pin did not say what made it. The workspace's own scene and run are the best that is known.
        method = _tag_parameters(pick["evaluation"])
        made_with = tuned_with.get(method) or settings | {"method": method, "criterion": "auto"}
        summary = results.get(method, {}).get("summary")
        pins[label] = {"pick": pick, "scene": scene, "settings": made_with, "summary": summary}
    return manifest


def _tag_parameters(holder: Manifest) -> str | None:
    if (parameters := holder.get("parameters")) is None:
        return None
    return parameters.setdefault("method", "tikhonov" if "lambdas" in parameters else "pnp")


_STEPS: dict[int, Callable[[Manifest], Manifest]] = {1: _from_version_1}
