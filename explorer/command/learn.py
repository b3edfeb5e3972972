"""Tikhonov's own commands: `learn`, `apply-filter`, `learn-studies`, and `solve` for explicit matrices."""

import math
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.models import model_named
from engine.scene import Mode, Recipe
from engine.settings import LABELS, METHODS
from explorer.command import Commands
from explorer.command.fields import add_field, given
from explorer.command.progress import shown
from explorer.command.recipe_options import add_patterns, add_recipe, pattern_from, recipe_from
from explorer.command.setting_options import CRITERION_ALIASES, criterion_named

if TYPE_CHECKING:
    import numpy as np

PLAN_OPTIONS = ("relative", "rotations", "size", "columns", "validation", "seed")
REGULARISER_HELP = "identity, gradient (default), dxx, dyy, laplacian, or a file; repeat for several"


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "learn",
        help="learn Tikhonov's lambdas from examples",
        description="Learn the lambdas that restore sharp examples best. 'tune --learned FILE' applies them.",
    )
    add = parser.add_argument
    add("images", nargs="+", metavar="IMAGE|FOLDER", help="sharp images, or sample:NAME")
    add("--out", required=True, metavar="FILE.json", help="the learned parameters")
    add_patterns(parser)
    add("--turn-kernel", action="store_true", help="turn the kernel by 180 degrees")
    add_field(add, Recipe, "borders")
    add("--pairs", metavar="FOLDER", help="the measurement of each image, under the same name; none is simulated")
    add("--regulariser", action="append", metavar="NAME|FILE", help=REGULARISER_HELP)
    add("--loss", default="2", metavar="P|huber[:WIDTH]", help="a p-norm or the Huber loss (default: 2)")
    meaning = "the range of the simulated noise, as fractions of white (default: 0.01,0.05)"
    add("--noise", default="0.01,0.05", metavar="LOW,HIGH", help=meaning)
    add("--relative", action="store_true", help="--noise is |noise|^2 / |A x|^2 instead, as in the talk")
    add("--columns", action="store_true", help="learn from the images' columns, as 1-D signals, by SVD and GSVD")
    add("--validation", type=float, default=0.25, metavar="SHARE", help="of the files, kept out (default: 0.25)")
    add("--compare", action="store_true", help="also the free filter, GCV, and each example's own best lambdas")
    parser.set_defaults(run=run_learn)

    studies = commands.add_parser(
        "learn-studies",
        help="rerun the two studies of Chung and Espanol's talk",
        description="Learn in 1-D by SVD and GSVD, then in 2-D with four regularisers under three losses.",
    )
    add = studies.add_argument
    add("images", nargs="+", metavar="IMAGE|FOLDER", help="sharp images")
    add("--other", nargs="+", metavar="IMAGE|FOLDER", help="images of another kind (default: the bundled photographs)")
    add("--kernel", default="gaussian:2", metavar="FILE|SPEC", help="the blur (default: gaussian:2)")
    studies.set_defaults(run=run_studies)
    for each, rotations in ((parser, 1), (studies, 10)):
        add = each.add_argument
        add("--rotations", type=int, default=rotations, metavar="N", help="turns of each image (default: %(default)s)")
        add("--size", type=int, default=256, metavar="N", help="larger images are cut to their centre (default: 256)")
        add("--seed", type=int, default=0, metavar="N", help="of the noise and the split (default: 0)")

    parser = commands.add_parser(
        "apply-filter",
        help="restore a measurement with a learned free filter",
        description="Apply the free filter that 'learn --compare' saved. It holds for one operator and size.",
    )
    parser.add_argument("learned", metavar="LEARNED.json")
    parser.add_argument("input", metavar="INPUT", help="a blurred image, or k-space")
    parser.add_argument("--out", required=True, metavar="FILE", help="the result")
    add_recipe(parser)
    parser.set_defaults(run=run_filter)

    parser = commands.add_parser(
        "solve",
        help="Tikhonov with your own matrices A and L, or 1-D deconvolution",
        description="Minimise |A x - y|^2 + sum lambda^2 |L x|^2 by SVD or GSVD. Files are CSV, text, NPY or MAT.",
    )
    add = parser.add_argument
    add("data", metavar="Y", help="the data, as one row or one column")
    add("--out", required=True, metavar="FILE", help="the solution, as a column: .npy, .mat, .csv or .txt")
    kind = parser.add_mutually_exclusive_group(required=True)
    kind.add_argument("--matrix", metavar="A", help="of any shape")
    kind.add_argument("--kernel", metavar="FILE|SPEC", help="a 1-D kernel, or a 2-D one whose rows are summed")
    add("--regulariser", action="append", metavar="NAME|L", help=REGULARISER_HELP)
    add("--sigma", type=float, metavar="S", help="the noise deviation (default: estimated)")
    add_way = parser.add_mutually_exclusive_group().add_argument
    criteria = (*METHODS["tikhonov"].criteria, *CRITERION_ALIASES)
    add_way("--criterion", type=criterion_named, choices=criteria, default="auto", help="default: auto")
    add_way("--lambda", dest="lambdas", type=float, action="append", help="one for each L; 0 is the naive inverse")
    add_way("--learned", metavar="FILE", help="the lambda saved by 'learn --columns'")
    add_way("--filter", metavar="FILE", help="the free filter saved by 'learn --columns --compare'")
    parser.set_defaults(run=run_solve)


