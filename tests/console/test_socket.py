import json
from contextlib import ExitStack, contextmanager, suppress

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from apps.conversations.models import Message
from formation.limits import UPLOAD_BODY_BYTES
from tests.console.operators import client_of, furnish, make_operator, make_support
from tests.support.cast import make_agent, update
from tests.support.feed import Reader, http
from tests.support.waiting import PATIENCE


@pytest.fixture
def conversation(agent, operator):
    return furnish(agent, operator, "words").conversation


def open_socket(stack, path, client, **options):
    url = f"ws://127.0.0.1:{stack.web.port}/admin/live/{path}/"
    cookie = {"Cookie": f"sessionid={client.cookies['sessionid'].value}"} if client else {}
    return connect(url, additional_headers=cookie, proxy=None, **{"origin": stack.web.url, **options})


def follow(stack, conversation, client, **options):
    return open_socket(stack, f"{conversation.pk}/100", client, **options)


def test_only_the_agents_operators_connect_and_only_from_our_pages(stack, conversation, console, provider):
    outsider = client_of(make_operator(make_agent(provider)))
    for client, options in (
        (None, {}),
        (outsider, {}),
        (client_of(make_support(make_agent(provider))), {}),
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
        assert json.loads(socket.recv(PATIENCE))["backstage"]["paused"] is False
        added = Message.objects.create(
            conversation=conversation, position=2, role="user", kind="message", key="q2", text="more"
        )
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
            for _ in ("snapshot", "backstage"):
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
    snapshot = http.send(proxied(stack, conversation.connector, console, operation="snapshot")).json()
    assert (snapshot["conversationId"], snapshot["messages"]) == (f"playground:{operator.pk}:chat", [])
    for fields, status in (
        ({"operation": "snapshot", **theirs}, 400),
        ({"operation": "list", "key_prefix": ""}, 400),
        ({"operation": "send", "message_id": "q", "text": "Hi", "audience": "shared"}, 400),
        ({"operation": "send", "message_id": "q", "text": "Hi", "replace": "q0"}, 400),
        ({"operation": "send", "message_id": "q", "text": "Hi", "role": "app"}, 400),
        (
            {"operation": "post_messages", "messages": [{"message_id": "q", "role": "staff", "text": "Hi"}]},
            400,
        ),
        ({"operation": "pause_conversation", "paused": True}, 400),
        ({"operation": "list"}, 403),
        ({"operation": "send", "message_id": {}, "text": "Hi", "context": []}, 400),
        ({"operation": "cancel", "run_id": "x"}, 403),
        ({"operation": "send"}, 400),
        ({"operation": "stream", "after_sequence": 0}, 400),
        ({"operation": []}, 400),
    ):
        response = http.send(proxied(stack, connector, console, **fields))
        assert (response.status_code, list(response.json())) == (status, ["error"])


def test_the_playground_lists_none_but_its_own_chats(stack, connector, console, operator):
    update(connector, capabilities=["history"])
    own = f"playground:{operator.pk}:mine"
    for key in (own, "from-the-app"):
        Reader(stack.web.url, connector, actor=f"formation-operator:{operator.pk}", key=key).send()
    listed = http.send(proxied(stack, connector, console, operation="list")).json()
    assert [chat["conversation_key"] for chat in listed["conversations"]] == ["mine"]


@contextmanager
def ask_over_a_socket(stack, connector, client, **fields):
    body = json.dumps(fields or {"operation": "stream", "after_sequence": 0}).encode()
    with open_socket(stack, f"playground/{connector.pk}/chat", client) as socket:
        # A refusal may come first.
        with suppress(ConnectionClosed):
            for at in range(0, len(body), 2**19):
                socket.send(body[at : at + 2**19])
            socket.send(b"")
        yield socket


def test_the_playgrounds_socket_passes_refusals_on(stack, connector, console, provider):
    outsider = client_of(make_operator(make_agent(provider)))
    for client, fields, refusal in (
        (None, {}, (403, "unauthenticated")),
        (outsider, {}, (403, "unauthenticated")),
        (console, {"operation": "stream", "after_sequence": 9}, (410, "cursor_expired")),
        (console, {"operation": "send"}, (400, "invalid_request")),
        (console, {"operation": "upload", "name": "a", "data": "YQ=="}, (403, "capability_disabled")),
        (console, {"operation": "upload", "name": "a", "data": "A" * UPLOAD_BODY_BYTES}, (413, "too_large")),
    ):
        with ask_over_a_socket(stack, connector, client, **fields) as socket:
            head, rest = (json.loads(socket.recv(PATIENCE)) for _ in range(2))
        assert (head["status"], json.loads(rest["body"])["error"]["code"]) == refusal
    with (
        pytest.raises(InvalidStatus, match="403"),
        open_socket(stack, f"playground/{connector.pk}/chat", console, origin=None),
    ):
        pass


def test_playground_streams_hold_no_database_connection_and_end_with_access(
    stack, connector, console, operator
):
    more_than_the_pool = 10
    with ExitStack() as opened:
        sockets = [
            opened.enter_context(ask_over_a_socket(stack, connector, console))
            for _ in range(more_than_the_pool)
        ]
        assert {json.loads(socket.recv(PATIENCE))["status"] for socket in sockets} == {200}
        assert http.get(f"{stack.web.url}/readyz").status_code == 200
        operator.agents.clear()
        assert [json.loads(text) for text in sockets[0]] == [{"body": ": heartbeat\n\n"}]


def test_support_staff_get_no_playground(stack, connector, agent):
    with open_socket(stack, f"playground/{connector.pk}/chat", client_of(make_support(agent))) as socket:
        assert json.loads(socket.recv(PATIENCE))["status"] == 403
