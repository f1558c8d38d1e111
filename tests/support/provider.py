"""A fake model provider on loopback HTTP: Chat Completions, Responses, OpenRouter and Messages, streamed or whole.

    with FakeProvider() as provider:          # give a model provider.url and provider.api_key
        gate = Gate()
        provider.script(Call("search", {"q": "tea"}))                  # the first request's response
        provider.script("Hel", gate, "lo", Tokens(12, 2))              # the second's
        provider.respond = lambda body: ["Echo: ", body["model"]]      # any that has no script
        ...
        assert gate.reached.wait(10)          # a threading.Event: "Hel" has been sent
        gate.open()
        assert provider.requests[1]["stream"] is True

The request chooses the dialect, so one script serves them all. A response ends well, with
`DEFAULT_TOKENS`, unless a step ends it otherwise. The steps are in `provider_steps`. A request that a
real service would refuse, or that has no response, gets a 4xx, uses up no script, and is explained in
`provider.rejections`. `Finish("length")` stops at the token limit.
"""

import json
import select
import socket
import struct
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.provider_anthropic import AnthropicWire, check_anthropic
from tests.support.provider_ollama import Ollama
from tests.support.provider_rules import BadRequest, check_chat, check_prompt, check_responses, prompt_tokens
from tests.support.provider_steps import (
    Call,
    Commentary,
    Cut,
    Drop,
    Finish,
    Gate,
    HttpError,
    Raw,
    Reasoning,
    StreamError,
    Tokens,
)
from tests.support.provider_wire import ChatWire, OpenRouterWire, ResponsesWire, new_id

__all__ = [
    "DEFAULT_TOKENS",
    "Call",
    "Commentary",
    "Cut",
    "Drop",
    "FakeProvider",
    "Finish",
    "Gate",
    "HttpError",
    "Ollama",
    "Raw",
    "Reasoning",
    "StreamError",
    "Tokens",
    "prompt_tokens",
]

DEFAULT_TOKENS = Tokens(11, 7)
POLL_SECONDS = 0.02


