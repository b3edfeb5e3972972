"""From a recipe and settings back to the command that spells them."""

import os
import shlex
import subprocess

from engine.reading.sources import DRAWN
from engine.scene import Recipe
from engine.settings import Settings
from explorer.command.fields import as_word
from explorer.command.recipe_options import spell_recipe
from explorer.command.setting_options import spell_settings


def as_command(recipe: Recipe, settings: Settings) -> str:
    """The `tune` command that gives the same result. Numbers keep every digit, and defaults are left out."""
    remark = ""
    if (pattern := recipe.model.pattern) and recipe.pattern == DRAWN:
        recipe = recipe.with_file(pattern.role, f"drawn-{pattern.role}.npy")
        remark = f"  # first save the drawing as {recipe.pattern}"
    source = os.path.join(".", recipe.source) if recipe.source.startswith("-") else recipe.source
    words = ["pnp-explorer", "tune", source]
    for option, value in [*spell_recipe(recipe, settings.seed), *spell_settings(settings), ("--out", "result.npy")]:
        if value is True:
            words.append(option)
        elif value is not None and value is not False:
            text = as_word(value)
            words += [f"{option}={text}"] if text.startswith("-") else [option, text]
    return (subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)) + remark
