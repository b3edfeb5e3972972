"""`pnp-explorer folder`."""

import sys
from argparse import Namespace

from engine.errors import InputError
from explorer.command import Commands
from explorer.command.progress import shown
from explorer.command.recipe_options import add_recipe, recipe_from
from explorer.command.setting_options import add_choice, add_method, settings_from
from explorer.command.stacks import add_stack_options


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "folder",
        help="restore every file of a folder",
        description="Tune each file of a folder, or apply fixed parameters to each. A bad file is reported and "
        "skipped, and the exit status is then 1.",
    )
    parser.add_argument("folder", metavar="FOLDER", help="its files are restored; those of its subfolders are not")
    parser.add_argument("--out", required=True, metavar="FOLDER", help="for NAME-restored.* and summary.csv")
    meaning = (
        "of the results: png, tif, npy, mat, cfl, nii, nii.gz, dcm or fits (default: the input's, where it can be)"
    )
    parser.add_argument("--format", metavar="ENDING", help=meaning)
    meaning = "estimate the kernel once, from the first file that shows a blur (default: for each file)"
    parser.add_argument("--one-kernel", action="store_true", help=meaning)
    add_stack_options(parser)
    add_recipe(parser)
    add_method(parser)
    add_choice(parser, without=("region",))
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> int:
    from tqdm import tqdm

    from engine.folder import restore_folder

    recipe, settings = recipe_from(arguments, arguments.folder), settings_from(arguments)
    ending = arguments.format and f".{arguments.format.lstrip('.')}"
    restored = skipped = 0
    sharing = {"tunes_each": arguments.tune_each, "one_kernel": arguments.one_kernel}
    steps = restore_folder(arguments.folder, arguments.out, recipe, settings, ending, **sharing)
    for step in shown(steps):
        for row in step.rows:
            if row["status"] == "restored":
                restored += 1
                tqdm.write(f"{row['file']}: {row['message']}")
                if row["warning"]:
                    tqdm.write(f"Warning: {row['file']}: {row['warning']}")
            else:
                skipped += 1
                tqdm.write(f"skipped {row['file']}: {row['message']}", file=sys.stderr)
    if not restored:
        raise InputError(f"{arguments.folder}: no file could be restored")
    print(f"{restored} restored, {skipped} skipped: see {step.table}")
    return 1 if skipped else 0
