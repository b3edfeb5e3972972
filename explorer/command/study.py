"""`pnp-explorer study`."""

from argparse import Namespace
from dataclasses import replace
from typing import get_args

from engine.files.batches import NOISE, gather
from engine.problem import Borders
from engine.settings import LABELS, METRICS, Criterion
from explorer.command import Commands
from explorer.command.fields import number
from explorer.command.progress import shown
from explorer.command.recipe_options import add_patterns, pattern_from
from explorer.command.setting_options import add_method, method_from


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "study",
        help="compare criteria over images and kernels or masks",
        description="Degrade sharp images by each kernel or mask, tune by each criterion, and chart the mean score. "
        "The same command goes on with a study that was interrupted.",
    )
    add = parser.add_argument
    add("images", nargs="+", metavar="IMAGE|FOLDER", help="sharp images, or sample:NAME")
    add("--out", required=True, metavar="FOLDER", help="for cases.csv, means.csv and chart.png, .svg and .pdf")
    add_patterns(parser, nargs="+", action="extend")
    criteria = (*get_args(Criterion), "oracle")
    meaning = f"of {', '.join(criteria)} (default: sure gcv oracle auto); auto has its own search"
    add("--criteria", nargs="+", choices=criteria, metavar="NAME", help=meaning)
    add("--metric", choices=METRICS, help="of the oracle and the chart (default: ssim, as in the paper)")
    add("--noise", type=number, default=NOISE, metavar="S", help="a fraction of white (default: %(default)s)")
    add("--borders", choices=get_args(Borders), default="periodic", help="default: periodic, as in the paper")
    add_method(parser, searches=("grid", "paper"))
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from engine.study import DEFAULT_CRITERIA, DEFAULT_METRIC, Study, means, run_study

    kind, patterns = pattern_from(arguments)
    study = Study(
        images=tuple(gather(arguments.images)),
        kind=kind,
        operators=tuple(patterns),
        criteria=tuple(dict.fromkeys(arguments.criteria or DEFAULT_CRITERIA)),
        noise=arguments.noise,
        borders=arguments.borders,
        settings=replace(method_from(arguments), search=arguments.search or "grid"),
        metric=arguments.metric or DEFAULT_METRIC,
    )
    table = means([row for step in shown(run_study(study, arguments.out)) for row in step.rows])
    width = max(len(row["operator"]) for row in table)
    for row in table:
        scores = f"SSIM {row['ssim']:.4f}  PSNR {row['psnr']:5.2f} dB"
        print(f"{row['operator']:{width}}  {LABELS[row['criterion']]:16}  {scores}")
    print(f"Wrote the tables and the chart to {arguments.out}")
