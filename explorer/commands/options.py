"""The options that several commands share, and the `Recipe` and `Settings` that they spell."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import replace
from typing import Any, get_args

from engine.batch import NOISE, fixed
from engine.errors import InputError
from engine.operators.builders import spec_help
from engine.operators.kernels import KERNELS
from engine.operators.masks import MASKS
from engine.parameters import Parameters, PnpParameters, TikhonovParameters
from engine.problem import Borders, Region
from engine.recipe import Recipe
from engine.settings import METRICS, Criterion, Grid, Method, Search, Settings, Span

KERNEL_HELP = f"a file, or one of: {spec_help(KERNELS)}"
MASK_HELP = f"a file, or one of: {spec_help(MASKS)}"
GRID_OPTIONS = {"mu0": "--grid-mu0", "alpha": "--grid-alpha", "lam": "--grid-lambda"}
DEVICES = ("auto", "cpu", "cuda", "mps")


def add_operator(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("what was measured")
    kind = group.add_mutually_exclusive_group(required=True)
    kind.add_argument("--kernel", metavar="FILE|SPEC", help=f"the blur: {KERNEL_HELP}")
    kind.add_argument("--mri", action="store_true", help="the input is k-space")
    add = group.add_argument
    add("--mask", metavar="FILE|SPEC", help=f"the samples to use (default: those that are not zero): {MASK_HELP}")
    add("--maps", metavar="FILE", help="coil maps (default: estimated from the calibration region)")
    add("--turn-kernel", action="store_true", help="turn the kernel by 180 degrees")
    add("--borders", choices=get_args(Borders), default="real", help="what lies past the image's edge (default: real)")
    add("--simulate", action="store_true", help="the input is sharp: degrade it, and score the result against it")
    add("--noise", type=number, metavar="S", help=f"the simulated noise, as a fraction of white (default: {NOISE})")
    add("--noise-seed", type=int, metavar="N", help="the seed of the simulated noise (default: --seed)")

    add = parser.add_argument_group("when a file can be read in several ways").add_argument
    for key, metavar, meaning in (
        ("array", "NAME", "the input's array"),
        ("slice", "N", "the input's slice"),
        ("axes", "READING", "what the input's axes mean"),
    ):
        add(f"--{key}", dest="choices", action="append", type=_choice_of(key), metavar=metavar, help=meaning)
    meaning = "any choice that the command's notes name, such as kernel-array=kernel2; may be repeated"
    add("--choose", dest="choices", action="append", type=_choice, metavar="KEY=VALUE", help=meaning)


def add_method(parser: ArgumentParser, searches: tuple[Search, ...] = get_args(Search)) -> None:
    add = parser.add_argument_group("method").add_argument
    add("--method", choices=get_args(Method), default="pnp", help="default: pnp")
    add("--search", choices=searches, help=f"paper is HQS on the paper's 5x5x5x50 grid (default: {searches[0]})")
    add("--algorithm", choices=("auto", "hqs", "admm"), default="auto", help="PnP's iteration (default: auto)")
    add("--denoiser", default="compact", metavar="compact|drunet|FILE", help="drunet is downloaded (default: compact)")
    add("--device", choices=DEVICES, default="auto", help="default: CUDA, else MPS, else the CPU")
    add("--hold-lines", action="store_true", help="hold out whole lines of k-space, not single samples")
    add("--seed", type=int, default=0, metavar="N", help="of the probe and the held-out data (default: 0)")
    meaning = "Tikhonov's: identity, gradient (default), dxx, dyy, laplacian or a stencil's file; repeat for several"
    add("--regulariser", action="append", metavar="NAME|FILE", help=meaning)

    add = parser.add_argument_group("ranges of --search grid, on a logarithmic scale").add_argument
    span = _numbers(Span, float, float, int)
    for name, option in GRID_OPTIONS.items():
        default = "default: {:g},{:g},{}".format(*getattr(Grid(), name))
        add(option, dest=f"grid_{name}", type=span, metavar="LOW,HIGH,POINTS", help=default)
    add("--grid-iterations", type=int, metavar="K", help=f"the largest K (default: {Grid().iterations})")


def add_choice(parser: ArgumentParser, region: bool = True) -> None:
    """How one set of parameters is arrived at: by a criterion, or by hand."""
    add = parser.add_argument_group("choosing the parameters").add_argument
    add("--criterion", choices=(*get_args(Criterion), "upre"), default="auto", help="default: auto")
    meaning = "with a truth: what the oracle maximises, and the gap to it is measured in (default: %(default)s)"
    add("--metric", choices=METRICS, default=Settings().metric, help=meaning)
    add("--sigma", type=number, metavar="S", help="the noise deviation in the data's units (default: estimated)")
    parser.set_defaults(region=None)
    if region:
        meaning = "where a large image is tuned (default: its most informative part)"
        add("--region", type=_numbers(Region, int, int, int, int), metavar="TOP,LEFT,HEIGHT,WIDTH", help=meaning)

    note = "PnP takes the first four, in the data's units; --search manual alone is DPIR's schedule."
    add = parser.add_argument_group("fixed parameters, instead of a search", note).add_argument
    add("--iterations", type=int, metavar="K", help="the number of iterations")
    add("--mu0", type=number, help="the first iteration's penalty")
    add("--alpha", type=number, help="the factor by which the penalty grows")
    meaning = "the prior's weight; for Tikhonov, one for each --regulariser"
    add("--lambda", dest="lambdas", type=number, action="append", metavar="LAMBDA", help=meaning)
    add("--turning", action="store_true", help="show the denoiser another orientation of the image in each iteration")
    add("--learned", metavar="FILE", help="Tikhonov parameters saved by 'learn'")
    add("--parameters-from", metavar="WORKSPACE", help="the method and the parameters of a workspace's result")


def recipe_from(arguments: Namespace, source: str) -> Recipe:
    if not arguments.mri and (arguments.mask or arguments.maps):
        raise InputError("--mask and --maps need --mri")
    if not arguments.simulate and (arguments.noise is not None or arguments.noise_seed is not None):
        raise InputError("--noise and --noise-seed need --simulate; --sigma gives the noise of a measurement")
    recipe = Recipe(
        source=source,
        mode="restore",
        kind="mri" if arguments.mri else "blur",
        kernel=arguments.kernel,
        turn_kernel=arguments.turn_kernel,
        borders=arguments.borders,
        mask=arguments.mask,
        maps=arguments.maps,
        choices=dict(arguments.choices or ()),
    )
    if not arguments.simulate:
        return recipe
    noise = NOISE if arguments.noise is None else arguments.noise
    seed = arguments.seed if arguments.noise_seed is None else arguments.noise_seed
    return replace(recipe, mode="simulate", noise=noise, seed=seed)


def method_from(arguments: Namespace) -> Settings:
    """The settings that `add_method`'s options spell."""
    from engine.tikhonov.regularisers import regulariser

    ranges = {name: getattr(arguments, f"grid_{name}") for name in (*GRID_OPTIONS, "iterations")}
    ranges = {name: value for name, value in ranges.items() if value is not None}
    if ranges and arguments.search not in (None, "grid"):
        raise InputError(f"--search {arguments.search} has no use for the ranges of a grid")
    if arguments.method == "tikhonov" and (ranges or arguments.search in ("grid", "paper")):
        raise InputError("grids are for PnP; Tikhonov minimises its criterion directly")
    if arguments.regulariser and arguments.method != "tikhonov":
        raise InputError("--regulariser needs --method tikhonov")
    return Settings(
        method=arguments.method,
        search=arguments.search or ("grid" if ranges else "auto"),
        algorithm=arguments.algorithm,
        denoiser=arguments.denoiser,
        device=arguments.device,
        seed=arguments.seed,
        hold_lines=arguments.hold_lines,
        grid=Grid(**ranges),
        regularisers=tuple(map(regulariser, arguments.regulariser or Settings().regularisers)),
    )


