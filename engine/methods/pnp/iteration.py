"""PnP-HQS and PnP-ADMM, for a batch of candidates at once and with their derivative.

With mu = mu0 alpha^(k-1), tau = sqrt(lambda / mu) and solve(v) = (A'A + mu I)^-1 (A'y + mu v):

    HQS    z = solve(x)        x = D(z, tau)
    ADMM   z = solve(x - u)    x = D(z + u, tau)    u = (u + z - x) tau_next / tau

Every step but D is linear, so a probe stacked under y comes out stacked under x as the derivative along that probe
(Ekmekci and Cetin 2023, equation 11).
"""

from collections.abc import Callable, Sequence
from copy import copy

import torch
from torch import Tensor

from engine.errors import is_out_of_memory
from engine.methods.pnp.parameters import PnpParameters
from engine.operators.linear import DataTerm


class Iteration:
    """The state of a batch of runs: tensors of (value or tangent, candidate, channel, h, w). Its owner steps it."""

    def __init__(
        self,
        term: DataTerm,
        denoise: Callable[[Tensor, Tensor], Tensor],
        data: Tensor,
        candidates: Sequence[PnpParameters],
        scale: float = 1.0,
        penalty_share: float = 1.0,
    ) -> None:
        """`data` is y, or y and a probe, stacked. y was divided by `scale`, and the candidates' lambdas were not."""
        self.term, self.denoise, self.data, self.penalty_share = term, denoise, data[:, None], penalty_share
        self.is_admm, self.is_turning = candidates[0].algorithm == "admm", candidates[0].turning
        rows = [(each.mu0, each.alpha, each.lam / scale**2) for each in candidates]
        self.mu, self.alpha, self.lam = torch.tensor(rows, dtype=data.real.dtype, device=data.device).T
        self.x = self.z = self.noisy = self.target = term.start(self.data).expand(-1, len(candidates), -1, -1, -1)
        self.u = torch.zeros_like(self.x) if self.is_admm else self.x
        self.count = 0

    def step(self) -> None:
        term = self.term.with_active_bounds(self.data[0], self.x[0]) if self.count else self.term
        penalty = self.penalty_share * self.mu.view(-1, 1, 1, 1)
        target = self.x - self.u if self.is_admm else self.x
        z = term.solve(self.data, target, penalty, term.operator.next_guess(self.z, target, self.target))
        noisy = z + self.u if self.is_admm else z
        x = self._denoised(noisy, (self.lam / self.mu).sqrt())
        u = (noisy - x) * self.alpha.rsqrt().view(-1, 1, 1, 1) if self.is_admm else x
        self.x, self.z, self.u, self.noisy, self.mu = x, z, u, noisy, (self.mu * self.alpha).clamp(1e-30, 1e30)
        self.target, self.count = target, self.count + 1

    def stepped_or_none(self) -> "Iteration | None":
        """The state one iteration on, or None if the device's memory does not allow it. This one stays as it is."""
        following = copy(self)
        try:
            following.step()
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            return None
        return following

    def _denoised(self, noisy: Tensor, tau: Tensor) -> Tensor:
        """A network errs differently in each orientation, so turning the image keeps its errors from adding up."""
        if not self.is_turning:
            return self.denoise(noisy, tau)
        flips = ((), (-2, -1), (-1,), (-2,))[self.count % 4]
        if (self.count + self.count // 4) % 2:
            return self.denoise(noisy.flip(flips).mT, tau).mT.flip(flips)
        return self.denoise(noisy.flip(flips), tau).flip(flips)

    def only(self, kept: Sequence[int]) -> "Iteration":
        """The same state for some of the candidates."""
        part, index = copy(self), torch.tensor(kept, device=self.x.device)
        part.mu, part.alpha, part.lam = self.mu[index], self.alpha[index], self.lam[index]
        part.x, part.z, part.u = self.x[:, index], self.z[:, index], self.u[:, index]
        part.target = self.target[:, index]
        return part
