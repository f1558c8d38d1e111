import json
from contextlib import ExitStack

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from apps.conversations.models import Message
from tests.console.operators import client_of, furnish, make_operator
from tests.support.cast import make_agent, update
from tests.support.feed import http
from tests.support.waiting import PATIENCE


@pytest.fixture
def conversation(agent, operator):
    return furnish(agent, operator, "words").conversation


def follow(stack, conversation, client, **options):
    url = f"ws://127.0.0.1:{stack.web.port}/admin/live/{conversation.pk}/100/"
    cookie = {"Cookie": f"sessionid={client.cookies['sessionid'].value}"} if client else {}
    return connect(url, additional_headers=cookie, proxy=None, **{"origin": stack.web.url, **options})


def test_only_the_agents_operators_connect_and_only_from_our_pages(stack, conversation, console, provider):
    outsider = client_of(make_operator(make_agent(provider)))
    for client, options in (
        (None, {}),
        (outsider, {}),
        (console, {"origin": None}),
        (console, {"origin": "http://127.0.0.1:9"}),
    ):
        with pytest.raises(InvalidStatus, match="403"), follow(stack, conversation, client, **options):
            pass


def test_a_shared_conversation_is_followed_and_a_deletion_brings_a_new_snapshot(stack, conversation, console):
    update(conversation, audience="shared", actor_id="")
    with follow(stack, conversation, console) as socket:
        snapshot = json.loads(socket.recv(PATIENCE))["snapshot"]
        assert len(snapshot["messages"]) == 3
        added = Message.objects.create(conversation=conversation, kind="message", key="q2", text="more")
        [event] = json.loads(socket.recv(PATIENCE))["events"]
        assert (event["sequence"], event["data"]["message"]["id"]) == (snapshot["sequence"] + 1, "message:q2")
        added.delete()
        assert json.loads(socket.recv(PATIENCE))["snapshot"]["messages"] == snapshot["messages"]


def test_the_socket_closes_when_access_ends(stack, conversation, agent):
    endings = [
        lambda user, client: user.agents.clear(),
        lambda user, client: update(user, is_active=False),
        lambda user, client: update(user, password="another"),
        lambda user, client: client.logout(),
    ]
    with ExitStack() as opened:
        sockets = []
        for end in endings:
            client = client_of(user := make_operator(agent))
            sockets.append(opened.enter_context(follow(stack, conversation, client)))
            sockets[-1].recv(PATIENCE)
            end(user, client)
        for socket in sockets:
            with pytest.raises(ConnectionClosed, match="4403"):
                socket.recv(PATIENCE)


def proxied(stack, connector, client, **fields):
    token = "t" * 32
    headers = {
        "Cookie": f"sessionid={client.cookies['sessionid'].value}; csrftoken={token}",
        "X-CSRFToken": token,
    }
    url = f"{stack.web.url}/admin/playground/{connector.pk}/chat/"
    return http.build_request("POST", url, json=fields, headers=headers)


def test_the_playground_takes_its_reader_from_the_login_alone(
    stack, connector, console, conversation, operator
):
    theirs = {"actor_id": conversation.actor_id, "conversation_key": conversation.key}
    snapshot = http.send(
        proxied(stack, conversation.connector, console, operation="snapshot", **theirs)
    ).json()
    assert (snapshot["conversationId"], snapshot["messages"]) == (f"playground:{operator.pk}:chat", [])
    for fields, status in (
        ({"operation": "stream", "after_sequence": 9}, 410),
        ({"operation": "cancel", "run_id": "x"}, 403),
        ({"operation": "send"}, 400),
        ({"operation": []}, 400),
    ):
        response = http.send(proxied(stack, connector, console, **fields))
        assert (response.status_code, list(response.json())) == (status, ["error"])


def test_playground_streams_hold_no_database_connection_and_end_with_access(
    stack, connector, console, operator
):
    more_than_the_pool = 10
    request = proxied(stack, connector, console, operation="stream", after_sequence=0)
    streams = [http.send(request, stream=True) for _ in range(more_than_the_pool)]
    assert {stream.status_code for stream in streams} == {200}
    assert http.get(f"{stack.web.url}/readyz").status_code == 200
    for stream in streams[1:]:
        stream.close()
    operator.agents.clear()
    assert streams[0].read() == b": heartbeat\n\n"
