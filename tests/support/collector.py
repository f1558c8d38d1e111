"""An OTLP/HTTP receiver on loopback, which decodes the real protobuf and wants its key."""

import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.waiting import PATIENCE


@dataclass
class Received:
    name: str
    trace: str
    id: str
    parent: str
    start: int
    end: int
    failed: bool
    attributes: dict

    @classmethod
    def of(cls, span, resource):
        pairs = (*resource.attributes, *span.attributes)
        return cls(
            *(span.name, span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()),
            *(span.start_time_unix_nano, span.end_time_unix_nano),
            span.status.code == span.status.STATUS_CODE_ERROR,
            {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs},
        )


class Collector:
    def __init__(self):
        self.bodies, self.spans = [], []
        self.answering = threading.Event()
        """While it is clear, requests hang."""
        self.answering.set()
        collector = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                given = (self.path, self.headers["Content-Type"], self.headers["Authorization"])
                accepted = given == ("/v1/traces", "application/x-protobuf", "Basic a2V5")
                if accepted:
                    collector.take(body)
                collector.answering.wait(3 * PATIENCE)
                self.send_response(200 if accepted else 400)
                self.end_headers()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self._server.server_port}",
            "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Basic%20a2V5",
            # So that a request that hangs is still open when the test looks.
            "OTEL_EXPORTER_OTLP_TIMEOUT": "600",
        }

    def take(self, body):
        self.bodies.append(body)
        self.spans += [
            Received.of(span, batch.resource)
            for batch in ExportTraceServiceRequest.FromString(body).resource_spans
            for scope in batch.scope_spans
            for span in scope.spans
        ]

    def of_run(self, run_id):
        """In the order of their starts."""
        spans = [span for span in self.spans if span.attributes["formation.run.id"] == run_id]
        return sorted(spans, key=lambda span: span.start)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
