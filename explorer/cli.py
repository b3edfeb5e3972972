"""The `pnp-explorer` command: the window, or one of the subcommands."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from engine.errors import InputError, message_for

PROGRAM = "pnp-explorer"
BAD_INPUT = 2
INTERRUPTED = 130  # what a shell reports for Ctrl-C
TERMINATED = 143  # for SIGTERM
PIPE_CLOSED = 141  # and for a writer whose reader has left


class _Terminated(KeyboardInterrupt):
    """SIGTERM, as from a job scheduler. It unwinds as Ctrl-C does, so that no scratch file is left and work is kept."""


def _terminate(*_: object) -> NoReturn:
    raise _Terminated


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


class _Version(argparse.Action):
    """argparse's own action wants the number in advance, and looking it up would slow every start."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(PROGRAM, version(PROGRAM))
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has Greek letters
    handler = signal.signal(signal.SIGTERM, _terminate)
    try:
        try:
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
        finally:
            print(end="", flush=True)  # so that a closed pipe shows here, not as Python exits
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt as interruption:
        print(f"{PROGRAM}: interrupted", file=sys.stderr)
        return TERMINATED if isinstance(interruption, _Terminated) else INTERRUPTED
    except Exception as error:
        print(f"{PROGRAM}: {message_for(error)}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError | OSError | MemoryError) else 1
    finally:
        signal.signal(signal.SIGTERM, handler)


def _dispatch(words: list[str]) -> int:
    from explorer.command import folder, learn, study, train, tune
    from explorer.window.launcher import open_window

    parser = _Parser(
        prog=PROGRAM,
        usage=f"{PROGRAM} [FILE]\n       {PROGRAM} COMMAND ...",
        description="Deblur images and reconstruct undersampled MRI, with the parameters chosen from the data alone. "
        "Without a command, the window opens: on a sample, or on FILE (an image, k-space or a workspace).",
        epilog=f"'{PROGRAM} COMMAND --help' lists a command's options.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog=PROGRAM, required=True)
    for module in (tune, folder, study, learn, train):
        module.register(commands)

    if "" in words:  # as when a script's variable is not set
        raise InputError(f"the argument after {[PROGRAM, *words][words.index('')]} is empty")
    if not words or (len(words) == 1 and words[0] not in commands.choices and not words[0].startswith("-")):
        return open_window(words[0] if words else None)
    arguments = parser.parse_args(words)
    return arguments.run(arguments) or 0
