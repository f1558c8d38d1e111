"""The OpenTelemetry SDK, which reads its own OTEL_* variables.

Its provider is never made the global one. The MCP library would then add spans that quote servers' errors.
"""

import atexit
import os
import threading
from contextvars import ContextVar
from datetime import datetime

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.trace import (
    NonRecordingSpan,
    SpanContext,
    SpanKind,
    StatusCode,
    TraceFlags,
    set_span_in_context,
)
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from formation.traces import RunTrace, Span

# A killed process loses what it has yet to send, so the SDK's five seconds are too long.
BATCH_MILLISECONDS = 500
SHUTDOWN_SECONDS = 2

_recording: ContextVar[tuple[RunTrace, Span]] = ContextVar("recording")


class _DerivedIds(IdGenerator):
    def generate_trace_id(self) -> int:
        trace, _ = _recording.get()
        return trace.trace_id

    def generate_span_id(self) -> int:
        trace, span = _recording.get()
        return trace.span_id(span.key)


class Exporter:
    def __init__(self) -> None:
        resource = Resource.create()
        if str(resource.attributes["service.name"]).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": "formation"}))
        self._provider = TracerProvider(resource=resource, id_generator=_DerivedIds(), shutdown_on_exit=False)
        delay = None if "OTEL_BSP_SCHEDULE_DELAY" in os.environ else BATCH_MILLISECONDS
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), schedule_delay_millis=delay))
        self._tracer = self._provider.get_tracer("formation")
        self._flush_at_exit()

    def samples(self, trace: RunTrace) -> bool:
        verdict = self._provider.sampler.should_sample(_sender_of(trace), trace.trace_id, "invoke_agent")
        return verdict.decision.is_sampled()

    def record(self, trace: RunTrace, span: Span) -> None:
        attributes = {**span.attributes, "error.type": span.error_type}
        _recording.set((trace, span))
        recorded = self._tracer.start_span(
            span.name,
            context=_sender_of(trace) if span.key == trace.run_id else _run_of(trace),
            kind=SpanKind.CLIENT if span.is_request else SpanKind.INTERNAL,
            attributes={name: value for name, value in attributes.items() if value not in (None, "")},
            start_time=_nanoseconds(span.start),
        )
        if span.error_type:
            recorded.set_status(StatusCode.ERROR)
        recorded.end(_nanoseconds(span.end))

    def _flush_at_exit(self) -> None:
        """The SDK would wait 30 s for a collector that hangs. No thread can be started once exiting has begun."""
        exiting = threading.Event()

        def flush() -> None:
            exiting.wait()
            self._provider.shutdown()

        flusher = threading.Thread(target=flush, name="traces", daemon=True)
        flusher.start()
        # The last to be registered is the first to run.
        atexit.register(flusher.join, SHUTDOWN_SECONDS)
        atexit.register(exiting.set)


def _sender_of(trace: RunTrace) -> Context:
    return TraceContextTextMapPropagator().extract({"traceparent": trace.sender}, Context())


def _run_of(trace: RunTrace) -> Context:
    sampled = TraceFlags(TraceFlags.SAMPLED)
    run = SpanContext(trace.trace_id, trace.span_id(trace.run_id), is_remote=False, trace_flags=sampled)
    return set_span_in_context(NonRecordingSpan(run), Context())


def _nanoseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1_000_000) * 1000
