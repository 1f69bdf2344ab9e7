"""The HDAG kernel's two routes on inputs of 10 to 5,000 nodes, and the route that it chooses.

    python -m benchmarks.hdag_sizes

The syntax trees are statements of Python's own library. Everything runs on one thread.
"""

import ast
import random
import sysconfig
import time
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import met, print_header, print_row, read_table
from hdag_core import HDAGKernel
from hdag_core.engine.batch import matrix
from hdag_core.engine.hdag import batch as hdag_batch
from hdag_core.runtime import running
from hdag_core.structures.inputs import parse_inputs

NODES = 10, 30, 100, 300, 1000, 5000
COUNTS = 2, 8, 32, 128
LIFTED_STEPS = 4e7  # the forced listing may go past the usual limit, and take a gigabyte for one graph
MOST_CELLS = 6e7  # pairs of nodes in one matrix, so that no route takes much over a second


@cache
def statements():
    """Each statement of the library, with its number of nodes."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    found = []

    def brackets(node):
        names = [getattr(node, field, None) for field in ("id", "attr", "arg", "name")]
        children = [(name, 1) for name in names if isinstance(name, str)]
        children += [brackets(c) for c in ast.iter_child_nodes(node) if not isinstance(c, ast.expr_context)]
        text = f"({' '.join([type(node).__name__, *(text for text, _ in children)])})"
        size = 1 + sum(size for _, size in children)
        if isinstance(node, ast.stmt | ast.mod):
            found.append((text, size))
        return text, size

    for file in files:
        brackets(ast.parse(file.read_bytes()))
    return found


def syntax_trees(nodes, count):
    nearest = sorted(statements(), key=lambda statement: abs(statement[1] - nodes))
    return [{"tree": text} for text, _ in nearest[:count]]


def random_trees(nodes, count):
    chance = random.Random(nodes)

    def tree(size):
        if size == 1:
            return f"w{chance.randrange(200)}"
        cuts = sorted(chance.sample(range(1, size - 1), min(chance.randrange(4), size - 2)))
        children = [tree(end - start) for start, end in zip([0, *cuts], [*cuts, size - 1], strict=True)]
        return f"(N{chance.randrange(20)} {' '.join(children)})"

    return [{"tree": tree(nodes)} for _ in range(count)]


def texts(nodes, count):
    words = " ".join(read_table("trec-qc/train.csv")["text"]).lower().split()
    starts = random.Random(nodes).sample(range(len(words) - nodes), count)
    return [{"tokens": words[start : start + nodes]} for start in starts]


def best_seconds(*works):
    """Each work's best time. They take turns, so that a slow spell of the machine meets them all."""
    best, spent, turns = [float("inf")] * len(works), 0.0, 0
    while turns < 3 or (turns < 30 and spent < 0.3):
        for index, work in enumerate(works):
            start = time.perf_counter()
            work()
            best[index] = min(best[index], seconds := time.perf_counter() - start)
            spent += seconds
        turns += 1
    return best


def by_route(kernel, inputs, route):
    def work():
        with patch.object(hdag_batch, "MOST_STEPS", LIFTED_STEPS) if route == "listed" else nullcontext():
            batch = kernel.encode(inputs, route)
            return matrix(batch, batch)

    return work


def regret(inputs, size):
    """The time of the usual call over that of the faster route. It is 1 if the features would not fit."""
    kernel = HDAGKernel(max_size=size)
    with patch.object(hdag_batch, "MOST_STEPS", LIFTED_STEPS):
        if not kernel.encode(inputs).all_listable:
            return 1.0
    chosen, *routes = best_seconds(*(by_route(kernel, inputs, r) for r in ("cheapest", "listed", "pairwise")))
    return chosen / min(routes)


def compare_routes():
    print(
        "The chosen route's time over the faster one's: the worst of 2 to 128 inputs, at max_size 2 and 3.\n"
    )
    print_header("Inputs", *(f"{nodes:,} nodes" for nodes in NODES))
    worst = 0.0
    for family in syntax_trees, random_trees, texts:
        cells = []
        for nodes in NODES:
            inputs = parse_inputs(family(nodes, COUNTS[-1]))
            counts = [count for count in COUNTS if count == 2 or (count * nodes) ** 2 / 2 <= MOST_CELLS]
            cells.append(max(regret(inputs[:count], size) for count in counts for size in (2, 3)))
        worst = max(worst, *cells)
        print_row(family.__name__.replace("_", " ").capitalize(), *(f"{cell:.2f}" for cell in cells))
    print(f"\nThe worst is {worst:.2f} (target 1.5: {met(worst <= 1.5)}).\n")


def compare_sizes():
    print_header("From JSON", "`max_size` 2", "`max_size` 3", "Ratio", "Target 6")
    for family in syntax_trees, random_trees:
        for count, nodes in (80, 180), (2, 5000):
            inputs = family(nodes, count)
            two, three = best_seconds(*(partial(HDAGKernel(max_size=size).gram, inputs) for size in (2, 3)))
            name = f"{count} {family.__name__.replace('_', ' ')} of {nodes:,} nodes"
            print_row(name, f"{two:.2f} s", f"{three:.2f} s", f"{three / two:.1f}", met(three <= 6 * two))


def price_the_limit():
    """What it costs that a graph with very many features is never listed."""
    kernel, inputs = HDAGKernel(max_size=2), parse_inputs(syntax_trees(2000, 16))
    usual, lifted = best_seconds(by_route(kernel, inputs, "cheapest"), by_route(kernel, inputs, "listed"))
    print(f"\n16 syntax trees of 2,000 nodes take {usual:.1f} s, and {lifted:.1f} s if they may be listed.")


def main():
    with running(workers=1):
        compare_routes()
        compare_sizes()
        price_the_limit()


if __name__ == "__main__":
    main()
