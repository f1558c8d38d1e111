"""A wire between one process and its database, which can fail at the worst moment of a transaction."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

CONVERSATION_LOCK = b"FOR NO KEY UPDATE\0"
DELIVERY_LOCK = b"SKIP LOCKED"
APPEND = b"drafts_append"
# What PgBouncer adds to Postgres's own error when it loses a server connection.
POOLERS_ERROR = b"E\0\0\0\x29SFATAL\0C08P01\0Mserver conn crashed?\0\0"


@dataclass
class Trap:
    """Springs on the first commit of a transaction that sent `statement`."""

    statement: bytes
    loses_acknowledgement: bool = False
    """Otherwise it holds the commit back, and so keeps the transaction's locks, until `released` is set."""
    sprung: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, database_port, last_words=b""):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.database_port, self.port = database_port, self.server_address[1]
        self.trap, self.last_words = None, last_words
        self._springing = threading.Lock()
        self.closing, self.flowing = False, threading.Event()
        self.flowing.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    @contextmanager
    def cut(self, how):
        """It `closes` every connection that is used, or `hangs`: it takes their bytes and passes nothing on."""
        self.closing = how == "closes"
        if how == "hangs":
            self.flowing.clear()
        try:
            yield
        finally:
            self.closing = False
            self.flowing.set()

    def take_trap(self, transaction):
        with self._springing:
            trap = self.trap
            if trap and not trap.sprung.is_set() and trap.statement in transaction:
                trap.sprung.set()
                return trap
        return None


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", self.server.database_port)) as database,
        ):
            self._transaction = b""
            ready = select.poll()
            for end in (self.request, database):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                ready.register(end, select.POLLIN)
            while True:
                for descriptor, _ in ready.poll():
                    self.server.flowing.wait()
                    if self.server.closing:
                        return
                    if descriptor != database.fileno():
                        self._forward(_receive(self.request), database)
                    elif data := database.recv(65536):
                        self.request.sendall(data)
                    else:
                        self.request.sendall(self.server.last_words)
                        return

    def _forward(self, data, database):
        if self._transaction or data[5:].startswith(b"BEGIN"):
            self._transaction += data
        trap = None
        # A statement outside a transaction commits by itself.
        if not self._transaction or b"COMMIT\0" in data or b"ROLLBACK\0" in data:
            trap = self.server.take_trap(self._transaction or data)
            self._transaction = b""
        if trap and not trap.loses_acknowledgement:
            trap.released.wait()
        database.sendall(data)
        if trap and trap.loses_acknowledgement:
            _receive(database)
            raise ConnectionAbortedError


def _receive(end):
    if data := end.recv(65536):
        return data
    raise ConnectionAbortedError
