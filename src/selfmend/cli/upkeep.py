"""The verbs that check the installation, write and trust settings, and free disk space."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from selfmend.cli.questions import agreed_check, can_ask, confirm
from selfmend.cli.terminal import console, plain, prose, say
from selfmend.cli.verbs import Invocation, wait_for
from selfmend.core.errors import MissingCheckError, UsageError
from selfmend.core.text import plural, some_of

if TYPE_CHECKING:
    from selfmend.api.doctor import CheckComparison
    from selfmend.api.initializing import Initialized
    from selfmend.api.settings import TrustReport

MAX_ROWS = 20
MAX_UNEXPLAINED = 3
OTHER_CAUSES = (
    "A copy has `.venv/bin` and `node_modules/.bin` first on its PATH, so activate any environment "
    "here too. Or it may be chance, what your settings withhold, or what `--setup` can build."
)


def doctor(cli: Invocation) -> int:
    """Say what is usable here; with --check, whether a check runs in a copy as it does for you."""
    if cli.settings["check"] is not None:
        return _compare(cli)
    if any(value is not None for value in cli.settings.values()):
        raise UsageError("The flags for setup and the sandbox need --check CMD.")
    from selfmend.api.upkeep import doctor

    health = doctor(cli.directory)
    table = Table(box=None, show_header=False, pad_edge=False)
    for _ in ("mark", "name", "detail"):
        table.add_column(overflow="fold")  # A path that is cut short is of no use.
    for part in (*health.essentials, health.sandbox, *health.agents):
        mark = plain("ok", "green") if part.usable else plain("missing", "yellow")
        table.add_row(mark, plain(part.name, "bold"), prose(part.detail))
    cli.answer({"format": 1, **asdict(health)}, partial(say, table))
    return 0 if health.ready else 1


def _compare(cli: Invocation) -> int:
    from selfmend.api.doctor import compare

    found = wait_for(compare(cli.directory, cli.settings, _tell))
    cli.answer({"format": 1, **asdict(found)}, partial(_show_comparison, found))
    return 0 if found.same else 1


def _tell(text: str) -> None:
    say(prose(text), stderr=True)


def _show_comparison(found: "CheckComparison", *, with_lines: bool = True) -> None:
    if found.same:
        say(prose(f"`{found.check}` does the same in a copy as in your folder: it {found.home}."))
        say(prose(found.summary, "dim"))
        return
    table = Table("Test", "Your folder", "A copy", "", box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for one in found.differences[:MAX_ROWS]:
        cells = (one.test, one.home or "not run", one.copy or "not run", one.detail)
        table.add_row(*map(plain, cells))
    say(table)
    if rest := found.differences[MAX_ROWS:]:
        say(prose(f"{plural(len(rest), 'more test')}; `--json` lists all."))
    if found.settings and with_lines:
        extent = "part of the difference" if found.unexplained else "the difference"
        say(prose(f"\nThese lines in `selfmend.toml` close {extent}:\n"))
        say(plain("\n".join(found.settings), "bold"))
        say(prose("\nThey reach beyond the sandbox, so run `selfmend trust` after adding them."))
    if found.unexplained:
        tests = some_of(found.unexplained, MAX_UNEXPLAINED)
        say(prose(f"\nNo setting explains {tests}. {OTHER_CAUSES}"))


def init(
    cli: Invocation,
    force: Annotated[bool, typer.Option("--force", help="Replace the present settings.")] = False,
) -> int:
    """Write a selfmend.toml, after trying its check in a copy and, unsandboxed, in your folder."""
    from selfmend.api.initializing import initialize, present_settings

    if not force and can_ask() and (file := present_settings(cli.directory)):
        _tell(f"{file} has settings already.")
        if not (force := confirm("Set them aside for a new selfmend.toml?", default=False)):
            raise typer.Abort
    start = partial(initialize, cli.directory, tell=_tell, force=force)
    try:
        done = wait_for(start(cli.settings))
    except MissingCheckError as missing:  # Caught here, so that the question above is asked once.
        check = agreed_check(missing, "Try it, also in your own folder with no sandbox?")
        done = wait_for(start({**cli.settings, "check": check}))
    cli.answer({"format": 1, **asdict(done)}, partial(_show_initialized, done))
    return 0 if done.file else 1


def _show_initialized(done: "Initialized") -> None:
    _show_comparison(done.comparison, with_lines=not done.retry)
    if done.retry:
        say(prose("\nNothing was written. This widens the sandbox enough to close the difference:"))
        console().print(plain(f"  {done.retry}", "bold"), soft_wrap=True)  # To be copied whole.
    elif not done.file:
        say(prose("\nNothing was written. To use this check all the same, save as selfmend.toml:"))
        say(plain(f"\n{done.text}", "bold"))
    else:
        say(plain(f"\nWrote {done.file}:\n"))
        say(plain(done.text, "bold"))
        if done.trusted:
            say(prose("It reaches beyond the sandbox, so a clone will need `selfmend trust`."))
        say(
            prose("Next: `selfmend fix` while a test fails. Commit the file for `selfmend verify`.")
        )


def trust(
    cli: Invocation,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the trust back.")] = False,
) -> None:
    """Let the project's settings file, as it is now, reach beyond the sandbox."""
    from selfmend.api.settings import set_trust

    report = set_trust(cli.directory, trusted=not revoke)
    cli.answer({"format": 1, **asdict(report)}, partial(_show_trust, report))


def _show_trust(report: "TrustReport") -> None:
    if not report.trusted:
        say(prose("The project's settings file is not trusted now. Runs that began keep theirs."))
    elif not report.grants:
        say(plain(f"{report.file} is trusted, though nothing in it needs that."))
    else:
        say(plain(f"{report.file} is trusted until its text changes. It has:"))
        for grant in report.grants:
            say(plain(f"  {grant}", "bold"))
        say(prose("`selfmend trust --revoke` takes that back."))


def gc(
    cli: Invocation,
    days: Annotated[
        float | None,
        typer.Option(min=0, metavar="N", help="Also delete runs older than this, with their undo."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="With --days, also runs that wait or hold a pass.")
    ] = False,
) -> None:
    """Give back the disk space of idle copies, unused snapshots and removed worktrees."""
    from selfmend.api.upkeep import collect_garbage

    if force and days is None:
        raise UsageError("--force needs --days N, which says how old a run must be to go.")
    runs, freed, kept = collected = collect_garbage(cli.directory, days, force=force)
    text = f"Freed {freed / 1e6:,.1f} MB and deleted {plural(runs, 'run')}."
    if kept:
        text += (
            f" Kept what waits, is paused or holds work that was never applied: "
            f"{some_of(kept, MAX_ROWS)}. `--days {days or 0:g} --force` deletes that too."
        )
    elif days is None and not runs and not cli.directory.expanduser().is_dir():
        text += " The project may have moved, so its runs are kept. `--days 0` deletes them."
    cli.answer({"format": 1, **collected._asdict()}, partial(say, prose(text)))
