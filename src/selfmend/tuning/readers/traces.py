"""Reads OpenTelemetry traces in OTLP JSON, whose spans follow the GenAI conventions.

The outermost GenAI span is one task. The spans inside it add only their tokens and their model.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from selfmend.core.errors import UsageError
from selfmend.tuning.readers.json_files import BadJsonError, decode
from selfmend.tuning.readers.rows import RawRow

STARTS = re.compile(r'[\s\[]*+\{\s*+"resource(?:Spans|Logs|Metrics)"')

_OPERATION = "gen_ai.operation.name"
_NO_TASK = {"create_agent", "execute_tool"}
_ERROR = ("2", "STATUS_CODE_ERROR")
# Each attribute is followed by the name that earlier versions of the conventions gave it.
_TOKENS = {
    "input_tokens": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
    "output_tokens": ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
}
_MODEL = ("gen_ai.request.model", "gen_ai.response.model")
_TASK_TYPE = ("gen_ai.agent.name", "gen_ai.workflow.name", _OPERATION)
_GAP = re.compile(r"[\s\0\ufeff]*+")
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)

SpanId = tuple[str, str]


@dataclass(frozen=True)
class _Span:
    line: int
    id: SpanId
    parent: SpanId
    service: object
    attributes: dict[str, Any]
    fields: dict[str, Any]

    @property
    def is_task(self) -> bool:
        generative = any(map(self.attributes.get, (_OPERATION, *_MODEL)))
        return generative and str(self.attributes.get(_OPERATION)) not in _NO_TASK

    def first_of(self, names: tuple[str, ...]) -> Any:
        return next((self.attributes[name] for name in names if name in self.attributes), None)


def read_traces(text: str) -> Iterator[RawRow]:
    """The tasks in one export, or in one export to a line as the Collector's file exporter has."""
    spans: dict[SpanId, _Span] = {}
    for line, export in _exports(text):
        try:
            if isinstance(export, BadJsonError):
                yield RawRow(line, str(export))
            else:
                spans |= {span.id: span for span in _spans(line, export)}
        except _MALFORMED:
            yield RawRow(line, "this is not an OTLP export of spans")
    tasks: defaultdict[SpanId, list[_Span]] = defaultdict(list)
    for span in spans.values():
        if span.is_task:
            tasks[_outermost(span, spans).id].append(span)
    if not tasks:
        raise UsageError("is OTLP, but has no whole span with gen_ai.operation.name or a model.")
    for task, members in tasks.items():
        span = spans[task]
        try:
            yield RawRow(span.line, _outcome(span, members))
        except _MALFORMED:
            yield RawRow(span.line, f"the span {task[1][:16]} lacks its times, or has a bad number")


def _exports(text: str) -> Iterator[tuple[int, object]]:
    line, start, at = 1, 0, 0
    while (gap := _GAP.match(text, at)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, at = decode(text, start)
        except BadJsonError as error:
            value, at = error, text.find("\n{", start) + 1 or len(text)
        yield from ((line, one) for one in (value if isinstance(value, list) else [value]))


def _spans(line: int, export: Any) -> Iterator[_Span]:
    for resource in export.get("resourceSpans", ()):
        service = _attributes(resource.get("resource") or {}).get("service.name")
        scopes = resource.get("scopeSpans", ())
        for span in (span for scope in scopes for span in scope.get("spans", ())):
            trace, parent = span["traceId"].lower(), (span.get("parentSpanId") or "").lower()
            own = trace, span["spanId"].lower()
            yield _Span(line, own, (trace, parent), service, _attributes(span), span)


def _attributes(holder: Any) -> dict[str, Any]:
    """Each value is wrapped in an object whose one key names its type, such as `intValue`."""
    pairs = ((one["key"], one.get("value") or {}) for one in holder.get("attributes") or ())
    return {key: value for key, wrapped in pairs for value in wrapped.values()}


def _outermost(span: _Span, spans: dict[SpanId, _Span]) -> _Span:
    found, seen = span, {span.id}
    while span.parent in spans and span.parent not in seen:
        span = spans[span.parent]
        seen.add(span.id)
        found = span if span.is_task else found
    return found


def _outcome(span: _Span, members: list[_Span]) -> dict[str, Any]:
    start, end = (int(span.fields[f"{edge}TimeUnixNano"]) for edge in ("start", "end"))
    failed = str((span.fields.get("status") or {}).get("code")) in _ERROR
    failed = failed or "error.type" in span.attributes
    models = (one.first_of(_MODEL) for one in (span, *reversed(members)))
    return {
        "id": ":".join(span.id),
        "timestamp": end,
        "source": span.service or "opentelemetry",
        "task_type": span.first_of(_TASK_TYPE) or span.fields.get("name"),
        "success": not failed,
        "error": _error(span) if failed else None,
        "model": next(filter(None, models), None),
        "duration_ms": round((end - start) / 1e6),
        **{field: _tokens(span, members, names) for field, names in _TOKENS.items()},
    }


def _tokens(span: _Span, members: list[_Span], names: tuple[str, ...]) -> int | None:
    """The task's own count, or else the sum of its calls'. An inner agent's would count twice."""
    if (own := span.first_of(names)) is not None:
        return int(own)
    calls = (one for one in members if not str(one.attributes.get(_OPERATION)).startswith("invoke"))
    counts = [int(count) for one in calls if (count := one.first_of(names)) is not None]
    return sum(counts) if counts else None


def _error(span: _Span) -> str:
    events = (one for one in span.fields.get("events") or () if one.get("name") == "exception")
    raised = next(map(_attributes, events), {})
    kind = span.attributes.get("error.type") or raised.get("exception.type")
    message = (span.fields.get("status") or {}).get("message") or raised.get("exception.message")
    kind = f"HTTP {kind}" if str(kind).isdecimal() else kind
    return ": ".join(str(part) for part in (kind, message) if part and part != "_OTHER")
