"""One iteration beside a plain one-candidate loop with torch's forward mode; on a GPU, whole searches too.

    python -m tests.benchmarks.iteration

The DRUNet-sized network has random weights, which cost the same. Its searches follow the compact network's criteria,
since random weights would lead them astray: every call runs both, and the compact one's time is left in.
"""

from unittest.mock import patch

import numpy as np
import torch
from skimage import data
from skimage.transform import resize

from engine.denoisers.denoiser import Denoiser
from engine.denoisers.loading import load_denoiser
from engine.denoisers.network import Network
from engine.methods.pnp.evaluator import Evaluator
from engine.methods.pnp.parameters import PnpParameters
from engine.models import model_of
from engine.models.blur.kernels import build_kernel
from engine.models.blur.model import blurred
from engine.models.cartesian.masks import build_mask
from engine.models.cartesian.model import sampled
from engine.operators.devices import choose_device, describe_device
from engine.problem import MriProblem
from engine.records import Results
from engine.settings import Settings
from engine.tuning import tune
from tests.benchmarks.timing import median_seconds, timed
from tests.plain import plain_pnp

DEVICE, ITERATIONS = choose_device(), 5


class StandIn(Denoiser):
    """As costly as DRUNet, and as good as the compact network."""

    compact = load_denoiser("compact", False, DEVICE)

    def __call__(self, z, tau):
        costly = super().__call__(z, tau)  # which comes back here with a complex image's two parts
        return costly if z.is_complex() else self.compact(z, tau)


def compare(name, problem, make_network):
    evaluator = Evaluator(model_of(problem), Denoiser(make_network(), DEVICE), 0.03, 0)
    candidates = [PnpParameters(ITERATIONS, 0.01 * (1 + each), 1.3, 2e-4) for each in range(evaluator.batch)]
    network, term = Denoiser(make_network(), DEVICE, torch.float32).network, evaluator.term
    spectrum = (
        term.observed[0]
        if isinstance(problem, MriProblem)
        else torch.fft.fft2(torch.tensor(problem.kernel, dtype=torch.float32, device=DEVICE), problem.shape)
    )

    def ours():
        evaluator.known.clear()
        list(evaluator.run(candidates, "search"))

    def restore(start):
        return plain_pnp(network, spectrum, start, spectrum.conj() * torch.fft.fft2(start), candidates[0])

    def plain():
        start, probe = term.start(evaluator.data)[:, 0]
        torch.func.jvp(restore, (start,), (probe,))

    fast, slow = median_seconds(ours, 3) / ITERATIONS / len(candidates), median_seconds(plain, 3) / ITERATIONS
    print(
        f"{name:20} {1e3 * fast:8.2f} ms an iteration, plain loop {1e3 * slow:8.2f} ms: {slow / fast:.2f}x", flush=True
    )


def search(name, problem, settings, repeats=2):
    results, seconds = [timed(lambda: Results().run(tune(problem, settings))) for _ in range(repeats)][-1]
    print(f"{name:36} {seconds:6.2f} s, {results.passes} passes", flush=True)


def main():
    image = resize(data.camera(), (256, 256)).astype(np.float32)
    problems = {
        "blur": blurred(image, build_kernel("shake:19,5"), "periodic", 0.03)[0],
        "MRI": sampled(image, build_mask("radial:0.3", image.shape), 0.03)[0],
    }
    networks = {"compact": lambda: Network((32, 64, 128), 2)}
    if DEVICE.type == "cuda":
        networks["DRUNet-sized"] = lambda: Network((64, 128, 256, 512), 4, compact=False)
    print(describe_device(DEVICE))
    for size, make_network in networks.items():
        for kind, problem in problems.items():
            compare(f"{size} {kind}", problem, make_network)
    if DEVICE.type == "cuda":
        paper = Settings(search="paper", criterion="gcv")
        for kind, problem in problems.items():
            search(f"compact {kind}, automatic", problem, Settings())
            search(f"compact {kind}, the paper's grid", problem, paper)
        with patch("engine.methods.pnp.method.load_denoiser", return_value=StandIn(networks["DRUNet-sized"](), DEVICE)):
            for kind, problem in problems.items():
                search(f"DRUNet-sized {kind}, automatic", problem, Settings())
            search("DRUNet-sized MRI, the paper's grid", problems["MRI"], paper, repeats=1)


if __name__ == "__main__":
    main()
