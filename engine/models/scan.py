"""What the forward models of MRI share, wherever in k-space their samples lie."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from engine.errors import InputError
from engine.judging.decision import CriterionRule
from engine.judging.holdout import HoldOut
from engine.models.protocol import ForwardModel, P
from engine.reading.sources import Simulation, Sources

if TYPE_CHECKING:
    from engine.operators.linear import Operator, Weights

KSPACE_ENDINGS = (".npy", ".npz", ".mat", ".cfl", ".hdr", ".h5", ".hdf5", ".mrd")
KEPT_CENTRE = 0.04  # cycles a pixel: these few samples carry the contrast, and nothing could predict them
UNSAMPLED = CriterionRule(
    "heldout", "Held-out error decided, because GCV and SURE cannot see the part of k-space that was not sampled."
)


class ScanModel(ForwardModel[P]):
    """The measurement's first axis is the coil, and every coil has the same samples."""

    gives_complex = has_lines = True

    def residual_weights(self, operator: "Operator") -> "Weights":
        from engine.operators.linear import Weights

        weights = operator.load_weights(self._for_each_coil(self._sparseness))
        return Weights(lambda residual: weights * residual, weights)

    @cached_property
    @abstractmethod
    def _sparseness(self) -> np.ndarray:
        """For each of one coil's samples, how much of k-space it speaks for."""

    def _hiding(self, hidden: np.ndarray) -> HoldOut:
        return HoldOut.scoring(self._for_each_coil(hidden), self._for_each_coil(hidden * self._sparseness))

    def _for_each_coil(self, plane: np.ndarray) -> np.ndarray:
        return np.broadcast_to(plane, self.problem.measured.shape)


def simulation_of_image(sources: Sources) -> Simulation:
    """A source that is an image can only have a scan simulated of it."""
    if not sources.simulation:
        file = sources.options["source"]
        raise InputError(f"{file}: this is a real-valued image, not k-space; simulate a scan of it instead")
    return sources.simulation
