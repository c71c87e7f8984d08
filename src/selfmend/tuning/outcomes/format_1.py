"""How format 1 read a row, which tells whether an older store holds that row already."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from selfmend.tuning.outcomes.fields import field_of, is_blank, letters, read_row

_NAMES = """
    id at ts timestamp datetime created_at time date source task_type task task_name success
    succeeded ok passed quality issues issue error_message error_msg error model duration_ms
    latency_ms elapsed_ms duration_s duration_seconds duration notes note tags tag metadata
    input_tokens prompt_tokens tokens_in output_tokens completion_tokens tokens_out cost_usd cost
    policy_version trial arm
"""
"""All that it knew. It kept any other column as metadata."""
_KNOWN = frozenset(map(letters, _NAMES.split()))


@lru_cache(maxsize=256)
def unknown(columns: tuple[str, ...]) -> frozenset[str]:
    """Those that have come to stand for a field since."""
    return frozenset(name for name in columns if field_of(name) and letters(name) not in _KNOWN)


def fields_of(raw: Mapping[str, Any], day_first: bool | None) -> dict[str, Any]:
    """As `read_row`. Stored ids are digests of this, so its exact shape matters."""
    newer = unknown(tuple(raw))
    fields = read_row({name: raw[name] for name in raw if name not in newer}, day_first)
    if kept := {name: raw[name] for name in raw if name in newer and not is_blank(raw[name])}:
        fields["metadata"] = {**kept, **fields.get("metadata", {})}
    return fields
