import re

import imageio.v3 as iio
import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from engine.files.workspace import load_workspace


@pytest.mark.parametrize("page", ["docs/scripting.md", "tests/engine/scripting-0.1.0.md"])
def test_the_examples_in_the_manual_run_as_do_those_first_released(pytestconfig, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    sharp = data.camera()[60:252:6, 170:362:6].astype(float)
    blurred = np.rint(ndimage.gaussian_filter(sharp, 1.2))
    iio.imwrite("blurred.png", blurred.astype(np.uint8))

    text = (pytestconfig.rootpath / page).read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})

    assert np.linalg.norm(iio.imread("restored.png") - sharp) < 0.9 * np.linalg.norm(blurred - sharp)
    assert load_workspace("run.pnpx").results["tikhonov"].finished
