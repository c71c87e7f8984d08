"""List prices, for clients that state tokens before a cost or without one."""

from collections.abc import Iterable
from contextlib import suppress

from selfmend.core.usage import Usage


def at_list_price(
    provider: str, models: Iterable[str], inputs: int, outputs: int, read: int = 0, written: int = 0
) -> Usage:
    """These tokens, at the price of the first of `models` that has one.

    `inputs` includes those that were `read` from the cache or `written` to it.
    """
    import genai_prices

    with suppress(ValueError):  # The counts contradict each other.
        tokens = genai_prices.Usage(
            input_tokens=inputs,
            cache_read_tokens=read,
            cache_write_tokens=written,
            output_tokens=outputs,
        )
        for model in models:
            with suppress(LookupError):
                price = genai_prices.calc_price(tokens, model, provider_id=provider)
                return Usage(0, inputs, outputs, float(price.total_price))
    return Usage(0, inputs, outputs)
