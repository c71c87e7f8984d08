"""What calls to agents have consumed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from selfmend.core.text import plural

_Amount = TypeVar("_Amount", int, float)


@dataclass(frozen=True)
class Usage:
    """Calls, tokens and cost. `None` means unknown, which is never shown as zero."""

    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    cost_is_partial: bool = False
    """The cost leaves out calls of unknown price."""

    @property
    def tokens(self) -> int | None:
        return _sum_known(self.input_tokens, self.output_tokens)

    @property
    def cost(self) -> str:
        if self.cost_usd is None:
            return "unknown" if self.calls else "$0.00"
        if self.cost_is_partial and not self.cost_usd:
            return "unknown"
        amount = f"${self.cost_usd:,.{4 if 0 < self.cost_usd < 0.1 else 2}f}"
        return f"at least {amount}" if self.cost_is_partial else amount

    @property
    def summary(self) -> str:
        if not self.calls:
            return "no calls"
        tokens = "tokens unknown" if self.tokens is None else plural(self.tokens, "token")
        return f"{plural(self.calls, 'call')}, {tokens}, cost {self.cost}"

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            _sum_known(self.input_tokens, other.input_tokens),
            _sum_known(self.output_tokens, other.output_tokens),
            _sum_known(self.cost_usd, other.cost_usd),
            self.cost_is_partial or other.cost_is_partial,
        )

    def leaving_out(self, unpriced_calls: int) -> "Usage":
        """This sum, marked as partial if it has a cost and so many of its calls have none."""
        return replace(self, cost_is_partial=bool(unpriced_calls) and self.cost_usd is not None)


def total(parts: Iterable[Usage]) -> Usage:
    """Their sum, marked as partial if only some have a price."""
    parts = list(parts)
    unpriced = sum(one.cost_is_partial or one.cost_usd is None for one in parts if one.calls)
    return sum(parts, Usage()).leaving_out(unpriced)


def _sum_known(first: _Amount | None, second: _Amount | None) -> _Amount | None:
    if first is None:
        return second
    return first if second is None else first + second
