"""A run as its own user reads it. Nothing here needs the engine."""

from pathlib import Path

from selfmend.api.home import open_home
from selfmend.api.results import Result, diff_of, result_of
from selfmend.core.errors import UsageError
from selfmend.core.text import plural, some_of
from selfmend.ledger import artifacts
from selfmend.workflow import frames


def show(directory: Path, reference: str) -> Result:
    with open_home(directory) as home:
        return result_of(home, home.log(reference))


def diff(directory: Path, reference: str) -> tuple[str, str]:
    """The run's id, and its best work as a patch."""
    with open_home(directory) as home:
        log = home.log(reference)
        return log.id, diff_of(home, log)


def frame(directory: Path, reference: str, number: int) -> tuple[str, int, str]:
    """The run's id, how many frames it has, and this one as XML."""
    with open_home(directory) as home:
        log = home.log(reference)
        count = frames.count(log.journal)
        if not 1 <= number <= count:
            raise UsageError(f"Run {log.id} has {plural(count, 'frame')}, counted from 1.")
        return log.id, count, frames.as_xml(frames.frame(log.journal, number).reports())


def artifact(directory: Path, reference: str, name: str) -> bytes:
    with open_home(directory) as home:
        log = home.log(reference)
        try:
            return artifacts.artifact(log, name)
        except KeyError:
            kept = some_of([one.name for one in artifacts.artifacts_of(log)], 20) or "none"
            raise UsageError(f"Run {log.id} has no artifact {name!r}. It has: {kept}.") from None
