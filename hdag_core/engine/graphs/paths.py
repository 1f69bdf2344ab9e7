"""The features (a, d, b) of the shortest-path kernel, by a breadth-first search from each node."""

from typing import NamedTuple

import numpy as np

from hdag_core.engine.arrays import (
    Flags,
    Floats,
    Ints,
    Keys,
    Records,
    compiled,
    inner,
    inner_allocating,
    offsets_of,
)
from hdag_core.engine.features.vectors import Features, joined
from hdag_core.engine.graphs.colours import runs_of
from hdag_core.engine.graphs.networks import ATTRIBUTES, EDGES, NODES, Networks, OneNetwork, network_at
from hdag_core.engine.stopping import is_set
from hdag_core.errors import LimitError
from hdag_core.runtime import StopFlag, announce, check_stop, current, run_all

# `first` and `last` are the graph's attributes at the ends of one path that has the feature.
PATH = np.dtype(
    [("key", "u8"), ("weight", "f8"), ("first", "i4"), ("last", "i4"), ("length", "i4")], align=True
)
LENGTHS = 32  # a path's kind is this plus its length. Stored models depend on it, through the keys

# For one graph. A step follows one edge, or pairs two attributes.
MOST_STEPS, MOST_FEATURES = 3e8, 10_000_000
STEP_SECONDS, FEATURE_SECONDS, FEATURE_BYTES = 5e-9, 1e-7, 120
SAMPLED_FROM, SAMPLE = 1e5, 24  # a graph that may take more steps is estimated from this many searches
STEP = "finding shortest paths (max_length makes them fewer)"


class Search(NamedTuple):
    """One graph, ready to be searched. The last search reached the first nodes of `queue`."""

    first_links: Ints
    neighbours: Ints
    first_attributes: Ints
    queue: Ints
    distances: Ints  # -1 between searches


def paths_of(networks: Networks, max_length: int | None) -> tuple[Features, list[Records]]:
    """Each graph's features, and the same as records, run by run. A LimitError is located at an index."""
    longest = max_length or 2**31
    steps, features = _estimates(networks, longest)
    seconds = STEP_SECONDS * steps + FEATURE_SECONDS * features
    announce(STEP, seconds.sum(), FEATURE_BYTES * features.sum())
    counts = np.zeros(len(networks), np.int64)

    def work(run: tuple[int, int]) -> Records:
        graphs = slice(*run)
        limits = longest, MOST_FEATURES, current().stop
        found = _list(networks.words, networks.starts[graphs], *limits, counts[graphs])
        check_stop()
        if (too_many := np.flatnonzero(counts[graphs] < 0)).size:
            raise _too_large(
                f"has over {MOST_FEATURES:,} different paths", longest, run[0] + int(too_many[0])
            )
        return found

    runs = run_all("finding shortest paths", work, runs_of(seconds), seconds.sum())
    keys, weights = (
        np.concatenate([np.zeros(0, PATH[name]), *(run[name] for run in runs)]) for name in ("key", "weight")
    )
    return Features(offsets_of(counts), keys, weights), runs


def ends_of(networks: Networks, first: int, length: int, last: int) -> Ints:
    """In a single graph, the nodes at either end of the paths that are like one of its PATH records."""

    def work(_: None) -> Flags:
        ends = _ends(networks.words, first, length, last, current().stop)
        check_stop()
        return ends

    nodes, edges = networks.headers[0, [NODES, EDGES]].tolist()
    return np.flatnonzero(run_all("explaining", work, [None], STEP_SECONDS * nodes * edges)[0])


def end_shares(networks: Networks, paths: Records, contributions: Floats) -> Floats:
    """In a single graph: what its PATH records contribute, with each path's part in halves at its ends."""
    halves = np.divide(
        contributions, 2 * paths["weight"], out=np.zeros(len(paths)), where=paths["weight"] != 0
    )
    longest = int(paths["length"][halves != 0].max(initial=0))
    seconds = STEP_SECONDS * float(_estimates(networks, longest)[0][0])
    announce("working out the nodes' shares", seconds)

    def work(_: None) -> Floats:
        shares = _end_shares(networks.words, paths, halves, longest, current().stop)
        check_stop()
        return shares

    return run_all("explaining", work, [None], seconds)[0]


