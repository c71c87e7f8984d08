"""Chooses a technique for a situation, and has it say what to do."""

from collections.abc import AsyncIterator, Callable, Mapping
from random import Random

from selfmend.core.ending import Halt
from selfmend.core.errors import SelfmendError
from selfmend.core.evidence import Tally
from selfmend.intervention import choice
from selfmend.intervention.remedies import Remedy, Reorder
from selfmend.intervention.technique import Situation, Technique


async def offers(
    techniques: Mapping[str, Technique],
    situation: Situation,
    results: Mapping[str, Tally],
    random: Random,
    warn: Callable[[str], None],
) -> AsyncIterator[tuple[str, Remedy | None]]:
    """What each suitable technique offers, the most promising first. A faulty one has nothing."""
    suitability = {}
    for name, technique in techniques.items():
        try:
            suitability[name] = float(technique.suitability(situation))
        except Exception as error:
            warn(f"The technique {name} is passed over, since it raised {error!r}.")
    for name in choice.rank(suitability, results, random):
        try:
            remedy = await techniques[name].apply(situation)
        except (Halt, SelfmendError):
            raise
        except Exception as error:
            warn(f"The technique {name} is passed over, since it raised {error!r}.")
            remedy = None
        if remedy is not None and not _is_possible(remedy, situation):
            warn(f"The technique {name} is passed over, since {remedy!r} cannot be carried out.")
            remedy = None
        yield name, remedy


def _is_possible(remedy: object, situation: Situation) -> bool:
    if isinstance(remedy, Reorder):
        return remedy.first in situation.other_tasks
    return isinstance(remedy, Remedy)
