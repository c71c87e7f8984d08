"""What the shell offers at a Tab. It runs at each key press, so it imports next to nothing."""

from pathlib import Path
from typing import Any

import typer


class WithoutDescriptions:
    """For zsh and fish, typer renders each one through a Markdown parser that is slow to import."""

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        items: list[Any] = super().shell_complete(ctx, incomplete)  # type: ignore[misc]
        for item in items:
            item.help = None
        return items


def run_references(ctx: typer.Context, incomplete: str) -> list[str]:
    from selfmend.api.run_ids import recent_run_ids

    ids = recent_run_ids(Path(ctx.params.get("directory") or "."))
    return [one for one in ("last", *ids) if one.startswith(incomplete)]
