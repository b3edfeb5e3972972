"""What learning leaves behind: saved as JSON, and applied to new measurements."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.errors import InputError
from engine.files.reports import write_json
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.models import model_of
from engine.operators.bases import Basis, as_image
from engine.operators.regularisers import stencils
from engine.problem import Problem

FORMAT, VERSION = "pnp-explorer learned parameters", 1
MAX_FILE_BYTES = 500_000_000


class FreeFilter(NamedTuple):
    """Filter factors learned one by one. Unlike lambdas, they hold for one operator and size only."""

    factors: np.ndarray
    profile: np.ndarray  # of that operator

    @classmethod
    def of(cls, basis: Basis, gain: np.ndarray) -> "FreeFilter":
        return cls(basis.c2 * gain, _profile(basis))

    def apply(self, basis: Basis, y: np.ndarray) -> np.ndarray:
        """x = Z (phi beta / c)."""
        profile = _profile(basis)
        same_size = self.factors.shape == basis.c.shape and self.profile.shape == profile.shape
        if not (same_size and np.allclose(self.profile, profile, rtol=1e-4, atol=1e-7 * profile.max())):
            raise InputError("the free filter was learned for another kernel, mask, size or kind of borders")
        return basis.synthesise(basis.analyse(y) * (self.factors / np.where(basis.c2 > 0, basis.c, np.inf)))


@dataclass(frozen=True, eq=False)
class Learned:
    parameters: TikhonovParameters
    origin: str  # one line on what it was learned from
    free: FreeFilter | None = None

    def free_filter(self) -> FreeFilter:
        if self.free is None:
            raise InputError("no free filter was learned: that takes a comparison of the methods")
        return self.free

    def filtered(self, problem: Problem) -> np.ndarray:
        """The image under the free filter. `parameters` are applied like any others, by `tuning.restore`."""
        if not (model := model_of(problem)).is_diagonal:
            raise InputError(
                "a free filter needs periodic borders, reflexive ones with a symmetric kernel, or one coil"
            )
        return model.stored(as_image(self.free_filter().apply(model.basis(["identity"]), model.planes())))


def save_learned(path: str | Path, learned: Learned) -> None:
    content = {"format": FORMAT, "version": VERSION, "origin": learned.origin, **vars(learned.parameters)}
    if learned.free is not None:
        content["free"] = {name: array.tolist() for name, array in learned.free._asdict().items()}
    write_json(path, content)


def load_learned(path: str | Path) -> Learned:
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise InputError("it is too large for learned parameters")
        return _parse(json.loads(Path(path).read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: this is not a file of learned parameters, or it is damaged") from error


def _parse(content: dict) -> Learned:
    if content["format"] != FORMAT:
        raise ValueError
    if content["version"] > VERSION:
        raise InputError("it was saved by a newer version of PnP Explorer")
    lambdas, names = tuple(map(float, content["lambdas"])), tuple(map(str, content["regularisers"]))
    if not lambdas or len(lambdas) != len(names) or not all(0 <= lam < math.inf for lam in lambdas):
        raise InputError("it needs one finite lambda, zero or positive, for each regulariser")
    for name in names:
        stencils(name)
    free = None
    if "free" in content:
        free = FreeFilter(*(np.asarray_chkfinite(content["free"][name], float) for name in FreeFilter._fields))
    return Learned(TikhonovParameters(lambdas, names), str(content["origin"]), free)


def _profile(basis: Basis) -> np.ndarray:
    """Enough of |c| to tell one operator from another: its means along each axis."""
    size = np.atleast_2d(np.abs(basis.c))
    return np.concatenate([size.mean(axis=0), size.mean(axis=1)])
