"""Refuses a lesson that quotes a user, or says more than its failures show. Pure.

Each refusal is a `ValueError` that is worded for the agent, and holds no text of an outcome.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from selfmend.tuning.lessons.cases import MIN_FAILURES

MAX_CHARACTERS = 300
QUOTED_WORDS = 4
"""So many words in a row are a quotation."""

# Scripts without spaces have no words to count, so each character stands for one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+")
_WITHIN_A_SENTENCE = re.compile(r"(?<=[\w,]) [(\"'`\u201c\u2018]?(\w+)")
_CAUSE = re.compile(
    r"\b(?:because|since|due to|owing to|caus(?:e[sd]?|ing)|reasons?|stems? from"
    r"|results? (?:of|from)|(?:leads?|led) to|therefore|thus|which is why|probably|likely)\b"
)
_NO_ONES_NAME = re.compile(
    r"(?:API|CSV|HTML|HTTP|ID|ISO|JSON|PDF|SQL|URL|UTC|UTF|XML|YAML)s?|I|Markdown|\d\d?"
)
_EXCEPTION = re.compile(r"[A-Z]\w+(?:Error|Exception)")


def require_support(evidence: Iterable[tuple[int, str]], shown: Sequence[Mapping[str, str]]) -> int:
    """How many of the failures that were `shown` really hold the words cited from them."""
    supporting = set()
    for number, quote in evidence:
        cited = _words(quote)
        fields = [*map(_words, shown[number - 1].values())] if 0 < number <= len(shown) else []
        if not cited or not any(_holds(field, cited) for field in fields):
            raise ValueError(f"Failure {number} does not hold the words that are cited from it.")
        # A single word could be found in any failure, unless it is all that a field says.
        if len(cited) > 1 or cited in fields:
            supporting.add(number)
    if len(supporting) < MIN_FAILURES:
        raise ValueError(f"The evidence must cite a phrase from each of {MIN_FAILURES} failures.")
    return len(supporting)


def require_general(lesson: str, private: Sequence[str], prompt: str) -> None:
    """`private` is the users' text. What the task's `prompt` says already is no secret."""
    if len(lesson) > MAX_CHARACTERS or not lesson.isprintable():
        raise ValueError(f"The lesson must be one line of at most {MAX_CHARACTERS} characters.")
    if cause := _CAUSE.search(lesson.casefold()):
        raise ValueError(f"The lesson gives a cause ({cause[0]!r}). Say only what to do.")
    if _quotes(_words(lesson), [*map(_words, private)], _words(prompt)):
        raise ValueError("The lesson repeats words of a task. Use your own.")
    if _names_something(lesson, private, prompt):
        raise ValueError("The lesson holds a name, a number or an address. Keep it general.")


def _quotes(lesson: list[str], texts: list[list[str]], prompt: list[str]) -> bool:
    runs = (lesson[at : at + QUOTED_WORDS] for at in range(len(lesson) - QUOTED_WORDS + 1))
    # Anyone may write "at the end of".
    telling = (run for run in runs if sum(len(w) > 3 or not w.isascii() for w in run) > 1)
    everything = "\n".join(f" {' '.join(text)} " for text in texts)
    return any(f" {' '.join(run)} " in everything and not _holds(prompt, run) for run in telling)


def _names_something(lesson: str, private: Sequence[str], prompt: str) -> bool:
    """A name is a user's if the outcomes hold it, and made up if they do not."""
    everything = "\n".join(private)
    theirs, public = set(_WORD.findall(everything)), set(_words(prompt))
    # A word that is capitalised wherever it occurs is a name however the lesson spells it.
    names = {name.casefold() for name in _names(everything) if name.lower() not in theirs}
    found = _names(lesson) | {word for word in _WORD.findall(lesson) if word.casefold() in names}
    return bool(re.search(r"\w@\w|://|\w\w\.[a-z]{2}", lesson)) or any(
        name.casefold() not in public
        and not _NO_ONES_NAME.fullmatch(name)
        and not (_EXCEPTION.fullmatch(name) and name in theirs)
        for name in found
    )


def _names(text: str) -> set[str]:
    """Its proper nouns, numbers and identifiers."""
    nouns = {word for word in _WITHIN_A_SENTENCE.findall(text) if word[0].isupper()}
    return nouns | {word for word in set(_WORD.findall(text)) if re.search(r"[\d_]|.[A-Z]", word)}


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _holds(words: list[str], run: list[str]) -> bool:
    return f" {' '.join(run)} " in f" {' '.join(words)} "