def _estimates(networks: Networks, longest: int) -> tuple[Floats, Floats]:
    """Each graph's steps and features."""
    nodes, attributes, edges = networks.headers[:, [NODES, ATTRIBUTES, EDGES]].T.astype(np.float64)
    steps, features = attributes**2 + 2 * edges * np.minimum(nodes, attributes), np.zeros(len(networks))
    large = np.flatnonzero(steps > SAMPLED_FROM)
    announce("estimating shortest paths", SAMPLE * STEP_SECONDS * (attributes + 2 * edges)[large].sum())
    for graphs in (
        large[slice(*run)] for run in runs_of(SAMPLE * STEP_SECONDS * (attributes + edges)[large])
    ):
        check_stop()
        for graph in graphs.tolist():
            steps[graph], features[graph] = _sample(networks.words, networks.starts[graph], longest)
            if steps[graph] > MOST_STEPS:
                found = f"would take about {steps[graph]:.1e} steps, and the limit is {MOST_STEPS:.0e}"
                raise _too_large(found, longest, graph)
    # A small graph has few features beside its steps. Past the limit, the listing itself gives up.
    return steps, np.where(steps > SAMPLED_FROM, np.minimum(features, MOST_FEATURES), steps / 10)


def _too_large(found: str, longest: int, index: int) -> LimitError:
    remedy = "lower max_length" if longest < 2**31 else "set max_length, to 3 for example"
    return LimitError(f"for the shortest-path kernel, this graph {found}; {remedy}, or use wl", (index,))


@inner_allocating
def _searchable(graph: OneNetwork) -> Search:
    nodes = len(graph.weights)
    first_links, first_attributes = np.zeros(nodes + 1, np.int64), np.zeros(nodes + 1, np.int64)
    for edge in range(len(graph.sources)):
        first_links[graph.sources[edge]] += 1
        first_links[graph.targets[edge]] += not graph.directed
    for holder in graph.holders:
        first_attributes[holder + 1] += 1
    for node in range(nodes):
        first_links[node + 1] += first_links[node]
        first_attributes[node + 1] += first_attributes[node]
    # Each node's links are filled from their end, which leaves `first_links` at their start.
    neighbours = np.empty(first_links[nodes], np.int64)
    for edge in range(len(graph.sources)):
        source, target = graph.sources[edge], graph.targets[edge]
        first_links[source] -= 1
        neighbours[first_links[source]] = target
        if not graph.directed:
            first_links[target] -= 1
            neighbours[first_links[target]] = source
    return Search(first_links, neighbours, first_attributes, np.empty(nodes, np.int64), np.full(nodes, -1))


@inner
def _reach(search: Search, source: int, longest: int) -> tuple[int, int, int]:
    """How many nodes it reached, with the source; how many attributes the others have; and the links read."""
    queue, distances = search.queue, search.distances
    queue[0], distances[source] = source, 0
    reached, attributes, links, at = 1, 0, 0, 0
    while at < reached and distances[queue[at]] < longest:
        node = queue[at]
        for link in range(search.first_links[node], search.first_links[node + 1]):
            other = search.neighbours[link]
            if distances[other] < 0:
                queue[reached], distances[other] = other, distances[node] + 1
                reached += 1
                attributes += search.first_attributes[other + 1] - search.first_attributes[other]
            links += 1
        at += 1
    return reached, attributes, links


@inner
def _forget(search: Search, reached: int) -> None:
    for at in range(reached):
        search.distances[search.queue[at]] = -1


