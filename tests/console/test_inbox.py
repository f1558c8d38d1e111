"""People answering in a conversation: through the API, on chat platforms, and in a browser."""

import pytest
from playwright.sync_api import expect

from apps.agents.actions import end_sessions
from apps.conversations.models import Conversation
from formation.admin.display import url_of
from tests.console.operators import client_of, log_in, make_support, press
from tests.console.test_socket import follow
from tests.support.api import Operator, code_of, history
from tests.support.cast import update
from tests.support.chat import KINDS, POST
from tests.support.chat_server import Hold
from tests.support.chatting import expect_texts
from tests.support.provider import Call
from tests.support.telegram import GROUP, USERNAME
from tests.support.waiting import eventually


@pytest.fixture
def api(agent, connector):
    update(connector, capabilities=["handover", "post"])
    support = Operator(is_staff=True)
    agent.support.add(support.user)
    return support


def path_of(conversation):
    return f"/api/agents/{conversation.connector.agent.slug}/conversations/{conversation.pk}"


def test_staff_pause_and_reply_through_the_api(api, reader, connector):
    reader.post_messages(("q1", "user", "Help"), ("n1", "app", "Hidden"))
    conversation = connector.conversations.get()
    path, reply = path_of(conversation), {"message_id": "s1", "text": "Private words"}
    listed = path.rpartition("/")[0]
    assert api.ok("GET", f"{listed}?paused=true")["results"] == []
    paused = api.ok("PATCH", path, {"paused": True})
    assert (paused["paused"], paused["handover_reason"]) == (True, None)
    assert api.ok("PATCH", path, paused) == paused
    assert api.ok("GET", f"{listed}?paused=true")["results"] == [paused]
    assert api.ok("GET", f"{listed}?paused=false")["results"] == []

    first, repeat = (api.send("POST", f"{path}/messages", reply) for _ in "12")
    assert (first.status_code, repeat.status_code, repeat.json()) == (201, 201, first.json())
    assert code_of(api.send("POST", f"{path}/messages", reply | {"text": "Other"})) == (
        409,
        "message_conflict",
    )
    for bad in ({"text": " "}, {"text": 1}, {"message_id": "x" * 256}, {"role": "agent"}):
        assert api.invalid("POST", f"{path}/messages", reply | bad).startswith(*bad)
    messages = api.ok("GET", f"{path}/messages")["results"]
    assert [(each["role"], each["actor_name"]) for each in messages] == [
        ("user", reader.actor),
        ("staff", "Support"),
    ]

    update(connector, capabilities=[])
    assert api.ok("PATCH", path, {"paused": False})["paused_at"] is None
    assert code_of(api.send("PATCH", path, {"paused": True})) == (403, "capability_disabled")
    assert history(connector) == [
        (api.user, f"{verb} conversation {conversation.pk}. (API)")
        for verb in ("Took over", "Replied in", "Handed back")
    ]


def test_the_longest_wait_comes_first_and_the_answered_last(api, reader, connector):
    readers = {key: reader.but(key=key) for key in ("answered", "wrote again", "oldest", "newest", "resumed")}

    def reply(key):
        path = path_of(connector.conversations.get(key=key))
        api.ok("POST", f"{path}/messages", {"message_id": "s1", "text": "Here"})

    for key, each in readers.items():
        each.post_messages(("q1", "user", "Help"), ("s0", "staff", "Before the pause"))
        if key != "newest":
            each.pause()
    reply("answered")
    reply("wrote again")
    readers["answered"].post_messages(("n1", "app", "Hidden"))
    readers["wrote again"].send("First", "q2")
    readers["newest"].pause()
    readers["wrote again"].send("Second", "q3")
    readers["oldest"].send("Still there?", "q2")
    readers["resumed"].pause(False)
    console = client_of(api.user)
    assert [(row.key, row.last.start) for row in console.get("/admin/inbox/").context["conversations"]] == [
        ("oldest", "Still there?"),
        ("wrote again", "Second"),
        ("newest", "Before the pause"),
        ("answered", "Here"),
    ]
    assert console.get("/admin/inbox/count/").text == "4"


