"""The options that are one method's own, and that are more than a plain field of `Settings`."""

from engine.settings import Method
from explorer.command.methods.pnp import PnpSyntax
from explorer.command.methods.protocol import MethodSyntax
from explorer.command.methods.tikhonov import TikhonovSyntax

SYNTAX: dict[Method, MethodSyntax] = {"pnp": PnpSyntax(), "tikhonov": TikhonovSyntax()}
