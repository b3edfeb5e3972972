"""What the command asks of each method."""

from abc import ABC, abstractmethod
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from engine.settings import Parameters, Settings
from explorer.command.fields import Spelling


class MethodSyntax(ABC):
    parameter_options: tuple[str, ...] = ()  # those of `add_parameters`; all methods share --lambda
    has_preset = False  # whether --search manual needs no parameters

    @abstractmethod
    def add_settings(self, parser: ArgumentParser) -> None: ...

    def add_parameters(self, add: Callable[..., object]) -> None:
        """Each must read as None if it is left out."""
        return None

    @abstractmethod
    def read_settings(self, arguments: Namespace, settings: Settings) -> Settings:
        """Called whichever method is chosen, so that it can refuse its options under another."""

    @abstractmethod
    def read_parameters(self, arguments: Namespace, settings: Settings, typed: set[str]) -> Parameters:
        """`typed` holds the `parameter_options` that were given, of any method."""

    @abstractmethod
    def spell(self, settings: Settings) -> Spelling:
        """The inverse of the two readers."""
