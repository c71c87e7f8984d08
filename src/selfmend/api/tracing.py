"""Decides whether a run is traced, and where to. OpenTelemetry is imported only if it is."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from selfmend.runtime.context import RunContext

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
INSTALL = "pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http"


@contextmanager
def traced(run: RunContext, kind: str) -> Iterator[None]:
    """Traces the run to the calling program's provider, or else as the OTEL_ variables say."""
    hosted = _hosted()
    own = None if hosted else _from_variables(run)
    if not (hosted or own):
        yield
        return
    from selfmend.api.spans import Spans

    try:
        with closing(Spans(run, kind, own)):
            yield
    finally:
        if own:
            own.shutdown()


def _hosted() -> bool:
    trace = sys.modules.get("opentelemetry.trace")
    return bool(trace and not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider))


def _from_variables(run: RunContext) -> "TracerProvider | None":
    default = "otlp" if any(map(os.environ.get, ENDPOINTS)) else "none"
    listed = (os.environ.get("OTEL_TRACES_EXPORTER") or default).lower().split(",")
    if not (names := {name.strip() for name in listed} - {"none", ""}):
        return None
    try:
        from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        known = entry_points(group="opentelemetry_traces_exporter")
        exporters = [known[_otlp() if name == "otlp" else name].load()() for name in names]
    except (ImportError, KeyError, ValueError) as error:
        wanted = ", ".join(sorted(names))
        run.events.tell(
            f"Nothing is traced to {wanted} ({error!r}). Try `{INSTALL}`.", warning=True
        )
        return None
    service = OTELResourceDetector().detect().attributes.get(SERVICE_NAME) or "selfmend"
    provider = TracerProvider(resource=Resource.create({SERVICE_NAME: service}))
    for exporter in exporters:
        provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider


def _otlp() -> str:
    chosen = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL")
    protocol = chosen or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    return "otlp_proto_grpc" if protocol == "grpc" else "otlp_proto_http"
