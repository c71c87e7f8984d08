"""What a prompt asked for, which settles where code without a path belongs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Focus:
    path: str
    name: str = ""
    """The definition to write, such as `Cart.total`. It need not exist yet."""
    lines: range | None = None
    """The lines that the reply replaces, counted from 0, where no name describes them."""
    prefilled: bool = False
    """The prompt opened the reply's fence and stops at its end, so that fence is never closed."""
    others: tuple[str, ...] = ()
    """The other files that the prompt showed, likeliest first."""