@compiled
def _sample(words: Ints, start: int, longest: int) -> tuple[float, float]:
    """The steps and the most features, by searching from the holders of evenly spaced attributes."""
    graph = network_at(words, start)
    search, attributes = _searchable(graph), len(graph.keys)
    pairs = links = farthest = 0.0
    for draw in range(SAMPLE):
        source = graph.holders[(2 * draw + 1) * attributes // (2 * SAMPLE)]
        reached, others, read = _reach(search, source, longest)
        pairs += others
        links += read / (search.first_attributes[source + 1] - search.first_attributes[source])
        farthest = max(farthest, search.distances[search.queue[reached - 1]])
        _forget(search, reached)
    labels, scale = float(len(set(graph.keys))), attributes / SAMPLE
    return scale * (pairs + links), min(scale * pairs, labels * labels * farthest)


@compiled
def _list(words: Ints, starts: Ints, longest: int, most: int, stop: StopFlag, counts: Ints) -> Records:
    """The graphs' features, one graph after another. A graph with over `most` gets the count -1."""
    paths, end = np.empty(256, PATH), 0
    for index in range(len(starts)):
        graph = network_at(words, starts[index])
        search, begin = _searchable(graph), end
        table = np.zeros(256, np.int64)  # places in `paths`, from 1
        for source in range(len(graph.weights)):
            if search.first_attributes[source] == search.first_attributes[source + 1]:
                continue
            reached, others, _ = _reach(search, source, longest)
            for first in range(search.first_attributes[source], search.first_attributes[source + 1]):
                if end - begin > most or is_set(stop):
                    counts[index] = -1
                    return paths[:0]
                if end + others > len(paths):
                    paths = np.concatenate((paths, np.empty(end + others, PATH)))
                if 2 * (end - begin + others) > len(table):
                    table = _table_of(paths, begin, end, 4 * (end - begin + others))
                end = _add_paths(graph, search, reached, first, table, paths, end)
            _forget(search, reached)
        counts[index] = end - begin
    return paths[:end].copy()


@inner
def _cell(table: Ints, paths: Records, key: np.uint64) -> int:
    """The cell that has this key, or the free one where it belongs."""
    cell = np.int64(key) & (len(table) - 1)
    while table[cell] and paths[table[cell] - 1].key != key:
        cell = (cell + 1) & (len(table) - 1)
    return int(cell)


@inner_allocating
def _table_of(paths: Records, begin: int, end: int, room: int) -> Ints:
    cells = 256
    while cells < room:
        cells *= 2
    table = np.zeros(cells, np.int64)
    for place in range(begin, end):
        table[_cell(table, paths, paths[place].key)] = place + 1
    return table


@inner
def _add_paths(
    graph: OneNetwork, search: Search, reached: int, first: int, table: Ints, paths: Records, end: int
) -> int:
    """Add the features from one attribute of the last search's source. Returns the new end of `paths`."""
    keys: Keys = graph.keys
    for at in range(1, reached):
        node = search.queue[at]
        length = search.distances[node]
        for last in range(search.first_attributes[node], search.first_attributes[node + 1]):
            if graph.attribute_weights[first] == 0 or graph.attribute_weights[last] == 0:
                continue
            key = joined(LENGTHS + length, keys[first], keys[last])
            cell = _cell(table, paths, key)
            if not table[cell]:
                path = paths[end]
                path.key, path.weight, path.first, path.last, path.length = key, 0.0, first, last, length
                end += 1
                table[cell] = end
            paths[table[cell] - 1].weight += graph.attribute_weights[first] * graph.attribute_weights[last]
    return end


@compiled
def _ends(words: Ints, first: int, length: int, last: int, stop: StopFlag) -> Flags:
    graph = network_at(words, int(np.int64(0)))  # Numba would compile it again for a literal
    search, nodes = _searchable(graph), len(graph.weights)
    may_end, ends = np.zeros(nodes, np.bool_), np.zeros(nodes, np.bool_)
    for attribute in range(len(graph.keys)):
        if graph.keys[attribute] == graph.keys[last] and graph.attribute_weights[attribute] > 0:
            may_end[graph.holders[attribute]] = True
    for attribute in range(len(graph.keys)):
        if (
            graph.keys[attribute] != graph.keys[first]
            or graph.attribute_weights[attribute] == 0
            or is_set(stop)
        ):
            continue
        source = graph.holders[attribute]
        reached, _, _ = _reach(search, source, length)
        for node in search.queue[:reached]:
            if search.distances[node] == length and may_end[node]:
                ends[source] = ends[node] = True
        _forget(search, reached)
    return ends


@compiled
def _end_shares(words: Ints, paths: Records, halves: Floats, longest: int, stop: StopFlag) -> Floats:
    start = int(np.int64(0))  # Numba would compile the callees again for a literal
    graph, table = network_at(words, start), _table_of(paths, start, len(paths), 4 * len(paths))
    search, shares, weights = _searchable(graph), np.zeros(len(graph.weights)), graph.attribute_weights
    for source in range(len(shares)):
        if is_set(stop):
            break
        reached, _, _ = _reach(search, source, longest)
        for first in range(search.first_attributes[source], search.first_attributes[source + 1]):
            for at in range(1, reached):
                node = search.queue[at]
                for last in range(search.first_attributes[node], search.first_attributes[node + 1]):
                    key = joined(LENGTHS + search.distances[node], graph.keys[first], graph.keys[last])
                    place = table[_cell(table, paths, key)]
                    if place:
                        half = halves[place - 1] * weights[first] * weights[last]
                        shares[source] += half
                        shares[node] += half
        _forget(search, reached)
    return shares