def run_learn(arguments: Namespace) -> None:
    from engine.files.batches import gather
    from engine.files.outputs import check_outputs
    from engine.methods.tikhonov.parameters import regulariser
    from engine.scene import load_scene
    from engine.tikhonov.examples import Plan
    from engine.tikhonov.learned import save_learned
    from engine.tikhonov.learning import EXTRAS, Report, learn
    from engine.tikhonov.losses import parse_loss

    try:
        levels = [float(word) for word in arguments.noise.split(",", 1)]
    except ValueError:
        raise InputError(f"--noise takes one number or LOW,HIGH, not {arguments.noise!r}") from None
    plan = Plan(
        sharp=tuple(gather(arguments.images)),
        measured=tuple(gather([arguments.pairs] if arguments.pairs else [])),
        regularisers=tuple(dict.fromkeys(map(regulariser, arguments.regulariser or ["gradient"]))),
        loss=parse_loss(arguments.loss),
        noise=(levels[0], levels[-1]),
        **{name: getattr(arguments, name) for name in PLAN_OPTIONS},
    )
    kind, _ = pattern_from(arguments)
    # Only the operator is wanted, so a sharp image may stand in for a measurement that is an image too.
    mode: Mode = "restore" if model_named(kind).measures_images else "simulate"
    recipe = Recipe(plan.sharp[0], mode, kind, **given(arguments, Recipe, without=PLAN_OPTIONS))
    check_outputs([arguments.out], [*plan.sharp, *plan.measured, *recipe.files, *(arguments.regulariser or ())])
    report = Report().run(shown(learn(plan, load_scene(recipe).problem, EXTRAS if arguments.compare else ())))
    assert report.learned is not None
    save_learned(arguments.out, report.learned)
    _print_table(f"Learned from {report.learned.origin}", [outcome.row() for outcome in report.outcomes.values()])
    if report.curve:
        rows = [
            {"examples": str(n), **{k: f"{e:.3e}" for k, e in errors.items()}} for n, errors in report.curve.items()
        ]
        _print_table("Validation error against the number of training examples", rows)
    print(f"{report.learned.parameters.describe()}\nWrote {arguments.out}")


def run_studies(arguments: Namespace) -> None:
    from engine.files.batches import gather
    from engine.tikhonov import studies
    from engine.tikhonov.examples import PHOTOGRAPHS

    images, others = gather(arguments.images), gather(arguments.other or PHOTOGRAPHS)
    steps = studies.run_studies(
        images, others, _kernel(arguments.kernel), arguments.size, arguments.rotations, arguments.seed
    )
    for table in [step for step in shown(steps) if step.rows]:
        _print_table(table.activity, table.rows)


