"""The recipe of the bundled denoisers. It runs for a fixed time, so a rerun gives similar weights, not the same."""

import time
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path

import torch
from safetensors.torch import save

from engine.denoisers.network import Network
from engine.errors import InputError
from engine.files.atomic import atomic_write
from engine.files.batches import files_in
from engine.reading.images import read_image
from engine.training.examples import PATCH, Examples

BATCH = 32
LOSS_SCALE = 64.0  # keeps half-precision gradients from vanishing
WARM_UP_STEPS = 2000


def train(
    photos: Path, out: Path, widths: tuple[int, ...], blocks: int, channels: int, seconds: float, rate: float
) -> Iterator[float]:
    """Yield the share of the time used; at the end write the running average of the weights to `out`."""
    if PATCH % 2 ** len(widths):
        raise InputError(f"a network can have at most {PATCH.bit_length() - 1} levels")
    torch.manual_seed(0)
    is_cuda = torch.cuda.is_available()
    device, chunk = torch.device("cuda" if is_cuda else "cpu"), 200 if is_cuda else 1
    examples = Examples((read_image(file).array for file in files_in(photos)), channels, device)
    network = Network(widths, blocks, channels).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    network.tail.weight.data *= 0.1
    average = deepcopy(network).requires_grad_(False)
    current_rate = torch.tensor(1e-6, device=device)
    optimiser = torch.optim.AdamW(
        network.parameters(), current_rate, (0.9, 0.99), weight_decay=0.02, fused=True, capturable=is_cuda
    )
    clean, sigma = examples.draw(BATCH)

    def step() -> None:
        with torch.autocast(device.type, torch.float16, enabled=is_cuda):
            denoised = network(clean + sigma * torch.randn_like(clean), sigma)
        # The logarithm of the relative error makes a dB count the same at every noise level.
        loss = (((denoised - clean) / sigma).square().mean((1, 2, 3)) + 0.02).log().mean()
        optimiser.zero_grad()
        (LOSS_SCALE * loss).backward()
        for weight in network.parameters():
            weight.grad.nan_to_num_(0, 0, 0)
        torch.nn.utils.clip_grad_norm_(network.parameters(), LOSS_SCALE)
        optimiser.step()
        torch._foreach_lerp_(list(average.parameters()), [weight.detach() for weight in network.parameters()], 2e-3)

    run, started, steps = _as_graph(step) if is_cuda else step, time.monotonic(), 0
    while (progress := (time.monotonic() - started) / seconds) < 1:
        steps += chunk
        current_rate.fill_(rate * min(steps / WARM_UP_STEPS, 1, 0.002 + (1 - progress) / 0.7))
        for patches, levels in zip(*(each.split(BATCH) for each in examples.draw(chunk * BATCH)), strict=True):
            clean.copy_(patches)
            sigma.copy_(levels)
            run()
        yield progress
    with atomic_write(out) as scratch:
        scratch.write_bytes(save({name: each.half().contiguous().cpu() for name, each in average.state_dict().items()}))


def _as_graph(step: Callable[[], None]) -> Callable[[], None]:
    """A small network's step is mostly kernel launches, which a CUDA graph replays at once."""
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay
