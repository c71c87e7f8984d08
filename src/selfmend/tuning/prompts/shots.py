"""Chooses the examples that a prompt shows. Pure: it costs no call to an agent."""

import math
import random
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, islice, pairwise, zip_longest

from selfmend.core import tokens
from selfmend.tuning.prompts.examples import Example
from selfmend.tuning.prompts.layout import PLACEHOLDER, Layout

MAX_COMPARED = 120
"""Of one label's examples. Each is compared with every other."""
MISTAKE_WEIGHT = 4
Vector = dict[str, float]


class Shots:
    """Takes as many of each label, so that the prompt favours none.

    Within a label, the next example is the one that best stands for those not yet stood for
    (greedy facility location), for its length. Mistakes count several times.
    """

    def __init__(self, pool: Sequence[Example], layout: Layout, *, labelled: bool) -> None:
        self.mistakes = {one for one in pool if one.failed}
        self._groups: defaultdict[str | None, list[Example]] = defaultdict(list)
        for one in pool:
            group = self._groups[one.expected if labelled else None]
            if one.expected and PLACEHOLDER not in one.input + one.expected:
                group += [one] if len(group) < MAX_COMPARED else []
        usable = [one for group in self._groups.values() for one in group]
        self._size = {one: tokens.count(layout.shot(one)) + 2 for one in usable}
        vectors = _vectors(usable)
        self._likeness = {
            one: [_dot(vectors[one], vectors[other]) * (one != other) for other in group]
            for group in self._groups.values()
            for one in group
        }

    def choose(
        self, each: int, room: int, chance: random.Random, but: Collection[Example] = ()
    ) -> list[Example]:
        """Up to `each` of every label within `room` tokens, in rounds of one of each.

        A small model leans to what it read last, so the last round ends with the labels that are
        missed most.
        """
        ranked = [self._ranked(group, but) for group in self._groups.values()]
        rounds: list[list[Example]] = []
        for found in islice(zip_longest(*ranked), each):
            shots = [one for one in chance.sample(found, len(found)) if one]
            sizes = [*accumulate(self._size[one] for one in shots)]
            if sizes[-1] > room:
                # Some of the labels are better than none, but only whole rounds keep the balance.
                rounds = rounds or [shots[: bisect(sizes, room)]]
                break
            room -= sizes[-1]
            rounds.append(shots)
        missed = Counter(one.expected for one in self.mistakes)
        for last in rounds[-1:]:
            last.sort(key=lambda one: missed[one.expected])
        return [one for shots in rounds for one in shots]

    def _ranked(self, group: Sequence[Example], but: Collection[Example]) -> Iterator[Example]:
        weights = [MISTAKE_WEIGHT if one in self.mistakes else 1 for one in group]
        covered, left = [0.0] * len(group), [one for one in group if one not in but]

        def worth(one: Example) -> float:
            others = zip(weights, self._likeness[one], covered, strict=True)
            gain = sum(weight * (like - was) for weight, like, was in others if like > was)
            own = 2 if one in self.mistakes else 1
            return own * (gain + 0.01) / math.sqrt(self._size[one])

        while left:
            left.remove(best := max(left, key=worth))
            covered = [*map(max, covered, self._likeness[best])]
            covered[group.index(best)] = 1.0
            yield best


def _vectors(examples: Sequence[Example]) -> dict[Example, Vector]:
    """TF-IDF of words and pairs of words, at unit length."""
    terms = {one: _terms(one.input) for one in examples}
    counts = Counter(term for found in terms.values() for term in found)
    vectors = {}
    for one, found in terms.items():
        weights = {term: math.log(1 + len(terms) / counts[term]) for term in found}
        length = math.hypot(*weights.values())
        vectors[one] = {term: weight / length for term, weight in weights.items()}
    return vectors


def _terms(text: str) -> list[str]:
    words = re.findall(r"\w+", text[:1_000].casefold())
    return [*dict.fromkeys([*words, *map(" ".join, pairwise(words))])]


def _dot(one: Vector, other: Vector) -> float:
    return math.fsum(one[term] * other[term] for term in one.keys() & other.keys())
