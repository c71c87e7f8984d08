"""The flags and the output of `improve --prompt-for`, which searches for a better prompt."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from selfmend.cli.terminal import plain, prose, say
from selfmend.cli.verbs import EXIT_CODES, Invocation, wait_for
from selfmend.core.defaults import PROMPT_CALLS

if TYPE_CHECKING:
    from selfmend.core.change import Change


def _flag(name: str, metavar: str, text: str) -> object:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="A better prompt")


TaskType = Annotated[
    str | None, _flag("--prompt-for", "TASK_TYPE", "Search for one, in place of the cycle.")
]
Agent = Annotated[
    str | None, _flag("--agent", "SPEC", "The agent to prompt, to bench, or to write lessons.")
]
First = Annotated[
    Path | None, _flag("--prompt-file", "FILE", "The prompt to start from, if it has none yet.")
]
Examples = Annotated[
    Path | None, _flag("--examples", "FILE", "CSV or JSON Lines. Default: the outcomes' examples.")
]
Columns = Annotated[
    list[str] | None, _flag("--map", "FIELD=COLUMN", "The file's column for input or expected.")
]
Scorer = Annotated[
    str | None,
    _flag("--scorer", "FILE:FUNCTION", "Of input, output and expected. Default: exact match."),
]
Judge = Annotated[str | None, _flag("--judge", "SPEC", "An agent that scores the answers.")]
Reflector = Annotated[
    str | None, _flag("--reflector", "SPEC", "Rewrites the instructions. Default: the agent.")
]
Calls = Annotated[int | None, _flag("--calls", "N", f"To all agents. Default: {PROMPT_CALLS}.")]
Jobs = Annotated[int | None, _flag("--jobs", "N", "Calls at once. Default: 1.")]


@dataclass(frozen=True)
class Flags:
    agent: str | None
    prompt_file: Path | None
    examples: Path | None
    map: Sequence[str] | None
    scorer: str | None
    judge: str | None
    reflector: str | None
    calls: int | None
    jobs: int | None


def search(
    cli: Invocation,
    task_type: str,
    flags: Flags,
    describe: Callable[[Sequence["Change"], Path], None],
    *,
    fresh: bool,
) -> int:
    from selfmend.api import changes, prompts
    from selfmend.api.launch import Watcher
    from selfmend.api.outcomes import project_config
    from selfmend.api.tuning import read_prompt
    from selfmend.cli.progress import progress

    options = prompts.Options(
        flags.agent,
        read_prompt(flags.prompt_file) if flags.prompt_file else None,
        flags.examples,
        dict(pair.partition("=")[::2] for pair in flags.map or ()),
        prompts.load_score(flags.scorer, flags.judge),
        flags.reflector,
        PROMPT_CALLS if flags.calls is None else flags.calls,
        1 if flags.jobs is None else flags.jobs,
        fresh=fresh,
    )
    config = project_config(cli.directory)
    with progress(stderr=cli.json) as on_event:
        watcher = Watcher(on_event, signals=True)
        found = wait_for(prompts.improve_prompt(config, task_type, options, cli.settings, watcher))
    change = found.fix and changes.find(cli.directory, found.fix.id)

    def show() -> None:
        say()
        if change:
            describe([change], cli.directory)
        else:
            say(prose(found.summary))
        say(plain(found.usage.summary, "dim"))

    document = {name: getattr(found, name) for name in ("status", "summary", "prompt", "run_id")}
    document |= {"usage": asdict(found.usage), "change": change and changes.to_json(change)}
    cli.answer({"format": 1, **document}, show)
    return EXIT_CODES.get(found.status, 1)
