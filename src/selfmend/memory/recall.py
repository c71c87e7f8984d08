"""Chooses what one task is given of the earlier fixes, by how like its own their symptoms were."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from selfmend.code.similarity import terms
from selfmend.core.check import Verdict
from selfmend.core.evidence import Place, Precedent
from selfmend.core.memory import Memory
from selfmend.core.templates import render
from selfmend.memory.precedents import MAX_CHARACTERS, symptoms_of

RELATED = 0.2
"""The least likeness at which an earlier fix says anything about a task."""
SIMILAR = 0.4
_NEAREST = 5
_HINTS = 3
_NOTES = 4
_SMALL_EXAMPLE = 800
"""Characters. A small model reads slowly, and half of a diff would be no example."""
_STOCK = terms(
    "test tests spec should assert assertion error failed returned expected actual equal "
    "true false none not the and with for is to of in it py js ts"
)


@dataclass(frozen=True)
class Recalled:
    places: Mapping[Place, float] = field(default_factory=dict)
    """From 0 to 1: how like this task's were the symptoms of a fault that lay there."""
    text: str = ""
    """For the prompt."""


def recall(
    precedents: Sequence[Precedent],
    task: str,
    verdict: Verdict | None,
    kinds: Collection[Memory],
    *,
    has_tools: bool = False,
    small: bool = False,
) -> Recalled:
    """`precedents` has the newest first. Only an agent with tools could use a hint or a note."""
    near = nearest(precedents, task, verdict, RELATED)
    places: dict[Place, float] = {}
    for precedent, likeness in near:
        for place in precedent.places:
            places.setdefault(place, likeness)
    examples = (one for one, _ in near if not small or len(one.solution) <= _SMALL_EXAMPLE)
    notes = dict.fromkeys(note for precedent in precedents for note in precedent.notes)
    text = render(
        __package__,
        "recalled.jinja",
        hints=list(places)[:_HINTS] if has_tools and "hints" in kinds else [],
        notes=list(notes)[:_NOTES] if has_tools and "notes" in kinds else [],
        example=next(examples, None) if "example" in kinds else None,
    )
    return Recalled(places if "places" in kinds else {}, text)


def nearest(
    precedents: Sequence[Precedent], task: str, verdict: Verdict | None, least: float
) -> list[tuple[Precedent, float]]:
    """The few most like the task, each with the share of words in their tasks or their failures."""
    asked, seen = _words(task), _words(symptoms_of(verdict))
    scored = [
        (one, max(_shared(asked, _words(one.task)), _shared(seen, _words(one.symptoms))))
        for one in precedents
    ]
    return sorted((one for one in scored if one[1] >= least), key=lambda one: -one[1])[:_NEAREST]


def _words(text: str) -> set[str]:
    return terms(text[:MAX_CHARACTERS]) - _STOCK


def _shared(one: set[str], other: set[str]) -> float:
    return len(one & other) / (len(one | other) or 1)
