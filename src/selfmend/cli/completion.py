"""What the shell offers at a Tab. It runs at each key press, so it imports next to nothing."""

from copy import copy
from pathlib import Path
from typing import Any

import typer


class QuickCompletion:
    """Spares a command two slow imports of typer's, while it completes a line."""

    def get_params(self, ctx: Any) -> list[Any]:
        """Values stay as they were typed, since converting one imports pydantic."""
        parameters: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        if ctx.resilient_parsing:
            parameters = list(map(copy, parameters))
            for parameter in parameters:
                parameter.process_value = lambda _ctx, value: value
        return parameters

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        """Without descriptions, which zsh and fish would get through a Markdown parser."""
        items: list[Any] = super().shell_complete(ctx, incomplete)  # type: ignore[misc]
        for item in items:
            item.help = None
        return items


def run_references(ctx: typer.Context, incomplete: str) -> list[str]:
    from selfmend.api.run_ids import recent_run_ids

    ids = recent_run_ids(Path(ctx.params.get("directory") or "."))
    return [one for one in ("last", *ids) if one.startswith(incomplete)]
