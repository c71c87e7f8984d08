"""Spans, through OpenTelemetry's own SDK."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry import trace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes.gen_ai_attributes import (
    GenAiProviderNameValues as Known,
)

from selfmend import Function, Task, refine
from selfmend.api.spans import _name_call
from tests.support.dashboard import guessing, run_plan
from tests.support.model_server import Answer, ModelServer


@pytest.fixture
def spans(folder, monkeypatch):
    """What a program that has set a provider of its own receives, by name."""
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return lambda: {span.name: span for span in exporter.get_finished_spans()}


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            received.extend(ExportTraceServiceRequest.FromString(body).resource_spans)
            self.send_response(200)
            self.end_headers()

    received = []
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def test_a_models_call_has_the_genai_attributes_and_none_of_its_words(spans, monkeypatch):
    with ModelServer(Answer("private reply", tokens=(30, 7))) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        refine(Task("A private task.", check=Function(bool)), "openai:gpt-5")

    call, node, run = (spans()[n] for n in ("chat gpt-5", "node fix", "invoke_workflow fix"))
    assert (call.parent, node.parent) == (node.context, run.context)
    assert call.attributes.items() >= {
        ("gen_ai.operation.name", "chat"),
        ("gen_ai.provider.name", "openai"),
        ("gen_ai.request.model", "gpt-5"),
        ("gen_ai.usage.input_tokens", 30),
        ("gen_ai.usage.output_tokens", 7),
    }
    assert node.events[0].attributes["gen_ai.evaluation.score.label"] == "pass"
    assert not any("private" in span.to_json() for span in spans().values())


def test_nodes_nest_as_in_the_plan_and_a_failure_marks_its_spans(spans, folder):
    run_plan(folder, "Phase('all', Call('fine', lambda ctx: 1), Shell('broken', 'exit 3'))")

    found = spans()
    assert found["node all/broken"].parent == found["node all"].context
    assert [name for name, span in found.items() if span.status.is_ok] == ["node all/fine"]
    assert len(found) == 4


def test_spans_reach_a_collector_only_if_it_is_set(folder, collector, monkeypatch):
    url, received = collector
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "none")
    guessing("right")
    assert received == []

    monkeypatch.delenv("OTEL_TRACES_EXPORTER")
    guessing("wrong", "right")

    (sent,) = received
    kinds = sorted(span.name.split()[0] for span in sent.scope_spans[0].spans)
    assert kinds == ["chat", "chat", "invoke_workflow", "node"]


@pytest.mark.parametrize(
    ("attributes", "name", "service"),
    [("", "", "selfmend"), ("a=b,service.name=ci", "", "ci"), ("service.name=ci", "own", "own")],
)
def test_the_service_is_named_as_the_variables_say(
    folder, collector, monkeypatch, attributes, name, service
):
    url, received = collector
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", attributes)
    monkeypatch.setenv("OTEL_SERVICE_NAME", name)
    guessing("right")

    sent = {one.key: one.value.string_value for one in received[0].resource.attributes}
    assert sent["service.name"] == service


@pytest.mark.parametrize(
    ("provider", "known"),
    [
        ("azure", Known.AZURE_AI_OPENAI),
        ("bedrock", Known.AWS_BEDROCK),
        ("google", Known.GCP_GEMINI),
        ("google-cloud", Known.GCP_VERTEX_AI),
        ("groq", Known.GROQ),
        ("mistral", Known.MISTRAL_AI),
        ("openai-responses", Known.OPENAI),
        ("xai", Known.X_AI),
    ],
)
def test_a_provider_has_the_name_that_the_conventions_give_it(provider, known):
    span = TracerProvider().get_tracer("test").start_span("chat")
    _name_call(span, f"{provider}:model")

    assert span.attributes["gen_ai.provider.name"] == known.value


@pytest.mark.parametrize("kind", ["cmd", "cmd+tools", "acp"])
def test_an_agents_command_is_in_no_span(kind):
    span = TracerProvider().get_tracer("test").start_span("chat")
    _name_call(span, f"{kind}:agent --private")

    assert span.name == f"invoke_agent {kind}"
    assert "private" not in span.to_json()


def test_an_exporter_that_is_not_installed_costs_a_warning_and_not_the_run(folder, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "pigeon")
    events = []

    assert guessing("right", on_event=events.append).status == "success"
    assert any("Nothing is traced to pigeon" in str(event) for event in events)