def run_filter(arguments: Namespace) -> None:
    from engine.files.outputs import check_outputs
    from engine.files.writing import save_result
    from engine.reading.arrays import naming
    from engine.scene import load_scene
    from engine.tikhonov.learned import load_learned

    recipe = recipe_from(arguments, arguments.input)
    check_outputs([arguments.out], [arguments.learned, *recipe.files])
    learned, scene = load_learned(arguments.learned), load_scene(recipe)
    if scene.lacks_kernel:
        raise InputError(f"{recipe.source}: a learned filter needs the --kernel that it was learned for")
    with naming(arguments.learned):
        image = learned.filtered(scene.problem)
    for note in (*scene.notes, *save_result(arguments.out, image, scene)):
        print(f"Note: {note}")
    print(f"Wrote {arguments.out}")


def run_solve(arguments: Namespace) -> None:
    from engine.files.outputs import check_outputs
    from engine.files.writing import check_output, save_array
    from engine.reading.arrays import naming
    from engine.reading.images import read_matrix
    from engine.tikhonov import matrices
    from engine.tikhonov.learned import load_learned

    names, lambdas = arguments.regulariser or ["gradient"], arguments.lambdas
    saved = arguments.learned or arguments.filter
    check_outputs([arguments.out], [arguments.data, arguments.matrix, arguments.kernel, saved, *names])
    check_output(arguments.out, (".npy", ".mat", ".csv", ".txt"))
    if saved:
        learned = load_learned(saved)
        names, lambdas = arguments.regulariser or learned.parameters.regularisers, learned.parameters.lambdas
    if lambdas and (len(lambdas) != len(names) or not all(0 <= lam < math.inf for lam in lambdas)):
        raise InputError("there must be one lambda, zero or positive, for each --regulariser")
    if arguments.sigma is not None and not 0 < arguments.sigma < math.inf:
        raise InputError("--sigma must be positive and finite")
    y = read_matrix(arguments.data).squeeze()
    if y.ndim != 1:
        raise InputError(f"{arguments.data}: the data must be one row or one column")
    a = read_matrix(arguments.matrix) if arguments.matrix else matrices.blur_matrix(_kernel(arguments.kernel), len(y))
    regularisers = [matrices.regulariser_matrix(name, a.shape[1]) for name in names]
    with naming(", ".join([arguments.data, arguments.matrix or arguments.kernel, *names])):
        problem = matrices.Matrices(a, regularisers, y)
        if not lambdas:
            picks, reason, sigma = matrices.choose(problem, arguments.sigma)
            rows = [{"criterion": LABELS[name], "λ": " ".join(f"{lam:.4g}" for lam in picks[name])} for name in picks]
            _print_table(f"Noise σ = {sigma:.4g} ({'given' if arguments.sigma else 'estimated'}). {reason}", rows)
            lambdas = picks[arguments.criterion]
        if arguments.filter:
            x = learned.free_filter().apply(problem.spectrum(lambdas).basis, y)
        else:
            x = problem.solve(lambdas)
    save_array(arguments.out, x[:, None])
    print(f"Wrote {arguments.out}")


def _kernel(text: str) -> "np.ndarray":
    from engine.models.blur.kernel_files import read_kernel
    from engine.models.blur.kernels import build_kernel

    return read_kernel(text).array if Path(text).exists() else build_kernel(text)


def _print_table(title: str, rows: Sequence[Mapping[str, str]]) -> None:
    widths = {key: max(len(key), *(len(row[key]) for row in rows)) for key in rows[0]}
    print(title)
    for row in ({key: key for key in widths}, *rows):
        print("  " + "   ".join(row[key].ljust(width) for key, width in widths.items()).rstrip())
    print()