def settings_from(arguments: Namespace) -> Settings:
    """The settings that the options of `add_method` and `add_choice` spell."""
    settings = method_from(arguments)
    if (parameters := _fixed_parameters(arguments, settings)) is not None:
        if arguments.search not in (None, "manual") or settings.search == "grid":
            raise InputError(f"--search {settings.search} would ignore the fixed parameters")
        settings = fixed(settings, parameters)
    criterion: Criterion = "sure" if arguments.criterion == "upre" else arguments.criterion
    return replace(
        settings, criterion=criterion, sigma=arguments.sigma, region=arguments.region, metric=arguments.metric
    )


def setting_files(arguments: Namespace) -> list[str | None]:
    """Whatever may name a file among the options of `add_method` and `add_choice`."""
    return [arguments.denoiser, arguments.learned, arguments.parameters_from, *(arguments.regulariser or ())]


def _fixed_parameters(arguments: Namespace, settings: Settings) -> Parameters | None:
    schedule = (arguments.iterations, arguments.mu0, arguments.alpha)
    lambdas = arguments.lambdas or []
    typed = bool(lambdas) or arguments.turning or schedule != (None, None, None)
    if sum(map(bool, (typed, arguments.learned, arguments.parameters_from))) > 1:
        raise InputError("give the parameters once: as numbers, by --learned or by --parameters-from")
    if arguments.learned:
        from engine.tikhonov.learned import load_learned

        return load_learned(arguments.learned).parameters
    if arguments.parameters_from:
        from engine.files.workspace import load_run

        return load_run(arguments.parameters_from)[2].picks["result"].evaluation.parameters
    if not typed and (settings.method, settings.search) != ("tikhonov", "manual"):
        return None
    if settings.method == "tikhonov":
        if schedule != (None, None, None) or len(lambdas) != len(settings.regularisers):
            raise InputError("Tikhonov takes one --lambda for each --regulariser, and none of PnP's parameters")
        if not all(lam >= 0 for lam in lambdas):
            raise InputError("--lambda must be zero or positive")
        return TikhonovParameters(tuple(lambdas), settings.regularisers)
    if None in schedule or len(lambdas) != 1:
        raise InputError("fixed PnP parameters need --iterations, --mu0, --alpha and --lambda, once each")
    algorithm = "hqs" if settings.algorithm == "auto" else settings.algorithm
    return PnpParameters(*schedule, lambdas[0], algorithm, arguments.turning)


def number(text: str) -> float:
    if abs(value := float(text)) > 1e30:  # the engine works in single precision
        raise ArgumentTypeError(f"{text} is too large")
    return value


def _numbers(record: Callable[..., Any], *kinds: type) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            return record(*(kind(word) for kind, word in zip(kinds, text.split(","), strict=True)))
        except ValueError:
            raise ArgumentTypeError(f"expected {len(kinds)} numbers with commas between, not {text!r}") from None

    return parse


def _choice(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key, value


def _choice_of(key: str) -> Callable[[str], tuple[str, str]]:
    return lambda value: (key, value)
