"""Takes the pictures of the README and the manual, from real runs on the bundled samples.

python -m tests.benchmarks.screenshots [FOLDER] [--size 1280 800] [--only NAME ...]
"""

import argparse
import io
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QBuffer
from PySide6.QtWidgets import QMessageBox

from explorer.window import app
from tests.explorer.driver import Answer, User, pause, private_application, wait_until

PATIENCE = 3600  # seconds


def open_sample(user, name):
    user.select(user.window.image.source, name)
    if user.dialog(QMessageBox):
        user.answer(Answer.Discard)
    user.settle()


def tune_and_fill(user):
    """Wait until the background has moved on from the plane on show."""
    user.click(user.buttons["tune"])
    wait_until(lambda: not user.runner.main.busy, PATIENCE)
    fractions = []  # each stage of the background work starts again from 0
    user.runner.progressed.connect(note := lambda update: fractions.append(update.fraction))
    wait_until(lambda: fractions != sorted(fractions) or user.runner.idle, PATIENCE)
    user.runner.progressed.disconnect(note)
    user.runner.rest()


def photograph(user):
    open_sample(user, "Shaken")
    user.click(user.buttons["tune"])
    wait_until(lambda: not user.runner.main.busy, PATIENCE)
    user.runner.rest()


def deblurring(user):
    open_sample(user, "Cameraman")
    tune_and_fill(user)


def tikhonov(user):
    open_sample(user, "Cameraman")
    user.click(user.window.method.method.buttons["tikhonov"])
    user.tune()
    user.settle(background=True)


def mri(user):
    user.menu("View", "Dark")
    open_sample(user, "Brain")
    tune_and_fill(user)


PICTURES = {"photograph.jpg": photograph, "deblurring.png": deblurring, "tikhonov.png": tikhonov, "mri.png": mri}


def save(window, path):
    """A third of the size that Qt would write: a JPEG, or a PNG with a palette."""
    buffer = QBuffer()
    window.grab().save(buffer, "PNG")
    image = Image.open(io.BytesIO(buffer.data().data())).convert("RGB")
    if path.suffix == ".jpg":
        image.save(path, quality=88, subsampling=0, optimize=True)
    else:
        image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE).save(path, optimize=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("docs/images"))
    parser.add_argument("--size", nargs=2, type=int, default=(1280, 800))
    parser.add_argument("--only", nargs="+", choices=PICTURES, default=PICTURES)
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    with private_application():
        for name in arguments.only:
            user = User(app.launch())
            user.window.resize(*arguments.size)
            user.menu("View", "Light")
            wait_until(lambda user=user: user.state.scene)
            PICTURES[name](user)
            user.settle()
            pause(800)
            assert not user.error
            save(user.window, arguments.folder / name)
            user.window.abandon()


if __name__ == "__main__":
    main()
