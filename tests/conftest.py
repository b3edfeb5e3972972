import os
from pathlib import Path

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["PNP_EXPLORER_FLOAT32"] = "1"  # so that tolerances hold on any processor; bfloat16 has its own tests
if "PYTEST_XDIST_WORKER" in os.environ:  # each process has a core
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party data beside the checkout, which may not be committed."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder
