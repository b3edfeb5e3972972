"""Images as tensors of (..., channels, H, W), where any leading axes are a batch."""

import numpy as np
import torch
from torch import Tensor

IMAGE_AXES = (-3, -2, -1)


def dot(a: Tensor, b: Tensor) -> Tensor:
    """Re <a, b> for each image of a batch."""
    if a.is_complex():
        return (torch.view_as_real(a) * torch.view_as_real(b)).sum((-4, -3, -2, -1))
    return (a * b).sum(IMAGE_AXES)


def to_array(image: Tensor) -> np.ndarray:
    """A copy of one (channels, H, W) image as (H, W) or (H, W, 3)."""
    return image.movedim(0, -1).squeeze(-1).cpu().numpy().copy()


def to_tensor(image: np.ndarray, device: torch.device | str, dtype: torch.dtype | None = None) -> Tensor:
    """The inverse of `to_array`."""
    return torch.from_numpy(np.moveaxis(np.atleast_3d(image), -1, 0).copy()).to(dtype=dtype).to(device)
