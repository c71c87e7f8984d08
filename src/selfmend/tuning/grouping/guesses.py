"""Guesses which words of a signature are variables, and says what proof each guess needs."""

import re
from collections import Counter
from typing import NamedTuple

from selfmend.tuning.grouping.masking import HOLE, WORD, collapse
from selfmend.tuning.grouping.vocabulary import NAMING, POINTING, is_error_type, is_telling

_MAX_SLOTS = 4
_SPLIT = re.compile(f"({WORD.pattern})")
_AFTER_A_LABEL = ("=", " = ", "()", "::", "':", '":')


class Slot(NamedTuple):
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


def guesses(signature: str, spread: Counter[str], names: set[str]) -> dict[str, list[Slot]]:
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
                Slot(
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
