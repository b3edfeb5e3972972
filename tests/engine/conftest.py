import numpy as np
import pytest
import torch
from skimage import data
from skimage.transform import resize

from engine.denoisers.loading import load_denoiser


@pytest.fixture(scope="session")
def denoiser():
    return load_denoiser("compact", False, torch.device("cpu"))


@pytest.fixture(scope="session")
def photo():
    """The cameraman at any size."""
    return lambda height, width=None: resize(data.camera(), (height, width or height)).astype(np.float32)
