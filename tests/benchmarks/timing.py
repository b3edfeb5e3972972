"""Clocks, and the unit in which the time targets are stated."""

import statistics
import time

import torch

from engine.denoisers.loading import load_denoiser
from tests.plain import plain_network


def timed(work):
    """What `work()` returns, and the seconds that it took, a GPU's share included."""
    wait = torch.cuda.synchronize if torch.cuda.is_available() else lambda: None
    wait()
    started = time.perf_counter()
    result = work()
    wait()
    return result, time.perf_counter() - started


def median_seconds(work, repeats=7):
    work()
    return statistics.median(timed(work)[1] for _ in range(repeats))


def bare_pass():
    """The seconds of the compact network on one 256x256 image: CPU, float32, channels-last, warm."""
    network = load_denoiser("compact", False, torch.device("cpu"), torch.float32).network
    image, sigma = torch.rand(1, 1, 256, 256), torch.tensor([0.1])
    return median_seconds(lambda: plain_network(network, image, sigma))
