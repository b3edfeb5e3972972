"""Which processor runs the numerics."""

import torch

from engine.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    """CUDA, else MPS, else the CPU, unless `name` says which."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, present in available.items() if present)
    if not available.get(name):
        raise InputError(f"the device '{name}' is not available here; choose 'cpu', or install a torch built for it")
    return torch.device(name)


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else "CPU"
