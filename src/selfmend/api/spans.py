"""A run, its nodes and its calls as OpenTelemetry spans. No prompt, reply or command is in them."""

from typing import Any

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode, TracerProvider

from selfmend.backends.hosted.backend import PROVIDERS
from selfmend.backends.specs import KINDS
from selfmend.core import events
from selfmend.core.backend import AgentError, Ask, Reply, Request
from selfmend.core.ending import FINISHED, WAITING
from selfmend.core.tree import UNDER_WAY, parent_of
from selfmend.core.usage import Usage
from selfmend.runtime.context import RunContext

_NO_FAULT = (*FINISHED, *WAITING, "interrupted")
_PROVIDERS = {
    "claude": "anthropic",
    "codex": "openai",
    "openai-responses": "openai",
    "azure": "azure.ai.openai",
    "azure-responses": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "google": "gcp.gemini",
    "google-cloud": "gcp.vertex_ai",
    "mistral": "mistral_ai",
    "moonshotai": "moonshot_ai",
    "xai": "x_ai",
}
"""The GenAI conventions' names for providers, where they differ from ours."""
_COMMANDS = ("cmd", "cmd+tools", "acp")
_AGENTS = {*KINDS, *_COMMANDS} - {*PROVIDERS, "local"}


class Spans:
    def __init__(self, run: RunContext, kind: str, provider: TracerProvider | None) -> None:
        self._run = run
        self._tracer = trace.get_tracer("selfmend", tracer_provider=provider)
        attributes = {
            "gen_ai.operation.name": "invoke_workflow",
            "gen_ai.workflow.name": kind,
            "selfmend.run.id": run.id,
        }
        self._open = {"": self._tracer.start_span(f"invoke_workflow {kind}", attributes=attributes)}
        run.events.watchers += (self._on_event,)
        run.agents.middleware += (self._around_call,)

    def close(self) -> None:
        for span in reversed(self._open.values()):
            span.end()

    def _node(self, path: str) -> Span:
        if path not in self._open:
            above = trace.set_span_in_context(self._node(parent_of(path)))
            attributes = {"selfmend.run.id": self._run.id, "selfmend.node.path": path}
            self._open[path] = self._tracer.start_span(f"node {path}", above, attributes=attributes)
        return self._open[path]

    def _on_event(self, event: events.Event) -> None:
        match event:
            case events.NodeChanged(node=path) if event.status == "running" or path in self._open:
                span = self._node(path)
                span.set_attribute("selfmend.node.kind", event.kind)
                span.set_attribute("selfmend.node.status", event.status)
                if event.status == "failed":
                    _fail(span, "failed")
                if event.status not in UNDER_WAY:
                    self._open.pop(path).end()
            case events.CheckStarted():
                self._node(event.node)
            case events.AgentAsked():
                _name_call(trace.get_current_span(), event.agent)
            case events.AttemptFinished():
                result: dict[str, Any] = {
                    "gen_ai.evaluation.name": "check",
                    "gen_ai.evaluation.score.value": event.score,
                    "gen_ai.evaluation.score.label": "pass" if event.passed else "fail",
                    "selfmend.attempt": event.iteration,
                }
                self._node(event.node).add_event("gen_ai.evaluation.result", result)
            case events.TaskModified():
                technique = {"selfmend.technique": event.technique}
                self._node(event.node).add_event("selfmend.intervention", technique)
            case events.RunFinished():
                self._node("").set_attribute("selfmend.run.status", event.status)
                if event.status not in _NO_FAULT:
                    _fail(self._node(""), event.status)

    async def _around_call(self, node: str, request: Request, ask: Ask) -> Reply:
        asked = {
            "gen_ai.conversation.id": self._run.id,
            "gen_ai.request.temperature": request.temperature,
            "gen_ai.request.seed": request.seed,
            "gen_ai.request.max_tokens": request.max_output_tokens,
            "selfmend.role": request.role,
        }
        with self._tracer.start_as_current_span(
            "chat",
            trace.set_span_in_context(self._node(self._run.log.ledger.codec.encode(node))),
            SpanKind.CLIENT,
            _known(asked),
            record_exception=False,  # Its message may quote the agent.
            set_status_on_exception=False,
        ) as span:
            try:
                reply = await ask(request)
            except Exception as error:
                kind = error.failure.kind if isinstance(error, AgentError) else type(error).__name__
                _fail(span, kind)
                raise
            span.set_attributes(_consumed(reply.usage))
            return reply


def _name_call(span: Span, agent: str) -> None:
    family, _, model = agent.partition(":")
    model = "" if family in _COMMANDS else model
    operation = "invoke_agent" if family in _AGENTS else "chat"
    span.update_name(f"{operation} {family if family in _AGENTS else model or family}")
    names = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": _PROVIDERS.get(family, family),
        "gen_ai.request.model": model or None,
        "gen_ai.agent.name": family if family in _AGENTS else None,
    }
    span.set_attributes(_known(names))


def _consumed(usage: Usage) -> dict[str, Any]:
    amounts = {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "selfmend.cost_usd": usage.cost_usd,
    }
    return _known(amounts)


def _fail(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)


def _known(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}
