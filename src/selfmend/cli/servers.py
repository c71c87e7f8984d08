"""The verbs that start the web server and the MCP server."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from selfmend.cli.terminal import plain, say
from selfmend.cli.verbs import Invocation
from selfmend.core.errors import UsageError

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
    """Let a coding agent start fixes, read runs and record outcomes, over MCP."""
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
        raise UsageError(
            f"This needs the extra `{extra}`, since {error.name} is not installed. "
            f'In selfmend\'s folder, run `pip install ".[{extra}]"`.'
        ) from error
