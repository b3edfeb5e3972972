"""Takes the pictures of the README and the manual, from real runs on the bundled samples.

python -m tests.benchmarks.screenshots [FOLDER] [--size 1280 800] [--only NAME ...]
"""

import argparse
from pathlib import Path

from PySide6.QtWidgets import QMessageBox

from engine.reading.endings import locate
from explorer.window import app
from tests.explorer.driver import Answer, User, pause, private_application, wait_until

PATIENCE = 3600  # seconds
QUALITY = {".jpg": 91, ".png": 0}  # Qt keeps full colour resolution above 90; for a PNG, 0 is the smallest file


def open_sample(user, name):
    user.select(user.window.image.source, name)
    if user.dialog(QMessageBox):
        user.answer(Answer.Discard)
    user.settle()


def tune_and_fill(user):
    """Only the plane on show."""
    requests = user.window.views.pnp.plot_requests
    user.window.views.pnp.plot_requests = lambda: requests()[:1]
    user.click(user.buttons["tune"])
    wait_until(lambda: user.runner.idle, PATIENCE)


def photograph(user):
    user.drop(locate("sample:shaken"))
    user.settle()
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
            assert user.window.grab().save(str(arguments.folder / name), quality=QUALITY[Path(name).suffix])
            user.window.abandon()


if __name__ == "__main__":
    main()
