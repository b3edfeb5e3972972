"""Takes the pictures of the README and the manual, from real runs on the bundled samples.

python -m tests.benchmarks.screenshots [FOLDER] [--size 1280 800]
"""

import argparse
from pathlib import Path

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("docs/images"))
    parser.add_argument("--size", nargs=2, type=int, default=(1280, 800))
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)

    def take(name):
        user.settle()
        pause(500)
        assert not user.error and user.window.grab().save(str(arguments.folder / f"{name}.png"), quality=0)

    with private_application():
        user = User(app.launch())
        user.window.resize(*arguments.size)
        user.menu("View", "Light")
        wait_until(lambda: user.state.scene)
        tune_and_fill(user)
        take("deblurring")

        user.click(user.window.method.method.buttons["tikhonov"])
        user.tune()
        user.settle(background=True)
        take("tikhonov")

        user.click(user.window.method.method.buttons["pnp"])
        user.menu("View", "Dark")
        open_sample(user, "Brain")
        tune_and_fill(user)
        take("mri")
        user.window.abandon()


if __name__ == "__main__":
    main()
