"""Work of every kind that would take minutes, and a way to see that it has stopped."""

import time
from contextlib import suppress

import numpy as np
import psutil

from tests.support.servers import until

DRAW = np.random.default_rng(0)
UNSCALED = [{"vector": row} for row in (1000 * DRAW.normal(size=(3000, 5))).tolist()]
RAW = {"type": "linear", "normalize": False}
WORDS = [f"w{n}" for n in range(9)]
WIDE = {"tree": "(S " + "(A a) " * 4000 + ")"}


def text(words):
    return " ".join(DRAW.choice(WORDS, words))


def _training(inputs=UNSCALED, **options):
    labels = DRAW.integers(2, size=len(inputs)).tolist()
    examples = [
        {"input": one, "label": label, "group": n % 2}
        for n, (one, label) in enumerate(zip(inputs, labels, strict=True))
    ]
    return "/models", {"name": "never", "examples": examples, "kernel": RAW, **options}


def _matrix(inputs, **kernel):
    return "/gram", {"rows": inputs[:1], "columns": inputs[1:], "kernel": {"normalize": False, **kernel}}


# By name: the step that takes long, the route and the body.
HEAVY = {
    "libsvm": ("training", *_training()),
    "libsvm's regression": ("training", *_training(task="regression")),
    "ranking": ("training", *_training(task="ranking")),
    "liblinear": (
        "training",
        *_training(
            [{"vector": row} for row in (1000 * DRAW.normal(size=(3000, 60))).tolist()],
            task="ranking",
            method="linear",
        ),
    ),
    "one pair of texts": ("comparing", *_matrix([text(20_000), text(20_000)], type="hdag", max_size=12)),
    "a self-kernel": (
        "self-kernels",
        *_matrix([text(20_000), "a"], type="hdag", max_size=12, normalize=True),
    ),
    "one pair of wide trees": ("comparing", *_matrix([WIDE, WIDE], type="ptk", max_children=900, decay=1e-3)),
    "parsing": ("parsing", *_matrix([text(30_000) for _ in range(8)], type="bag", map="tokens")),
    "embedding": ("embedding", *_matrix([text(30_000) for _ in range(40)], type="linear", map="embedding")),
}


def cpu_seconds(process):
    """Of the process and all its descendants, living or dead."""
    seconds = 0.0
    for one in process, *process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(one.cpu_times()[:4])
    return seconds


def once_busy(pid, seconds=2.5):
    """Wait until the process has worked for this long from now."""
    start = cpu_seconds(process := psutil.Process(pid))
    until(lambda: cpu_seconds(process) > start + seconds)


def work_until_idle(pid):
    """The processor seconds from now until it rests. Unlike the clock, they do not grow on a busy machine."""
    process = psutil.Process(pid)
    start = before = cpu_seconds(process)
    while before < start + 20:
        time.sleep(0.4)
        now, before = cpu_seconds(process) - before, cpu_seconds(process)
        if abs(now) < 0.04:
            break
    return before - start
