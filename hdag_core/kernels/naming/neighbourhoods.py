"""The features of the wl kernel, written as the neighbourhoods that they stand for.

`C(-- O, -2- N(-- H)) @2` is a C and what lies within two steps of it. A link is never followed straight
back. The text depends on the colour alone, so it is the same in every graph.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from hdag_core.engine.arrays import Floats, Keys
from hdag_core.engine.graphs.colours import Colours
from hdag_core.kernels.naming.names import Description, Shares, by_id, credits, written
from hdag_core.lazy import lazy
from hdag_core.runtime import announce
from hdag_core.structures.network import Network

MOST_WRITTEN = 24  # nodes in one text


class Link(NamedTuple):
    sign: str  # its kind and label, as they are written
    other: int
    number: int  # the same at both of its ends


class Neighbourhoods:
    def __init__(self, network: Network, colours: Colours, edge_labels: bool) -> None:
        entries = len(colours.keys) + 2 * len(network.edges)
        announce("naming neighbourhoods", 1e-6 * entries, 200.0 * entries)
        self.network, self.colours, self.edge_labels = network, colours, edge_labels
        self.starts: list[int] = colours.offsets.tolist()
        self.keys: list[int] = colours.keys.tolist()
        self.labels = [label for table in network.attributes for label in table]
        self.holders = [node for node, table in enumerate(network.attributes) for _ in table]
        self.entries = defaultdict(list)  # by key: each level and place at which it counts
        weights = colours.weights.tolist()
        for level, start in enumerate(self.starts[:-1]):
            for entry in range(start, self.starts[level + 1]):
                if weights[entry]:
                    self.entries[self.keys[entry]].append((level, entry - start))

    @lazy
    def links(self) -> list[list[Link]]:
        network = self.network
        links: list[list[Link]] = [[] for _ in network.ids]
        edges = (
            network.edges if self.edge_labels else dict.fromkeys((a, b, None) for a, b, _ in network.edges)
        )
        for number, (source, target, label) in enumerate(edges):
            line = "-" if label is None else f"-{written(label)}-"
            if network.directed:
                links[source].append(Link(f"{line}>", target, number))
                links[target].append(Link(f"<{line}", source, ~number))
            else:
                links[source].append(Link("--" if label is None else line, target, number))
                if source != target:
                    links[target].append(Link("--" if label is None else line, source, number))
        for number, (container, member) in enumerate(network.memberships, len(edges)):
            links[container].append(Link("has", member, number))
            links[member].append(Link("in", container, ~number))
        return links

    @lazy
    def titles(self) -> list[str]:
        return ["+".join(map(_word, sorted(table))) or "*" for table in self.network.attributes]

    def describe(self, key: int) -> Description:
        level, first = self.entries[key][0]
        places = [place for _, place in self.entries[key]]
        if not level:
            return written(self.labels[first]), [self.network.ids[self.holders[place]] for place in places]
        ids = [self.network.ids[node] for node in sorted(self._around(places, level))]
        return self._text(first, level, key), ids

    def size_of(self, key: int) -> int:
        """The nodes in one occurrence."""
        level, first = self.entries[key][0]
        return len(self._around([first], level)) if level else 1

    def spread(self, features: Keys, contributions: Floats) -> Shares:
        """Each occurrence gives its part to its centre."""
        ids = self.network.ids
        centres = [*(ids[holder] for holder in self.holders), *(list(ids) * (len(self.starts) - 2))]
        return by_id(centres, credits(self.colours.keys, self.colours.weights, features, contributions))

    def _around(self, centres: Iterable[int], steps: int) -> set[int]:
        reached = set(centres)
        newest = set(reached)
        for _ in range(steps):
            newest = {link.other for node in newest for link in self.links[node]} - reached
            reached |= newest
        return reached

    def _text(self, centre: int, level: int, key: int) -> str:
        """Near nodes first, as far as there is room. A text that is cut short ends with a part of its key."""
        pieces = [self.titles[centre]]
        children: list[list[int]] = [[]]
        cut = set()
        waiting: deque[tuple[int, int, int, int | None]] = deque([(0, centre, level, None)])
        while waiting:
            place, node, left, back = waiting.popleft()
            links = [link for link in self.links[node] if link.number != back] if left else []
            room = MOST_WRITTEN - len(pieces)
            if len(links) > room:
                cut.add(place)
            for link in sorted(links, key=lambda link: self._rank(link, left - 1))[:room] if room else ():
                is_both_ways = not self.network.directed and link.sign not in ("has", "in")
                waiting.append(
                    (len(pieces), link.other, left - 1, link.number if is_both_ways else ~link.number)
                )
                children[place].append(len(pieces))
                pieces.append(f"{link.sign} {self.titles[link.other]}")
                children.append([])
        for place in reversed(range(len(pieces))):
            if inside := [pieces[child] for child in children[place]] + ["…"] * (place in cut):
                pieces[place] += f"({', '.join(inside)})"
        return f"{pieces[0]} @{level}" + (f" #{key >> 32:08x}" if cut else "")

    def _rank(self, link: Link, level: int) -> tuple[str, str, int]:
        return link.sign, self.titles[link.other], self.keys[self.starts[level] + link.other] if level else 0


def _word(label: str) -> str:
    """Quoted also if it could be taken for several labels, or for none."""
    text = written(label)
    return f'"{text}"' if text == label and ("+" in label or label == "*") else text
