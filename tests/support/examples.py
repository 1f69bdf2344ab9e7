"""Small seeded tasks that a kernel can learn, but not perfectly."""

import os
import time
from pathlib import Path
from typing import Literal

import numpy as np

from hdag_core import Kernel

CUES = {"person": ["who", "whom"], "place": ["where", "city"], "time": ["when", "year"]}


def sentences(count, seed=0, classes=3):
    """Sentences of common words, a word of their own and a cue, which one time in ten misleads."""
    draw, names = np.random.default_rng(seed), list(CUES)[:classes]
    texts, labels = [], []
    for index in range(count):
        label = names[index % classes]
        cues = CUES[label if draw.random() > 0.1 else str(draw.choice(names))]
        words = [
            *(f"w{number}" for number in draw.integers(12, size=draw.integers(2, 5))),
            f"s{seed}x{index}",
        ]
        words.insert(draw.integers(len(words)), str(draw.choice(cues)))
        texts.append(" ".join(words))
        labels.append(label)
    return texts, labels


def task_examples(task, count, seed=0):
    """Inputs, labels and the further arguments of `train`. `task` may also be "two classes"."""
    texts, labels = sentences(count, seed, 2 if task == "two classes" else 3)
    if task in ("classification", "two classes"):
        return texts, labels, {}
    numbers = [list(CUES).index(label) for label in labels]
    if task == "regression":
        return texts, [50 + number for number in numbers], {"task": task}
    return texts, numbers, {"task": task, "groups": [index // 5 for index in range(count)]}


def vectors(rows):
    return [{"vector": row} for row in np.asarray(rows, float).tolist()]


class SlowKernel(Kernel):
    """Takes its time over each row, and leaves a line in `log` whenever a process reads inputs."""

    type: Literal["test-slow"] = "test-slow"
    normalize: bool = False
    log: str

    def encode(self, inputs):
        with Path(self.log).open("a") as file:
            print(os.getpid(), file=file)
        return super().encode(inputs)

    def pair(self, a, b):
        if a is b:
            time.sleep(0.02)
        return len(set(a.text.split()) & set(b.text.split()))
