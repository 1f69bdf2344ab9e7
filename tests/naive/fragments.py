"""Every fragment of a tree that matches in another, by trying all pairs of occurrences."""

from collections import defaultdict
from itertools import product
from math import prod

from tests.naive.trees import equality, subsequence_pairs


def shared_fragments(kind, a, b, **options):
    """From each fragment's text to [its contribution, its nodes in a, its nodes in b]."""
    lister = Lister(a, b, **options)
    found = defaultdict(lambda: [0.0, set(), set()])
    for x, y in product(range(len(a.labels)), range(len(b.labels))):
        for text, weight, mine, theirs in getattr(lister, kind)(x, y):
            if weight and (kind != "dependency" or 2 <= len(mine) <= (lister.max_size or len(mine))):
                found[text][0] += weight
                found[text][1] |= mine
                found[text][2] |= theirs
    return dict(found)


class Lister:
    """Each method lists the matches rooted at x and y, as (text, weight, nodes in a, nodes in b)."""

    mu, leaf_weight, leaves = 0.4, 1.0, False
    null_label = max_children = max_size = sigma = None

    def __init__(self, a, b, **options):
        self.a, self.b, self.below_a, self.below_b = a.labels, b.labels, a.children(), b.children()
        vars(self).update(options)

    def alone(self, x, y, weight):
        return f"({self.a[x]})" if self.below_a[x] else self.a[x], weight, {x}, {y}

    def joined(self, x, y, weight, parts):
        texts, weights, mine, theirs = zip(*parts, strict=True)
        return (
            f"({self.a[x]} {' '.join(texts)})",
            weight * prod(weights),
            {x}.union(*mine),
            {y}.union(*theirs),
        )

    def aligned(self, x, y):
        """The pairs of children, if the productions are equal."""
        mine, theirs = self.below_a[x], self.below_b[y]
        same = self.a[x] == self.b[y] and [self.a[c] for c in mine] == [self.b[d] for d in theirs]
        return list(zip(mine, theirs, strict=True)) if same else None

    def whole(self, x, y):
        pairs = self.aligned(x, y)
        if pairs is None:
            return []
        if not pairs:
            return [self.alone(x, y, 1.0)]
        return [
            self.joined(x, y, self.decay, parts) for parts in product(*(self.whole(*pair) for pair in pairs))
        ]

    def st(self, x, y):
        return self.whole(x, y) if self.below_a[x] else []

    def sst(self, x, y):
        if not self.below_a[x] and not self.below_b[y]:
            return [self.alone(x, y, self.decay * self.leaves * (self.a[x] == self.b[y]))]
        return self.expanded(x, y)

    def expanded(self, x, y):
        mine, theirs = self.below_a[x], self.below_b[y]
        if not mine or not theirs or self.a[x] != self.b[y]:
            return []
        tags = (not any(self.below_a[c] for c in mine)) + (not any(self.below_b[d] for d in theirs))
        if tags == 1 and (self.sigma or self.null_label):
            return []
        if tags == 2 and len(mine) == len(theirs) == 1:
            words = self.a[x + 1], self.b[y + 1]
            alike = 0.0 if self.null_label in words else (self.sigma or equality)(*words)
            return [self.joined(x, y, self.decay, [self.alone(x + 1, y + 1, alike)])]
        if not (pairs := self.aligned(x, y)):
            return []
        choices = list(product(*([self.alone(*pair, 1.0), *self.expanded(*pair)] for pair in pairs)))
        return [
            self.joined(x, y, self.decay, parts) for parts in choices[bool(self.null_label and not tags) :]
        ]

    def ptk(self, x, y):
        mine, theirs = self.below_a[x], self.below_b[y]
        weight = self.mu * (self.sigma or equality)(self.a[x], self.b[y])
        if not weight:
            return []
        found = [self.alone(x, y, weight * self.decay**2 * (1 if mine and theirs else self.leaf_weight))]
        for left, right, gaps in subsequence_pairs(len(mine), len(theirs), self.max_children):
            below = (self.ptk(mine[i], theirs[j]) for i, j in zip(left, right, strict=True))
            found += [self.joined(x, y, weight * self.decay**gaps, parts) for parts in product(*below)]
        return found

    def dependency(self, x, y):
        if self.a[x] != self.b[y]:
            return []
        choices = [[]]
        for label in sorted({self.a[c] for c in self.below_a[x]}):
            pairs = product((c for c in self.below_a[x] if self.a[c] == label), self.below_b[y])
            options = [piece for pair in pairs for piece in self.dependency(*pair)]
            choices += [[*chosen, option] for chosen in choices for option in options]
        return [(self.a[x], 1.0, {x}, {y})] + [
            self.joined(x, y, self.decay ** len(parts), parts) for parts in choices[1:]
        ]
