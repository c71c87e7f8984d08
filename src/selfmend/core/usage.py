"""What calls to agents have consumed."""

from dataclasses import dataclass
from typing import TypeVar

_Amount = TypeVar("_Amount", int, float)


@dataclass(frozen=True)
class Usage:
    """Calls, tokens and cost. `None` means unknown, which is never shown as zero."""

    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None

    @property
    def tokens(self) -> int | None:
        return _sum_known(self.input_tokens, self.output_tokens)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            _sum_known(self.input_tokens, other.input_tokens),
            _sum_known(self.output_tokens, other.output_tokens),
            _sum_known(self.cost_usd, other.cost_usd),
        )


def _sum_known(first: _Amount | None, second: _Amount | None) -> _Amount | None:
    if first is None:
        return second
    return first if second is None else first + second
