"""Weights from the bundle, from Hugging Face or from the user's file."""

import re
from collections.abc import Mapping
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from engine.denoisers.denoiser import Denoiser
from engine.denoisers.download import drunet_file
from engine.denoisers.network import Network
from engine.errors import InputError
from engine.operators.devices import network_precision


def load_denoiser(name: str, colour: bool, device: torch.device, dtype: torch.dtype | None = None) -> Denoiser:
    """`name` is "compact", "drunet" or a file. A grey network serves a colour image channel by channel."""
    if name == "compact":
        path = Path(str(files("assets") / "weights" / ("colour.safetensors" if colour else "compact.safetensors")))
    else:
        path = drunet_file(colour) if name == "drunet" else Path(name)
    if not path.is_file():
        raise InputError(f"{path}: no such file of weights; the denoiser is 'compact', 'drunet' or a file")
    denoiser = _cached_denoiser(path, path.stat().st_mtime_ns, device, dtype or network_precision(device))
    if denoiser.network.channels == 3 and not colour:
        raise InputError(f"{path}: these weights are for colour images, and this problem is grey")
    return denoiser


@lru_cache(maxsize=3)
def _cached_denoiser(path: Path, modified: int, device: torch.device, dtype: torch.dtype) -> Denoiser:
    return Denoiser(read_network(path), device, dtype)


def read_network(path: Path) -> Network:
    try:
        # weights_only reads tensors and refuses every other pickled object, so the file cannot run code.
        is_safetensors = path.suffix.lower() == ".safetensors"
        weights = load_file(path) if is_safetensors else torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # each reader has exceptions of its own for damaged files
        raise InputError(f"{path}: damaged, or not a .safetensors or .pth file of plain weights") from error
    try:
        network = _network_for(_from_drunet(weights) if "m_head.weight" in weights else weights)
    except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path}: these are not the weights of DRUNet or of a compact denoiser") from error
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise InputError(f"{path}: the weights hold values that are not finite")
    return network


def _network_for(weights: Mapping[str, Tensor]) -> Network:
    downs = [weights[f"downs.{level}.weight"] for level in range(sum(key.startswith("downs.") for key in weights))]
    widths = (len(weights["head.weight"]), *map(len, downs))
    blocks = sum(key.startswith("body.") for key in weights) // 2
    channels, compact = {1: (1, False), 3: (3, False), 4: (1, True), 12: (3, True)}[len(weights["tail.weight"])]
    with torch.device("meta"):  # skips the random initialisation
        network = Network(widths, blocks, channels, compact)
    network.load_state_dict({key: weight.float() for key, weight in weights.items()}, assign=True)
    return network


def _from_drunet(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """DRUNet numbers levels from 1, and keeps each level's resampling in one sequence with its blocks."""

    def rename(key: str) -> str:
        match = re.fullmatch(r"m_([a-z]+)(\d?)(?:\.(\d+))?(?:\.res\.([02]))?\.weight", key)
        if match is None:
            raise KeyError(key)
        part, level, block, layer = match.groups()
        if layer is None:
            return f"{part}s.{int(level) - 1}.weight" if level else f"{part}.weight"
        stage = f"{'encoders' if part == 'down' else 'decoders'}.{int(level) - 1}" if level else part
        return f"{stage}.{int(block) - (part == 'up')}.{'first' if layer == '0' else 'second'}.weight"

    return {rename(key): weight for key, weight in weights.items()}
