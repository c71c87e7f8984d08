"""Scores definitions by the words that they share with the failing tests, as a search would."""

import math
import re
from collections import Counter
from collections.abc import Collection

from selfmend.code.clues import Clues
from selfmend.code.sources import ProjectFiles
from selfmend.code.units import Unit

_PART = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|e|s)$")
_READ_CHARACTERS = 20_000
_IN_TITLE = 3
_IN_NAME = 3
_GOOD_MATCH = 10  # The best of weak matches is still weak.


def similarities(
    sources: ProjectFiles, clues: Clues, units: Collection[tuple[str, Unit]]
) -> dict[tuple[str, Unit], float]:
    """From 0 to 1. Rare words count most, above all in a test's title and a definition's name."""
    query = dict.fromkeys(terms(" ".join(clues.names)), 1)
    query |= dict.fromkeys(terms(" ".join(clues.titles)), _IN_TITLE)
    texts = {(path, unit): sources.cached(_unit_terms, path)[unit] for path, unit in units}
    holders = Counter(term for text in texts.values() for term in text & query.keys())
    worth = {term: query[term] * math.log(len(texts) / count) for term, count in holders.items()}
    scores = {}
    for (path, unit), text in texts.items():
        in_text = sum(worth[term] for term in sorted(text & worth.keys()))
        in_name = sum(worth[term] for term in sorted(terms(unit.name) & worth.keys()))
        # A long text shares more words by chance.
        scores[path, unit] = (in_text + _IN_NAME * in_name) / math.log(10 + len(text))
    best = max([*scores.values(), _GOOD_MATCH])
    return {key: score / best for key, score in scores.items()}


def terms(text: str) -> set[str]:
    """Without case and endings, so that `parseDates` meets `test_parsing_a_date`."""
    return {_ENDING.sub("", part.lower()) for part in set(_PART.findall(text))}


def _unit_terms(sources: ProjectFiles, path: str) -> dict[Unit, set[str]]:
    lines = sources.lines(path)
    return {
        unit: terms("\n".join([unit.name, *unit.cut(lines)])[:_READ_CHARACTERS])
        for unit in sources.units(path)
        if unit.kind != "class"
    }
