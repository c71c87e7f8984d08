"""Finds the variables that look like plain words, by comparing signatures with each other."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from selfmend.tuning.grouping.guesses import Slot, guesses, words_of

_ROUNDS = 4
_SUFFIX = re.compile(r"[ ,:;.-]{0,4}(?: \([^()]*\)| \[[^\[\]]*\]|<\*>)$")
_PLURAL = re.compile(r"(?<=<\*> )([a-z]{3,})s\b")


def merge(signatures: Iterable[str]) -> dict[str, str]:
    """The group key of each signature. Their order and their repeats make no difference."""
    keys = {signature: signature for signature in signatures}
    names: set[str] = set()
    for _ in range(_ROUNDS):
        sizes = Counter(keys.values())
        opened, found = _opened(sizes, names)
        if not (moves := _shortened(sizes) | opened):
            break
        keys = {signature: moves.get(key, key) for signature, key in keys.items()}
        names |= found
    return keys


def _shortened(keys: Counter[str]) -> dict[str, str]:
    """Each key that is another one with a plural or an optional suffix."""
    return {
        key: shorter
        for key in keys
        for shorter in (_PLURAL.sub(r"\1", key), _SUFFIX.sub("", key))
        if shorter != key and shorter in keys and len(words_of(shorter)) >= 2
    }


def _opened(sizes: Counter[str], names: set[str]) -> tuple[dict[str, str], set[str]]:
    """Each key with holes where enough others have different words, and the words taken out."""
    spread = Counter(word for key in sizes for word in set(words_of(key)))
    guessed = {key: guesses(key, spread, names) for key in sizes}
    seen = defaultdict(set)
    for each in guessed.values():
        for general, slots in each.items():
            for slot in slots:
                if not slot.telling:
                    seen[general, slot.place].add(slot.word)

    def evidence(general: str, slot: Slot) -> int:
        # A key that already has a hole in this place vouches for it, the more the larger it is.
        vouched = sizes[general] + 1 if general in sizes and slot.fills_a_hole else 0
        return len(seen.get((general, slot.place), ())) + vouched

    moves, found = {}, set()
    for key, each in guessed.items():
        proven = [
            (min(evidence(general, slot) for slot in slots), general)
            for general, slots in each.items()
            if all(evidence(general, slot) >= slot.needs for slot in slots)
        ]
        if proven:
            moves[key] = max(proven)[1]
            found |= {slot.word for slot in each[moves[key]] if not slot.telling}
    return moves, found
