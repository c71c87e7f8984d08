"""Groups signatures that differ only in variables that look like plain words.

`guesses` proposes which words are variables. `merge` accepts a guess when enough other signatures
have different words in the same place.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from selfmend.tuning.grouping.masks import HOLE, WORD, collapse
from selfmend.tuning.grouping.vocabulary import NAMING, POINTING, is_error_type, is_telling

_MAX_SLOTS = 4
_SPLIT = re.compile(f"({WORD.pattern})")
_AFTER_A_LABEL = ("=", " = ", "()", "::", "':", '":')

_ROUNDS = 4
_SUFFIX = re.compile(r"[ ,:;.-]{0,4}(?: \([^()]*\)| \[[^\[\]]*\]|<\*>)$")
_PLURAL = re.compile(r"(?<=<\*> )([a-z]{3,})s\b")


class WordSlot(NamedTuple):
    place: tuple[int, int]
    """Which of how many slots this is."""
    word: str
    telling: bool
    needs: int
    """How many different words must be seen in this place to make this one a variable."""
    fills_a_hole: bool
    """False for a word that would only vanish into the hole beside it, as in `user <*>`."""


def words_of(signature: str) -> list[str]:
    return [word for word in WORD.findall(signature.partition(": ")[2]) if word != HOLE]


def guesses(signature: str, spread: Counter[str], names: set[str]) -> dict[str, list[WordSlot]]:
    """The signature with a hole for each word in turn, and for its few likeliest at once.

    `spread` counts the signatures that hold each word; `names` were variables in others.
    """
    heading, _, template = signature.partition(": ")
    parts = _SPLIT.split(template)  # Words at the odd places, punctuation between them.
    words = [at for at in range(1, len(parts), 2) if parts[at] != HOLE]
    unique = {at for at in words if spread[parts[at]] == 1}
    most = max(1, min(_MAX_SLOTS, len(words) * 2 // 5))
    if len(unique) > most:
        return {}
    needs = {at: need for at in words if (need := _needs(parts, at, len(words), names))}
    rarest = sorted(needs, key=lambda at: (spread[parts[at]], needs[at]))
    likeliest = sorted(needs, key=lambda at: (needs[at], spread[parts[at]]))
    several = [order[:count] for order in (rarest, likeliest) for count in range(2, most + 1)]
    guessed = {}
    for chosen in [*several, *([at] for at in needs)]:
        if chosen and unique.issubset(chosen):  # With a word of its own left, it would match none.
            opened = parts.copy()
            for at in chosen:
                opened[at] = HOLE
            guessed[f"{heading}: {collapse(''.join(opened))}"] = [
                WordSlot(
                    (number, len(chosen)),
                    parts[at],
                    is_telling(parts[at]),
                    needs[at],
                    not (
                        parts[at].isalpha() and parts[at].islower() and _beside_a_hole(opened, at)
                    ),
                )
                for number, at in enumerate(sorted(chosen))
            ]
    return guessed


def _needs(parts: list[str], at: int, length: int, names: set[str]) -> int | None:
    word, gap, after = parts[at], parts[at - 1], parts[at + 1]
    if length < 2 or is_error_type(word) or after.startswith(_AFTER_A_LABEL):
        return None
    before = parts[at - 2].lower() if at > 1 else ""
    named = before in NAMING and gap.strip() in ("", ":", "(", "[")
    set_off = gap.endswith(("(", "[", "<", "'", '"'))
    if is_telling(word):
        return None if length < 4 else 6 if named or set_off or before in POINTING else 8
    if named or word in names:
        return 2 if length > 3 else 3
    if length < 3:
        return 8
    hinted = set_off or before in POINTING or not word.isalpha()
    return (3 if hinted else 4) + (length < 5)


def _beside_a_hole(parts: list[str], at: int) -> bool:
    return parts[max(at - 2, 0) : at] == [HOLE, " "] or parts[at + 1 : at + 3] == [" ", HOLE]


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

    def evidence(general: str, slot: WordSlot) -> int:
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
