import re

import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from skimage import data

from engine.files.workspace import load_workspace


def test_the_examples_in_the_manual_run(pytestconfig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sharp = data.camera()[60:252:6, 170:362:6].astype(float)
    blurred = np.rint(ndimage.gaussian_filter(sharp, 1.2))
    iio.imwrite("blurred.png", blurred.astype(np.uint8))

    page = (pytestconfig.rootpath / "docs" / "scripting.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})

    assert np.linalg.norm(iio.imread("restored.png") - sharp) < 0.9 * np.linalg.norm(blurred - sharp)
    assert load_workspace("run.pnpx").results["tikhonov"].finished
