"""The list of verbs that `selfmend --help` prints."""

from itertools import groupby
from typing import Any

from rich.table import Table
from typer.core import TyperGroup

from selfmend.cli.terminal import plain, prose, say


class Overview(TyperGroup):
    """Typer's own list would import a Markdown parser and a highlighter, and use neither."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        say(plain("Usage: ", "yellow") + plain(f"{ctx.command_path} [--version] VERB ...", "bold"))
        say(f"\n{self.help}")
        width = max(map(len, self.commands))
        for panel, verbs in groupby(self.commands.values(), lambda v: vars(v)["rich_help_panel"]):
            table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
            for verb in verbs:
                table.add_row(plain(f"{verb.name:{width}}", "bold cyan"), verb.help)
            say(plain(f"\n{panel}", "bold"))
            say(table)
        say(prose(f"\n`{ctx.command_path} VERB --help` lists a verb's flags."))