def test_staff_answer_on_each_chat_platform(api, install, provider):
    bots = {
        kind: install(kind, capabilities=["handover", "attachments"], streaming_enabled=False)
        for kind in KINDS
    }
    for bot in bots.values():
        provider.script("Hello")
        provider.script("Hello")
        bot.say()
        bot.say_in_group()
    for kind, bot in bots.items():
        bot.settled(2)
        answers = {run.conversation.audience: run for run in bot.runs}
        private, shared = (path_of(answers[audience].conversation) for audience in ("private", "shared"))
        for path in (private, shared):
            api.ok("PATCH", path, {"paused": True})
        bot.say("new chat")
        bot.send_file("notes.txt", b"Inside")
        bot.send_file("huge.txt", b"", size=2**40 * (kind != "teams"))

        def files(path=private):
            return [file for each in api.ok("GET", f"{path}/messages")["results"] for file in each["files"]]

        [file] = eventually(files)
        link = url_of(answers["private"].conversation, "file")
        assert client_of(api.user).get(link, {"attachment": file["attachment_id"]}).content == b"Inside"
        for _ in "12":
            api.ok(
                "POST",
                f"{shared}/messages",
                {"message_id": "1", "text": "Hi <!channel> <@U1> @everyone <at>Al</at>"},
            )
        *before, reply = bot.settled(2)
        assert (before, reply[:2], bot.runs.count()) == (["Hello", "Hello"], "Hi", 2)

        def place(sent):
            return [
                sent.get(name)
                for name in ("channel", "thread_ts", "chat_id", "reply_parameters", "in", "replyToId")
            ]

        *earlier, last = map(place, bot.sent(POST[kind]))
        address = answers["shared"].question.address
        assert earlier.count(last) == 1 and any(str(part) in str(address.values()) for part in last if part)
        conversation = Conversation.objects.get(pk=answers["private"].conversation_id)
        assert (conversation.history_from, conversation.messages.filter(role="user").count()) == (0, 4)


def test_a_day_in_the_inbox(api, page, reader, agent, provider, console):
    update(agent, hand_over_when="Asked.")
    log_in(page, user := make_support(agent))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/admin/")
    expect(page.get_by_text("Nobody is waiting.")).to_be_visible()
    reader.post_messages(("n1", "app", "On the Pro plan"))
    provider.script(Call("hand_over", {"reason": "Wants a <b>refund</b>"}))
    provider.script("One moment")
    provider.script("One moment")
    run_id = reader.send("Greet them", "n2", role="app")
    expect(page.locator(".reason")).to_have_text("Reason: Wants a <b>refund</b>")
    expect(page).to_have_title("(1) Inbox · Formation")
    page.locator("#paused a").click()
    reader.send("Hello?", "q2")
    said = ["On the Pro plan", "Greet them", "One moment", "Wants a <b>refund</b>", "Hello?"]
    expect_texts(page, *said)
    expect(page.get_by_text("hidden from the user")).to_have_count(3)
    assert "The app wrote" in console.get(f"/admin/conversations/run/{run_id}/change/").text

    # The login ends, and then the answer to a second press is lost.
    box = page.get_by_role("textbox", name="Reply")
    box.fill("Refunded")
    end_sessions(user)
    page.evaluate("document.getElementById('reply')?.requestSubmit()")
    page.wait_for_url("**/login/**")
    log_in(page, user)
    page.reload()
    expect(box).to_have_value("Refunded")
    page.route("**/reply/", lambda route: (route.fetch(), route.abort()))
    page.get_by_role("button", name="Send").dblclick()
    expect(box).to_have_value("")
    expect_texts(page, *said, "Refunded")

    conversation = agent.connectors.get().conversations.get()
    message = conversation.messages.get(role="staff")
    failed = conversation.deliveries.create(
        kind="staff_message",
        message=message,
        status="failed",
        error="Blocked.",
        give_up_at=message.created_at,
    )
    expect(page.get_by_text("Not delivered. Blocked.")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    press(page, "Hand back")
    expect(page.get_by_role("button", name="Take over")).to_be_visible()
    assert "have not arrived" in client_of(user).get("/admin/inbox/").text
    assert url_of(failed, "again") in console.get(url_of(failed)).text


def test_a_pause_loses_neither_a_file_on_its_way_nor_part_of_an_album(api, install, stack):
    telegram = install("telegram", capabilities=["handover", "attachments"])

    def send(name, **fields):
        document = {"file_id": telegram.keep(b"Inside"), "file_name": name}
        telegram.say(None, chat=GROUP, document=document, **fields)

    mention = {
        "caption": f"@{USERNAME}",
        "caption_entities": [{"type": "mention", "offset": 0, "length": len(USERNAME) + 1}],
    }
    telegram.on("download", hold := Hold(applied=False))
    send("early", **mention)
    eventually(hold.reached.is_set)
    conversation = telegram.connector.conversations.get()
    path = path_of(conversation)
    api.ok("PATCH", path, {"paused": True})

    def names():
        return [
            file["name"] for each in api.ok("GET", f"{path}/messages")["results"] for file in each["files"]
        ]

    with follow(stack, conversation, client_of(api.user)):
        eventually(lambda: names() == ["early"])
    send("first", media_group_id="album", **mention)
    send("second", media_group_id="album")
    eventually(lambda: names() == ["early", "first", "second"])


def test_handing_back_warns_if_the_user_spoke_last(reader, connector, console):
    update(connector, capabilities=["handover", "post"])
    for message, warnings in [(("q1", "user", "Hello?"), 1), (("s1", "staff", "Here"), 0)]:
        reader.pause()
        reader.post_messages(message)
        page = console.post(url_of(connector.conversations.get(key=reader.key), "hand_back"), follow=True)
        assert page.text.count("last message has no answer") == warnings
