"""The output of `improve --lessons`, in which an agent writes lessons from failures."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from selfmend.cli.terminal import plain, prose, say
from selfmend.cli.verbs import EXIT_CODES, Invocation, wait_for

if TYPE_CHECKING:
    from selfmend.core.change import Change


def write(
    cli: Invocation, agent: str | None, describe: Callable[[Sequence["Change"], Path], None]
) -> int:
    from selfmend.api import changes, lessons
    from selfmend.api.launch import Watcher
    from selfmend.api.outcomes import project_config
    from selfmend.cli.progress import progress

    config = project_config(cli.directory)
    with progress(stderr=cli.json) as on_event:
        watcher = Watcher(on_event, signals=True)
        found = wait_for(lessons.write_lessons(config, agent, cli.settings, watcher))
    proposed = [changes.find(cli.directory, fix.id) for fix in found.fixes]

    def show() -> None:
        if proposed:
            say()
            describe(proposed, cli.directory)
        for note in found.notes:
            say(prose(note))
        if found.run_id:
            say(plain(found.usage.summary, "dim"))

    document = {name: value for name, value in asdict(found).items() if name != "fixes"}
    cli.answer({"format": 1, **document, "changes": [*map(changes.to_json, proposed)]}, show)
    return EXIT_CODES.get(found.status, 1)
