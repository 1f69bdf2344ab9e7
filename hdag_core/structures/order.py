"""The order of a graph's nodes, from the nodes that must follow each."""

from graphlib import CycleError, TopologicalSorter

from hdag_core.errors import quoted


def in_order(later: dict[str, list[str]]) -> list[str]:
    """The same whatever order they were written in. The nodes in or after a cycle are left out."""
    waiting = dict.fromkeys(later, 0)
    for followers in later.values():
        for follower in followers:
            waiting[follower] += 1
    # A stack finishes one region before the next, so the recursion keeps few rows at a time.
    ready = sorted([name for name, count in waiting.items() if not count], reverse=True)
    order = []
    while ready:
        name = ready.pop()
        order.append(name)
        for follower in sorted(later[name]):
            waiting[follower] -= 1
            if not waiting[follower]:
                ready.append(follower)
    return order


def cycle_in(later: dict[str, list[str]]) -> str:
    """One cycle, written for a message. Empty if there is none."""
    names: list[str] = []
    try:
        TopologicalSorter(later).prepare()
    except CycleError as error:
        names = [quoted(name) for name in reversed(error.args[1])]
    if len(names) > 12:
        names[10:-1] = [f"({len(names) - 11} more)"]
    return " -> ".join(names)
