"""From a recipe and settings back to the command that spells them: the inverse of `options`."""

import os
import shlex
import subprocess
from dataclasses import replace

from engine.batch import fixed
from engine.parameters import PnpParameters, TikhonovParameters
from engine.recipe import DRAWN, Recipe
from engine.settings import Settings
from explorer.commands.options import GRID_OPTIONS

Options = list[tuple[str, object]]  # True stands for a bare flag; None and False, for an option left out


def as_command(recipe: Recipe, settings: Settings) -> str:
    """The `tune` command that gives the same result. Numbers keep every digit, and defaults are left out."""
    words = ["pnp-explorer", "tune", os.path.join(".", recipe.source) if recipe.source[0] == "-" else recipe.source]
    remark = ""
    for option, value in [
        *_recipe_options(recipe, settings.seed),
        *_setting_options(settings),
        ("--out", "result.npy"),
    ]:
        if value == DRAWN and option in ("--kernel", "--mask"):
            value = f"drawn-{option[2:]}.npy"
            remark = f"  # first save the drawing as {value}"
        if value is True:
            words.append(option)
        elif value is not None and value is not False:
            text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
            words += [f"{option}={text}"] if text.startswith("-") else [option, text]
    return (subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)) + remark


def _recipe_options(recipe: Recipe, seed: int) -> Options:
    options: Options
    if recipe.kind == "mri":
        options = [("--mri", True), ("--mask", recipe.mask), ("--maps", recipe.maps)]
    else:
        borders = recipe.borders != "real" and recipe.borders
        options = [("--kernel", recipe.kernel), ("--turn-kernel", recipe.turn_kernel), ("--borders", borders)]
    if recipe.mode == "simulate":
        options += [
            ("--simulate", True),
            ("--noise", recipe.noise),
            ("--noise-seed", recipe.seed != seed and recipe.seed),
        ]
    options.append(("--truth", recipe.truth))
    return options + [("--choose", f"{key}={value}") for key, value in recipe.choices.items()]


def _setting_options(settings: Settings) -> Options:
    parameters = settings.parameters if settings.search == "manual" else None
    if parameters is not None:
        settings = fixed(settings, parameters)
    elif settings.method == "tikhonov":
        settings = replace(settings, search="auto")
    names = ["method", "criterion", "search", "sigma", "device", "seed", "region", "metric"]
    names += ["algorithm", "denoiser"] if settings.method == "pnp" else []
    options: Options = [
        (f"--{name}", value) for name in names if (value := getattr(settings, name)) != getattr(Settings(), name)
    ]
    options.append(("--hold-lines", settings.hold_lines))
    if settings.method == "tikhonov":
        options += [("--regulariser", name) for name in settings.regularisers]
    elif settings.search == "grid":
        options += [(option, getattr(settings.grid, name)) for name, option in GRID_OPTIONS.items()]
        options.append(("--grid-iterations", settings.grid.iterations))
    if isinstance(parameters, TikhonovParameters):
        options += [("--lambda", lam) for lam in parameters.lambdas]
    elif isinstance(parameters, PnpParameters):
        options += [(f"--{name}", getattr(parameters, name)) for name in ("iterations", "mu0", "alpha")]
        options += [("--lambda", parameters.lam), ("--turning", parameters.turning)]
    return options
