"""`pnp-explorer train`."""

import math
from argparse import Namespace
from pathlib import Path

from engine.errors import InputError
from engine.files.batches import Progress
from explorer.command import Commands
from explorer.command.progress import shown


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "train",
        help="train a compact denoiser on a folder of photographs",
        description="Train a denoiser for --denoiser FILE. The defaults are the recipe of the bundled grey one, which "
        "ran on an H100; the colour one has --channels 3 --widths 48 80 128.",
    )
    add = parser.add_argument
    add("photos", type=Path, metavar="FOLDER", help="clean photographs")
    add("--out", type=Path, required=True, metavar="FILE.safetensors", help="the weights")
    add("--widths", type=int, nargs="+", default=[32, 64, 128], metavar="N", help="of each level (default: 32 64 128)")
    add("--blocks", type=int, default=2, metavar="N", help="residual blocks in each level (default: 2)")
    add("--channels", type=int, choices=(1, 3), default=1, help="grey or colour (default: 1)")
    add("--seconds", type=float, default=400, metavar="S", help="how long to train (default: 400)")
    add("--rate", type=float, default=1e-3, metavar="R", help="the highest learning rate (default: 0.001)")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from engine.files.writing import check_output

    if not all(
        0 < each < math.inf for each in (*arguments.widths, arguments.blocks, arguments.seconds, arguments.rate)
    ):
        raise InputError("--widths, --blocks, --seconds and --rate must be positive and finite")
    check_output(arguments.out, (".safetensors",))

    from engine.training.loop import train

    network = tuple(arguments.widths), arguments.blocks, arguments.channels
    fractions = train(arguments.photos, arguments.out, *network, arguments.seconds, arguments.rate)
    for _ in shown(Progress("Training", fraction) for fraction in fractions):
        pass
    print(f"Wrote {arguments.out}")
