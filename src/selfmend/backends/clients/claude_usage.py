"""What a run of Claude Code has consumed. It states its cost only at its very end."""

import re
from contextlib import suppress

from selfmend.backends.clients.stream import Event, is_amount, total
from selfmend.core.usage import Usage

VERSION = re.compile(r"(claude-[a-z]+-\d+)(?:-(\d\d?)\b)?")


class Meter:
    """A running estimate from list prices, for a run that may be killed before it reports."""

    def __init__(self) -> None:
        self._messages: dict[str, tuple[str, dict[str, int], Usage]] = {}

    @property
    def usage(self) -> Usage:
        return sum((usage for _, _, usage in self._messages.values()), Usage(calls=1))

    def count(self, message_id: str, counts: Event, model: str = "") -> None:
        """Several events restate one message's counts, and the latest may lack some."""
        model, known, _ = self._messages.get(message_id, (model, {}, None))
        known = {key: max(total(counts, key), known.get(key, 0)) for key in {*counts, *known}}
        self._messages[message_id] = model, known, _estimate(model, known)


def stated_usage(result: Event) -> Usage | None:
    """The program's own account. Its `usage` field leaves out subagents and a cut-off turn."""
    match result:
        case {"modelUsage": dict(models), "total_cost_usd": int(cost) | float(cost)} if is_amount(
            cost
        ):
            counts = [model for model in models.values() if isinstance(model, dict)]
            inputs = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
            return Usage(
                calls=1,
                input_tokens=sum(total(model, *inputs) for model in counts),
                output_tokens=sum(total(model, "outputTokens") for model in counts),
                cost_usd=float(cost),
            )
    return None


def load_prices() -> None:
    """Loading takes most of a second, which should not pass inside the event loop."""
    _estimate("claude-opus-5", {})


def _estimate(model: str, counts: Event) -> Usage:
    import genai_prices

    read = total(counts, "cache_read_input_tokens")
    written = total(counts, "cache_creation_input_tokens")
    inputs, outputs = total(counts, "input_tokens") + read + written, total(counts, "output_tokens")
    tokens = genai_prices.Usage(
        input_tokens=inputs,
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=outputs,
    )
    for name in _with_predecessors(model):
        with suppress(LookupError):
            price = genai_prices.calc_price(tokens, name, provider_id="anthropic")
            return Usage(0, inputs, outputs, float(price.total_price))
    return Usage(0, inputs, outputs)


def _with_predecessors(model: str) -> list[str]:
    """The program's default model is often newer than our price list."""
    if not (version := VERSION.search(model)):
        return [model]
    major, minor = version[1], int(version[2] or 0)
    return [model, *(f"{major}-{earlier}" for earlier in range(minor, 0, -1)), major]
