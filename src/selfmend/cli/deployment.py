"""The verbs that serve others: the web and MCP servers, a worker, and a shared ledger."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from selfmend.cli.terminal import plain, prose, say
from selfmend.cli.verbs import Invocation, wait_for
from selfmend.core.errors import MissingExtraError
from selfmend.core.text import plural

if TYPE_CHECKING:
    from selfmend.web.server import Server


def serve(
    cli: Invocation,
    port: Annotated[
        int, typer.Option(min=0, max=65_535, metavar="N", help="0 takes any free one.")
    ] = 8742,
    host: Annotated[str, typer.Option(metavar="NAME", help="The address to bind.")] = "127.0.0.1",
) -> None:
    """Serve the dashboard and the HTTP API."""
    with _needing("web"):
        from selfmend.web.server import Server

    server = Server(cli.directory, host, port)
    cli.answer({"format": 1, "url": server.url, "link": server.link}, partial(_announce, server))
    sys.stdout.flush()
    if not server.private:
        warning = "Other machines can reach it, and the token travels unencrypted without a proxy."
        say(plain(f"Warning: {warning}", "yellow"), stderr=True)
    server.run()


def mcp(cli: Invocation) -> None:
    """Let a coding agent verify its work, start fixes and record outcomes, over MCP."""
    with _needing("mcp"):
        from selfmend.mcp import create_server

    with suppress(KeyboardInterrupt):
        create_server(cli.directory, cli.settings).run()


def _announce(server: "Server") -> None:
    say(plain("The dashboard is at ") + plain(server.link, "bold cyan"))
    token = "The token is SELFMEND_TOKEN. " if server.link == server.url else ""
    say(plain(f"Project: {server.site.shown()}", "dim"))
    say(plain(f"{token}Ctrl-C stops the server, and leaves any run going.", "dim"))


@contextmanager
def _needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{error.name} is not installed. This command", extra) from error


def worker(
    cli: Invocation,
    slots: Annotated[int, typer.Option(min=1, max=256, metavar="N", help="Jobs at once.")] = 4,
) -> None:
    """Do the agents' jobs of any run on the queue at SELFMEND_TEMPORAL, until stopped."""
    from selfmend.api.machines import work

    jobs = wait_for(work(slots, cli.settings, lambda text: say(prose(text), stderr=True)))
    said = prose(f"Stopped after {plural(jobs, 'job')}.")
    cli.answer({"format": 1, "jobs": jobs}, partial(say, said))


def copy_ledger(
    cli: Invocation,
    url: Annotated[str, typer.Argument(metavar="URL", help="postgresql://USER@HOST/DATABASE")],
) -> None:
    """Copy this project's ledger into a database that a team shares. It is safe to repeat."""
    from selfmend.api.machines import copy_ledger

    copied = copy_ledger(cli.directory, url)
    counts = {"runs": copied.rows["runs"], "rows": sum(copied.rows.values())}
    runs, rows = plural(counts["runs"], "run"), plural(counts["rows"], "row")
    said = prose(
        f"Copied {runs} ({rows} in all) to {copied.target}, as the project {copied.project}.\n"
        f"It is used wherever SELFMEND_DB names it. {copied.source} is kept."
    )
    cli.answer({"format": 1, **asdict(copied), **counts}, partial(say, said))