class FakeProvider:
    def __init__(self, *, api_key="sk-fake-provider-key"):
        self.api_key = api_key
        """An empty one stands for a local server, which asks for none."""
        self.respond = None
        """A function from a request's body to an iterable of steps."""
        self.context_window = None
        """Tokens, as `prompt_tokens` counts them. A longer prompt gets OpenAI's 400."""
        self.filtered_word = None
        """A prompt that holds it gets Azure's 400. To filter an answer, end it with `Finish("content_filter")`."""
        self.refused_fields = set()
        """A request with one of them gets Mistral's 422."""
        self.ollama = None
        """An `Ollama`, to behave as that server does."""
        self.gets = []
        """The path of each GET."""
        self.requests = []
        """Every body that a model's route received, refused ones included."""
        self.headers = []
        """The headers of each of `requests`."""
        self.disconnects = []
        """The bodies of the requests that the client closed early."""
        self.rejections = []
        self.connections = []
        self.reasoned_calls = set()
        self.scripts = deque()
        self.lock = threading.Lock()
        self.server = Server(("127.0.0.1", 0), Exchange)
        self.server.provider = self
        self.url = f"http://127.0.0.1:{self.server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(POLL_SECONDS,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        for connection in (self.server.socket, *self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server.shutdown()
        self.server.server_close()

    def script(self, *steps):
        """Queue the response to one request."""
        self.scripts.append(steps)

    def steps_for(self, body):
        with suppress(IndexError):
            return self.scripts.popleft()
        if self.respond is None:
            raise BadRequest("The fake provider has no response left.")
        return self.respond(body)


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        self.provider = self.server.provider
        self.provider.connections.append(self.connection)
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.provider.gets.append(self.path)
        self.answer_as_ollama(None)

    def answer_as_ollama(self, body):
        ollama, path = self.provider.ollama, self.path.partition("?")[0]
        is_known = ollama and path in ("/api/ps", "/api/chat")
        status, answer = ollama.answer(path, body) if is_known else (404, {"error": "Not found."})
        self.streamed, self.begun = False, False
        self.write(json.dumps(answer).encode(), status)
        self.wfile.write(b"0\r\n\r\n")

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        content = self.rfile.read(length)
        if len(content) < length:
            raise ConnectionAbortedError
        body = json.loads(content)
        if self.path.startswith("/api/chat"):
            self.answer_as_ollama(body)
            return
        with self.provider.lock:
            self.provider.headers.append(self.headers)
            self.provider.requests.append(body)
        self.streamed, self.begun = bool(body.get("stream")), False
        try:
            self.answer(body)
        except ConnectionError:
            self.provider.disconnects.append(body)
            raise

    def answer(self, body):
        key, path = self.provider.api_key, self.path.partition("?")[0]
        if path not in ("/v1/chat/completions", "/v1/responses", "/v1/messages"):
            return self.reject(404, f"Unknown path {path}.")
        header, expected = (
            ("x-api-key", key) if path == "/v1/messages" else ("Authorization", f"Bearer {key}")
        )
        if key and self.headers[header] != expected:
            return self.reject(401, f"Incorrect API key provided: {self.headers[header]}.")
        if refused := self.provider.refused_fields & body.keys():
            faults = [{"type": "extra_forbidden", "loc": ["body", name]} for name in refused]
            return self.reject(422, json.dumps({"detail": faults}))
        try:
            self.wire = self.check(path, body)
            check_prompt(body, self.provider.context_window, self.provider.filtered_word)
            self.opening = self.wire.opening()
            ollama = self.provider.ollama
            steps = self.provider.steps_for(ollama.as_the_model_sees(body) if ollama else body)
        except BadRequest as error:
            return self.reject(400, str(error), error.code)
        return self.play(steps)

    def check(self, path, body):
        if path == "/v1/messages":
            check_anthropic(body, self.headers)
            return AnthropicWire(body)
        if path == "/v1/responses":
            check_responses(body, self.provider.reasoned_calls)
            return ResponsesWire(body)
        # Only OpenRouter's clients name their app.
        if "X-Title" in self.headers:
            check_chat(body, self.provider.reasoned_calls, "reasoning_details")
            return OpenRouterWire(body)
        check_chat(body, self.provider.reasoned_calls, "reasoning_content")
        return ChatWire(body)

    def play(self, steps):
        wire, counted, reasoned, finish_reason = self.wire, False, False, None
        for step in steps:
            match step:
                case str():
                    self.emit(wire.text(step))
                case Commentary(text):
                    self.emit(wire.commentary(text))
                case Reasoning(text):
                    reasoned = True
                    self.emit(wire.reasoning(text))
                case Call(name, arguments):
                    call_id = new_id("call")
                    if reasoned:
                        self.provider.reasoned_calls.add(call_id)
                    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
                    self.emit(wire.call(call_id, name, written))
                case Tokens():
                    counted = True
                    wire.count(step)
                case Finish(reason):
                    finish_reason = reason
                case Gate():
                    self.wait_at(step)
                case Raw(data):
                    self.write(data, step.status, step.headers)
                case HttpError():
                    return self.refuse(step)
                case StreamError(message):
                    return self.end(wire.fail(message))
                case Cut():
                    return self.end(wire.cut())
                case Drop():
                    self.emit(wire.cut())
                    return self.reset()
                case _:
                    raise TypeError(f"Not a step: {step!r}")
        if not counted:
            wire.count(DEFAULT_TOKENS)
        return self.end(wire.finish(finish_reason), wire.done)

    def wait_at(self, gate):
        gate.reached.set()
        hang_up = select.poll()
        hang_up.register(self.connection, select.POLLIN)
        pause = POLL_SECONDS
        while not gate.opened.wait(pause):
            if hang_up.poll(0):
                raise ConnectionAbortedError
            # Hundreds of threads that wake often would starve the code under test.
            pause = min(pause * 2, 0.25)

    def emit(self, events):
        if self.streamed and events:
            self.write(self.opening + b"".join(map(self.wire.frame, events)))
            self.opening = b""

    def write(self, data, status=200, headers=None):
        if not self.begun:
            self.begun = True
            content_type = "text/event-stream" if self.streamed else "application/json"
            self.send_response(status)
            for name, value in {"Content-Type": content_type, **(headers or {})}.items():
                self.send_header(name, value)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
        if data:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def end(self, events, done=b""):
        self.emit(events)
        if self.streamed:
            self.write(done)
        elif not self.begun:
            self.write(json.dumps(self.wire.whole()).encode())
        self.wfile.write(b"0\r\n\r\n")

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True
        self.rfile.close()
        self.connection.close()

    def reject(self, status, message, code=None):
        self.provider.rejections.append(message)
        self.refuse(HttpError(status, message, code=code))

    def refuse(self, error):
        assert not self.begun, "An HttpError cannot follow output: use StreamError."
        headers = {"Content-Type": "application/json"}
        if error.retry_after is not None:
            headers["Retry-After"] = str(error.retry_after)
        kind = "server_error" if error.status >= 500 else "invalid_request_error"
        content = {"error": {"message": error.message, "type": kind, "param": None, "code": error.code}}
        self.write(json.dumps(content).encode(), error.status, headers)
        self.wfile.write(b"0\r\n\r\n")
