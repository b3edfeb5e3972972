"""DRUNet's weights, fetched once into the Hugging Face cache."""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from time import sleep

from engine.errors import InputError

REPOSITORY = "deepinv/drunet"


def drunet_file(colour: bool, progress: Callable[[float], None] = lambda fraction: None) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # slow to import, and seldom needed
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, total: int | None = None, initial: int = 0, **_: object) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def display(self, *_: object, **__: object) -> None:
            progress(self.n / self.total if self.total else 0.0)

    name = "drunet_color.pth" if colour else "drunet_gray.pth"
    if isinstance(cached := try_to_load_from_cache(REPOSITORY, name), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(REPOSITORY, name, tqdm_class=Bar))
    except Exception as error:  # the hub raises network, HTTP and disk errors of many types
        cause = str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"DRUNet could not be downloaded ({cause}). Check the connection, or fetch {name} from "
            f"https://huggingface.co/{REPOSITORY} and choose that file as the denoiser; 'compact' works offline."
        ) from error


def download_steps(colour: bool) -> Iterator[float]:
    """The fraction fetched so far, ten times a second. If the caller stops asking, the download goes on unseen."""
    fractions = [0.0]
    outcome: Future[Path] = Future()

    def fetch() -> None:
        try:
            outcome.set_result(drunet_file(colour, fractions.append))
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=fetch, daemon=True).start()
    while not outcome.done():
        yield fractions[-1]
        sleep(0.1)
    outcome.result()
