"""What a search for a prompt and the writing of lessons share: `selfmend resume` takes neither."""

import re

from selfmend.api.home import Home
from selfmend.api.results import Result
from selfmend.core.durations import format_duration
from selfmend.core.ending import Ending
from selfmend.core.settings import Settings
from selfmend.core.text import plural

_RESUME = re.compile(r"\s*(?:To go on, run |Correct it, then |Run )?`selfmend resume .*")


def limits_of(calls: int, settings: Settings) -> str:
    money, time = f"${settings.cost_limit:g}", format_duration(settings.max_time)
    return f"{plural(calls, 'call')}, {money} and {time} in all"


def advise(home: Home, result: Result, instead: str) -> str:
    """Replaces the stored advice to resume a run that was cut short, and returns the new."""
    advice = f"{_RESUME.sub('', result.recommendation)} {instead}"
    home.ledger.update(result.run_id, ending=Ending(result.status, advice))
    return advice
