"""A progress bar on the terminal."""

from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar


class HasProgress(Protocol):
    @property
    def activity(self) -> str: ...

    @property
    def fraction(self) -> float: ...


S = TypeVar("S", bound=HasProgress)


def shown(steps: Iterable[S]) -> Iterator[S]:
    """Pass `steps` on, drawing their progress on standard error if that is a terminal."""
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar:24}| {elapsed}<{remaining}  {desc}"
    with tqdm(total=1.0, bar_format=layout, disable=None, leave=False, miniters=0, smoothing=0) as bar:
        for step in steps:
            bar.set_description_str(step.activity, refresh=False)
            bar.update(min(step.fraction, 1.0) - bar.n)
            yield step
