"""The subcommands. Each module has `register(commands)`, and imports what is slow to load only when it runs."""

import argparse
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
