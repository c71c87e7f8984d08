"""What `--help` prints.

Typer's rich pages import a Markdown parser, which is slow, and cut long flags short in a narrow
terminal. Its plain pages cannot group verbs or flags under headings.
"""

import inspect
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from rich.table import Table
from typer.core import TyperArgument, TyperCommand, TyperGroup

from selfmend.cli.completion import QuickCompletion
from selfmend.cli.terminal import plain, prose, say

Row = tuple[str, str, str]
"""A heading, a verb or flag, and what it does."""


class Overview(QuickCompletion, TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        verbs = self.commands.values()
        rows = [(vars(verb)["rich_help_panel"], str(verb.name), verb.help or "") for verb in verbs]
        _page(f"{ctx.command_path} [--version] VERB ...", self.help, rows)
        say(prose(f"\n`{ctx.command_path} VERB --help` lists a verb's flags."))
        say(prose(f"`{ctx.command_path} --install-completion` has your shell complete them."))


class VerbPage(QuickCompletion, TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        shown = [one for one in self.get_params(ctx) if not getattr(one, "hidden", False)]
        arguments = [_argument(one) for one in shown if isinstance(one, TyperArgument)]
        _page(" ".join([ctx.command_path, *arguments, "[FLAGS]"]), self.help, map(_row, shown))


def _argument(parameter: TyperArgument) -> str:
    name = (parameter.metavar or parameter.name or "").strip("[].").upper()
    name += "" if parameter.nargs == 1 else "..."
    return name if parameter.required else f"[{name}]"


def _row(parameter: Any) -> Row:
    text, default = parameter.help or "", parameter.default
    if default and type(default) in (int, float, str) and parameter.show_default:
        text += f" Default: {default}."
    if isinstance(parameter, TyperArgument):
        return "Arguments", _argument(parameter), text
    flags = "\n".join([", ".join(sorted(parameter.opts, key=len)), *parameter.secondary_opts])
    if not parameter.is_flag:
        flags += f" {parameter.metavar or parameter.name.upper()}"
    return parameter.rich_help_panel or "Flags", flags, text


def _page(usage: str, summary: str | None, rows: Iterable[Row]) -> None:
    say(plain("Usage: ", "yellow") + plain(usage, "bold"))
    say(prose(f"\n{inspect.cleandoc(summary or '')}"))
    sections: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    width = 0
    for heading, name, text in rows:
        sections[heading].append((name, text))
        width = max(width, *map(len, name.split("\n")))
    for heading, entries in sections.items():
        table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
        table.add_column(min_width=width, no_wrap=True)
        table.add_column(overflow="fold")
        for name, text in entries:
            table.add_row(plain(name, "bold cyan"), prose(text))
        say(plain(f"\n{heading}", "bold"))
        say(table)
