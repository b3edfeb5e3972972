"""Tikhonov's regularisers and its fixed lambdas, as options."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from engine.errors import InputError
from engine.methods.tikhonov.parameters import TikhonovParameters, regulariser
from engine.settings import METHODS, Parameters, Settings
from explorer.command.fields import Spelling
from explorer.command.methods.protocol import MethodSyntax


class TikhonovSyntax(MethodSyntax):
    def add_settings(self, parser: ArgumentParser) -> None:
        meaning = "identity, gradient (default), dxx, dyy, laplacian or a stencil's file; repeat for several"
        add = parser.add_argument_group("of --method tikhonov").add_argument
        add("--regulariser", action="append", metavar="NAME|FILE", help=meaning)

    def read_settings(self, arguments: Namespace, settings: Settings) -> Settings:
        if not arguments.regulariser:
            return settings
        if "regularisers" not in METHODS[settings.method].options:
            raise InputError("--regulariser needs --method tikhonov")
        return replace(settings, regularisers=tuple(map(regulariser, arguments.regulariser)))

    def read_parameters(self, arguments: Namespace, settings: Settings, typed: set[str]) -> Parameters:
        lambdas = tuple(arguments.lambdas or ())
        if typed or len(lambdas) != len(settings.regularisers):
            raise InputError("Tikhonov takes one --lambda for each --regulariser, and none of PnP's parameters")
        if not all(lam >= 0 for lam in lambdas):
            raise InputError("--lambda must be zero or positive")
        return TikhonovParameters(lambdas, settings.regularisers)

    def spell(self, settings: Settings) -> Spelling:
        options: Spelling = [("--regulariser", name) for name in settings.regularisers]
        if isinstance(parameters := settings.manual_parameters, TikhonovParameters):
            options += [("--lambda", lam) for lam in parameters.lambdas]
        return options
