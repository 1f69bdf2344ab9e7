"""How long a command takes that has next to nothing to do, beside importing Numba.

    python -m benchmarks.start_up

The commands take turns, so that a slow spell of the machine meets them all.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import met, print_header, print_row
from hdag_core import train

HDAG = Path(sys.executable).with_name("hdag")
TURNS = 15


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        model, file = Path(folder, "tiny.hdag"), Path(folder, "questions.txt")
        train(["who wrote it", "who won", "where is it", "where was he"], list("aabb")).save(model)
        file.write_text("who is it\nwhere is he\n")
        commands = {
            '`python -c "import numba"`': [sys.executable, "-c", "import numba"],
            "`hdag classify` with a tiny model": [HDAG, "classify", model, file],
            "`hdag --help`": [HDAG, "--help"],
            "`hdag train --help`": [HDAG, "train", "--help"],
        }
        times = np.array([list(map(seconds, commands.values())) for _ in range(TURNS + 1)])[1:]
    ratios = np.median(times / times[:, :1], axis=0)
    print_header("Command", "Median", "Median ratio")
    for name, taken, ratio in zip(commands, np.median(times, axis=0), ratios, strict=True):
        print_row(name, f"{taken:.2f} s", f"{ratio:.2f}")
    print(f"\nThe target for classify is 2: {met(ratios[1] <= 2)}.")


if __name__ == "__main__":
    main()
