"""PnP's grid and its fixed parameters, as options."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace

from engine.errors import InputError
from engine.methods.pnp.parameters import PnpParameters
from engine.settings import METHODS, Grid, Parameters, Settings, Span
from explorer.command.fields import Spelling, flag, number, numbers
from explorer.command.methods.protocol import MethodSyntax

SPANS = {"mu0": "--grid-mu0", "alpha": "--grid-alpha", "lam": "--grid-lambda"}
SCHEDULE = ("iterations", "mu0", "alpha")


class PnpSyntax(MethodSyntax):
    parameter_options = (*SCHEDULE, "turning")
    has_preset = True

    def add_settings(self, parser: ArgumentParser) -> None:
        add = parser.add_argument_group("ranges of --search grid, on a logarithmic scale").add_argument
        for name, option in SPANS.items():
            default = "default: {:g},{:g},{}".format(*getattr(Grid(), name))
            add(option, dest=f"grid_{name}", type=numbers(Span), metavar="LOW,HIGH,POINTS", help=default)
        add("--grid-iterations", type=int, metavar="K", help=f"the largest K (default: {Grid().iterations})")

    def add_parameters(self, add: Callable[..., object]) -> None:
        add("--iterations", type=int, metavar="K", help="PnP's number of iterations")
        add("--mu0", type=number, help="the first iteration's penalty")
        add("--alpha", type=number, help="the factor by which the penalty grows")
        meaning = "show the denoiser another orientation of the image in each iteration"
        add("--turning", action="store_true", default=None, help=meaning)

    def read_settings(self, arguments: Namespace, settings: Settings) -> Settings:
        ranges = {name: getattr(arguments, f"grid_{name}") for name in (*SPANS, "iterations")}
        ranges = {name: value for name, value in ranges.items() if value is not None}
        if ranges and arguments.search not in (None, "grid"):
            raise InputError(f"--search {arguments.search} has no use for the ranges of a grid")
        if ranges:
            settings = replace(settings, search="grid", grid=Grid(**ranges))
        if settings.search not in (method := METHODS[settings.method]).searches:
            raise InputError(f"grids are for PnP; {method.label} minimises its criterion directly")
        return settings

    def read_parameters(self, arguments: Namespace, settings: Settings, typed: set[str]) -> Parameters:
        if not typed.issuperset(SCHEDULE) or len(arguments.lambdas or ()) != 1:
            raise InputError("fixed PnP parameters need --iterations, --mu0, --alpha and --lambda, once each")
        algorithm = "hqs" if settings.algorithm == "auto" else settings.algorithm
        schedule = arguments.iterations, arguments.mu0, arguments.alpha
        return PnpParameters(*schedule, arguments.lambdas[0], algorithm, bool(arguments.turning))

    def spell(self, settings: Settings) -> Spelling:
        options: Spelling = []
        if settings.search == "grid":
            options += [(option, getattr(settings.grid, name)) for name, option in SPANS.items()]
            options.append(("--grid-iterations", settings.grid.iterations))
        if isinstance(parameters := settings.manual_parameters, PnpParameters):
            options += [(flag(name), getattr(parameters, name)) for name in SCHEDULE]
            options += [("--lambda", parameters.lam), ("--turning", parameters.turning)]
        return options
