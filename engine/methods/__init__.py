"""The methods of restoration. Their parameters load at once; the rest, which needs torch or SciPy, on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

from engine.methods.pnp.parameters import PnpParameters
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.settings import Method, Parameters

if TYPE_CHECKING:
    from engine.methods.protocol import Restorer

PARAMETER_TYPES: dict[Method, type[Parameters]] = {each.method: each for each in (PnpParameters, TikhonovParameters)}


def restorer_for(method: Method) -> type["Restorer"]:
    return import_module(f"{__name__}.{method}.method").RESTORER
