"""`pnp-explorer tune` with nothing set on the recorded cases, in bare passes timed alongside.

    python -m tests.benchmarks.speed [--only WORD]

Reading and writing count, and starting Python and torch does not. `large` has the 12 megapixels.
"""

import argparse
import io
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from explorer.cli import main as command
from tests.benchmarks.timing import bare_pass, timed

PHOTOGRAPHS = ("cropped", "jpeg", "captured")


def groups(shared):
    def lines(kinds, *words):
        for case in (case for kind in kinds for case in sorted(shared.glob(f"cases/{kind}-*"))):
            kernel = ["--kernel", case / "kernel.npy"] * (case / "kernel.npy").exists()
            yield case.name, [next(case.glob("measured.*")), *kernel, *words]

    return {
        "Periodic blur": lines(["periodic"], "--borders", "periodic"),
        "MRI, one coil": lines(["mri"], "--mri"),
        "A photograph with its kernel": lines(PHOTOGRAPHS),
        "BART's 8 coils": [("bart_und2x2", [shared / "data/kspace/bart_und2x2.cfl", "--mri"])],
        "Tikhonov, real borders": lines(PHOTOGRAPHS, "--method", "tikhonov"),
    }


def cost(words, out):
    before = bare_pass()
    with redirect_stdout(io.StringIO()):
        status, seconds = timed(lambda: command(["tune", *map(str, words), "--out", str(out)]))
    assert not status
    return seconds / np.mean([before, bare_pass()]), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="the folder with cases/ and data/")
    parser.add_argument("--only", default="", help="only the groups whose name contains this")
    arguments, rows = parser.parse_args(), []
    with TemporaryDirectory() as folder:
        out = Path(folder) / "result.npy"
        cost(["sample:cameraman", "--kernel", "gaussian:1", "--method", "tikhonov"], out)  # imports
        for group, lines in groups(arguments.shared).items():
            costs = []
            for name, words in lines if arguments.only in group else ():
                costs.append(cost(words, out))
                print(f"{name:32} {costs[-1][0]:4.0f}", flush=True)
            if costs:
                passes, seconds = np.transpose(costs)
                rows.append(
                    f"| {group} | {len(costs)} | {passes.mean():.0f} / {passes.max():.0f} | {seconds.mean():.1f} |"
                )
    print("\n| Problems | Cases | Bare passes, mean / most | Seconds |", *rows, sep="\n")


if __name__ == "__main__":
    main()
