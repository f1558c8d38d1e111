"""formation/server.py reaches into Daphne and Twisted. If one of these fails after an upgrade, adapt that file."""

import inspect
import socket
from contextlib import suppress

import pytest

from formation import server  # isort: skip
from twisted.internet import protocol, tcp
from twisted.internet.testing import MemoryReactor

OUR_OWN = {"refuse", "listen", "has_room_for"}


@pytest.mark.parametrize(
    "subclass", [server._Socket, server._Request, server._Channel, server._Factory, server.BoundedServer]
)
def test_every_overridden_method_still_exists_and_takes_as_many_arguments(subclass):
    for name, method in vars(subclass).items():
        if inspect.isfunction(method) and not name.startswith("_") and name not in OUR_OWN:
            overridden = getattr(subclass.__base__, name)
            assert len(inspect.signature(overridden).parameters) == len(inspect.signature(method).parameters)


def test_a_port_still_builds_its_sockets_from_its_transport_attribute():
    assert tcp.Port.transport is tcp.Server


def test_a_write_leaves_at_once_but_never_overtakes_what_twisted_has_buffered():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        far = socket.create_connection(listener.getsockname())
        near, address = listener.accept()
    with near, far:
        near.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 16_384)
        transport = server._Socket(near, protocol.Protocol(), address, None, 0, MemoryReactor())
        transport.write(b"first")
        assert far.recv(100) == b"first"

        far.setblocking(False)
        sent, received = bytearray(b"a" * 2_000_000), bytearray()
        transport.write(bytes(sent))

        def make_room():
            with suppress(BlockingIOError):
                while True:
                    received.extend(far.recv(65_536))

        # Twisted queues the rest in one private buffer, and its first attempt to send moves it to another.
        for buffer in (b"queued", b"being sent"):
            make_room()
            transport.write(buffer)
            sent += buffer
            transport.doWrite()
        while len(received) < len(sent):
            transport.doWrite()
            make_room()
        assert received == sent
