"""Which processor runs the numerics."""

import os
import platform
from functools import cache

import torch

from engine.errors import InputError

KEEP_FLOAT32 = "PNP_EXPLORER_FLOAT32"  # a variable of the environment
ROUNDING_CPU = "CPU, bfloat16"


def choose_device(name: str = "auto") -> torch.device:
    """CUDA, else MPS where it can do the work, else the CPU, unless `name` says which."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, present in available.items() if present and (kind != "mps" or does_the_work(kind)))
    if not available.get(name):
        raise InputError(f"the device '{name}' is not available here; choose 'cpu', or install a torch built for it")
    if name == "mps" and not does_the_work(name):
        raise InputError("the Apple GPU lacks FFTs or complex norms here; choose 'cpu', or update macOS and torch")
    return torch.device(name)


@cache
def does_the_work(device: str) -> bool:
    """By trial, against the CPU: MPS has no FFT before macOS 14, and no complex norms in older torch."""

    def trial(x: torch.Tensor) -> torch.Tensor:
        spectrum = torch.fft.fft2(torch.complex(x, x.flip(0)))
        product = torch.fft.ifft2(spectrum * spectrum.conj()).abs().sum()
        return torch.stack([torch.linalg.vector_norm(spectrum), product, torch.fft.irfft2(torch.fft.rfft2(x)).sum()])

    sample = torch.linspace(0, 1, 60).reshape(6, 10)
    try:
        return torch.allclose(trial(sample.to(device)).cpu(), trial(sample), rtol=1e-3)
    except (RuntimeError, TypeError):
        return False


def network_precision(device: torch.device) -> torch.dtype:
    """The narrowest numbers that this device multiplies in hardware. Emulated bfloat16 is ten times slower."""
    if device.type != "cpu":
        return torch.float16 if device.type == "cuda" else torch.float32
    if os.environ.get(KEEP_FLOAT32) or not torch.backends.mkldnn.is_available():
        return torch.float32
    # On x86 oneDNN also says yes where it only emulates. Every processor with AMX has this flag too.
    is_native = platform.machine().lower() in ("aarch64", "arm64") or torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native and torch.ops.mkldnn._is_mkldnn_bf16_supported() else torch.float32


def describe_device(device: torch.device, precision: torch.dtype = torch.float32) -> str:
    if precision == torch.bfloat16:
        return ROUNDING_CPU
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else "CPU"
