"""An app's webhook, which accepts only what is signed with its secret."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.feed import sign
from tests.support.waiting import eventually


class Webhook:
    def __init__(self, connector):
        self.secret = connector.secret
        self.tries = []
        """The headers and payload of every request."""
        self.accepted = []
        self.status = lambda payload: 200
        self.retry_after = None
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if len(body) < int(self.headers["Content-Length"]):
                    return  # The sender was killed.
                payload = json.loads(body)
                webhook.tries.append((self.headers, payload))
                timestamp = self.headers["X-Mesh-Timestamp"]
                expected = sign(connector.id, webhook.secret, body, timestamp=timestamp, direction="out")
                signed = all(self.headers[name] == value for name, value in expected.items())
                status = webhook.status(payload) if signed else 401
                if status == 200:
                    webhook.accepted.append(payload)
                self.send_response(status)
                if webhook.retry_after is not None:
                    self.send_header("Retry-After", str(webhook.retry_after))
                self.end_headers()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook"

    def wait_for(self, kind):
        return eventually(lambda: [payload for payload in self.accepted if payload["type"] == kind])[0]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
