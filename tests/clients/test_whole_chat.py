"""Edits, confirmations, ratings, lists and files, by the guides' code with the real `useChat` and `HttpAgent`.

All the pages play one story side by side, and after each turn of it a reload must show what was on screen.
"""

import base64
import json
from collections import defaultdict
from datetime import UTC, datetime

import pytest

from formation_client import BlockingFormation, FormationError
from tests.clients.pages import Pages
from tests.support.cast import update
from tests.support.feed import http
from tests.support.files import ZIP, png
from tests.support.provider import Call, Gate
from tests.support.waiting import eventually

PAGES = [f"{kind}_story" for kind in ("sdk7", "sdk6", "agui", "django", "node")]


class Story(Pages):
    def __init__(self, peers, provider):
        super().__init__(peers, PAGES)
        self.gates = defaultdict(Gate)
        self.take = "First try"
        provider.respond = self.respond

    def respond(self, body):
        messages = body["messages"]
        turn = next(each["content"] for each in reversed(messages) if each["role"] == "user")
        question = turn.splitlines()[-1]  # After an edit, a note about the removed calls comes first.
        after_tools = messages[-1]["role"] == "tool"
        if "Refund" in question and after_tools:
            return ["Refunded." if "refunded" in json.dumps(messages[-2:]) else "Left alone."]
        if question == "Refund, and say so":
            return ["One moment.", self.gates["remark"], Call("refund", {"query": "fourth"})]
        if question == "Refund both":
            return [Call("refund", {"query": "first"}), Call("refund", {"query": "second"})]
        if "Refund" in question:
            return [*self.pause(question), Call("refund", {"query": "third"})]
        if self.pause(question) and not after_tools:
            return [Call("begin_answer", {})]
        return [self.take, *self.pause(question), f" to {question}"]

    def pause(self, question):
        return [self.gates[question]] if "slow" in question else []


@pytest.fixture
def story(peers, provider, connector, source):
    update(connector, capabilities=["history", "rewrite", "confirm", "attachments"])
    update(source, confirmation_required=["refund"])
    story = Story(peers, provider)
    peers.load(PAGES)
    story.shows("ready")
    return story


def test_a_reload_shows_what_was_on_screen_after_any_mix(story, peers, provider, tools, agent, connector):
    story.do("send", "My key is hunter2")
    story.shows("ready", "My key is hunter2", "First try to My key is hunter2")
    story.do("send", "slow, and dropped")
    story.shows(None, "My key is hunter2", "First try to My key is hunter2", "slow, and dropped", "First try")
    asked = len(provider.requests)
    story.do("edit", 0, "Hi")
    story.shows("ready", "Hi", "First try to Hi")
    for story.take in ("Second try", "Third try"):
        story.do("regenerate")
        story.shows("ready", "Hi", f"{story.take} to Hi")
    story.do("rate", "up")
    eventually(lambda: all('"rating": "up"' in json.dumps(peers.latest[page]) for page in PAGES))
    said = ["Hi", "Third try to Hi"]
    story.rests_at("ready", *said)
    assert "hunter2" not in json.dumps(provider.requests[asked:])
    assert [peers.result_of(page, "finishes") for page in PAGES[:2]] == [0, 0]

    story.do("send", "Refund both")
    story.rests_at("asking", *said, "Refund both", asked=[{"query": "first"}, {"query": "second"}])
    story.do("confirm", False, True)
    said += ["Refund both", "Refunded."]
    story.rests_at("ready", *said)
    ran = [(call.arguments, call.meta["formation/context"]) for call in tools.calls]
    assert ran == [({"query": "second"}, {"plan": "pro"})] * len(PAGES)

    # A new message denies what is pending, and so does Stop.
    story.do("send", "Refund")
    story.shows("asking", *said, "Refund")
    story.do("send", "No")
    said += ["Refund", "Left alone.", "No", "Third try to No"]
    story.rests_at("ready", *said)
    story.do("send", "Refund it")
    story.shows("asking", *said, "Refund it")
    story.do("stop")
    story.rests_at("stopped", *said, "Refund it")
    assert len(tools.calls) == len(PAGES)

    # A confirmation that comes up while a later message is queued.
    story.do("edit", 1, "Refund slowly")
    said[2:] = ["Refund slowly"]
    story.shows(None, *said)
    eventually(lambda: runs_that_are(agent, "running") == len(PAGES))
    story.do("send", "Then this")
    eventually(lambda: runs_that_are(agent, "queued") == len(PAGES))
    story.gates["Refund slowly"].open()
    story.shows("asking", *said, "Then this")
    story.do("confirm", True)
    said += ["Refunded.", "Then this", "Third try to Then this"]
    story.rests_at("ready", *said)

    # A second message mid-answer, and a reload before either has finished.
    story.do("send", "slow")
    story.shows(None, *said, "slow", "Third try")
    story.do("send", "Second")
    eventually(lambda: runs_that_are(agent, "queued") == len(PAGES))
    peers.load(PAGES)
    story.shows(None, *said, "slow", "Third try", "Second")
    story.gates["slow"].open()
    said += ["slow", "Third try to slow", "Second", "Third try to Second"]
    story.rests_at("ready", *said)

    # A remark gives way to the answer, across a confirmation, and is gone after a stop.
    update(connector, stream_remarks=True)
    story.do("send", "Refund, and say so")
    story.shows("streaming", *said, "Refund, and say so", "One moment.")
    story.gates["remark"].open()
    eventually(lambda: all(peers.views[page][-1][0] == "asking" for page in PAGES))
    story.do("confirm", True)
    said += ["Refund, and say so", "Refunded."]
    story.rests_at("ready", *said)
    del story.gates["remark"]
    story.do("send", "Refund, and say so")
    story.shows("streaming", *said, "Refund, and say so", "One moment.")
    story.do("stop")
    story.shows("stopped", *said, "Refund, and say so")

    for page in PAGES:
        listed = peers.result_of(page, "list")["conversations"]
        assert {(each["conversation_key"], each["title"]) for each in listed} == {
            (key, "Hi") for key in PAGES
        }

    site = {"Cookie": peers.env["COOKIE"], "X-CSRFToken": peers.env["CSRF_TOKEN"]}
    http.post(f"{peers.env['DJANGO_URL']}/logout", headers=site)
    peers.shows("django_story", "Log in first.", [])


def test_without_rewrite_a_page_hears_the_refusal_and_keeps_what_the_model_has(
    story, peers, connector, agent
):
    update(connector, capabilities=[])
    said = ["My key is hunter2", "First try to My key is hunter2"]
    story.do("send", said[0])
    story.shows("ready", *said)
    for change in (("edit", 0, "Hi"), ("regenerate",)):
        for page in PAGES[:2]:
            peers.do(page, *change)
            assert peers.shows(page, "error", said)["refused"] == "capability_disabled"
        for page in PAGES[2:]:
            assert peers.result_of(page, *change) == "capability_disabled"
        story.shows(None, *said)
        question = f"After {change[0]}"
        story.do("send", question)
        said += [question, f"First try to {question}"]
        story.shows("ready", *said)
    story.rests_at("ready", *said)
    assert runs_that_are(agent, "completed") == 3 * len(PAGES)


@pytest.mark.parametrize("held", ["request", "response"])
def test_a_message_sent_before_the_last_ones_response_began_keeps_its_place(story, peers, agent, held):
    story.pages = PAGES[:2]
    story.do("send", "Hi")
    story.shows("ready", "Hi", "First try to Hi")
    story.do("hold", held)
    story.do("send", "One")
    if held == "response":
        eventually(lambda: runs_that_are(agent, "completed") == 2 * len(story.pages))
    story.do("send", "Two")
    for page in story.pages:
        eventually(lambda page=page: "First try to Two" in peers.latest[page]["texts"])
    story.do("release")
    accepted = ("Hi", "Two", "One") if held == "request" else ("Hi", "One", "Two")
    said = [text for question in accepted for text in (question, f"First try to {question}")]
    assert [view["texts"] for view in story.rests_at("ready", *said).values()] == [said, said]


def test_an_action_counts_while_a_response_is_still_open(story, peers, tools):
    story.pages = PAGES[:3]
    said = []

    def ask_and_hold(part):
        said.append("Refund")
        story.do("hold", part)
        story.do("send", "Refund")
        assert all(story.results_of("holding"))
        if part == "end":
            story.shows(None, *said, asked=[{"query": "third"}])

    for part in ("end", "input", "request"):
        ask_and_hold(part)
        story.do("stop")
        if part == "request":
            story.do("release")
        story.shows("stopped", *said)
        story.do("release")
    ask_and_hold("end")
    story.do("confirm", True)
    story.do("release")
    said += ["Refunded."]
    story.shows("ready", *said)
    ask_and_hold("end")
    story.do("send", "No")
    said += ["Left alone.", "No", "First try to No"]
    story.shows(None, *said)
    story.do("release")
    story.rests_at("ready", *said)
    assert len(tools.calls) == len(story.pages)


def test_files_outlast_a_reload_an_edit_and_a_regeneration(story, peers, provider, agent):
    def picked(name, media_type, data):
        return [name, media_type, base64.b64encode(data).decode()]

    def rests_with(files, *texts):
        story.rests_at("ready", *texts)
        for page in PAGES:
            assert peers.result_of(page, "files") == files, page

    provider.respond = lambda body: [story.take]
    image, log = picked("shot.png", "image/png", png()), picked("build.LOG", "", "disk füll\n".encode())
    stored = [image, ["build.LOG", "text/plain", log[2]]]
    for page in PAGES:
        assert peers.result_of(page, "sendFiles", "Run it", picked("a.zip", "", ZIP)) == "unsupported_file"
    story.do("sendFiles", "Why?", image, log)
    rests_with(stored, "Why?", "First try")
    story.do("edit", 0, "How?")
    story.shows("ready", "How?", "First try")
    story.take = "Second try"
    story.do("regenerate")
    rests_with(stored, "How?", "Second try")

    story.take = "Third try"
    story.do("sendFiles", "", image, image)
    rests_with([*stored, image], "How?", "Second try", "Third try")
    assert runs_that_are(agent, "completed") == 2 * len(PAGES)


def test_staff_and_posted_messages_show_in_order_and_a_paused_send_just_ends(story, peers, web, connector):
    update(connector, capabilities=["rewrite", "confirm", "attachments", "post", "handover"])
    plain, live = ([f"{kind}_{name}" for kind in ("sdk7", "sdk6", "agui")] for name in ("plain", "live"))
    formation = BlockingFormation(web.url, str(connector.id), connector.secret)
    chats = [formation.conversation(f"1:{page}", actor_id=1) for page in plain + live]

    def show(pages, *texts):
        for page in pages:
            peers.shows(page, "ready", list(texts))

    def post(role, text, **more):
        for chat in chats:
            assert chat.post([{"role": role, "text": text, **more}]) == {"posted": 1, "duplicates": 0}

    with pytest.raises(FormationError, match=r"messages\.0\.created_at: Has no time zone"):
        post("user", "Old", created_at=datetime(2020, 1, 1))
    post("user", "Old", created_at=datetime(2020, 1, 1, tzinfo=UTC))
    post("agent", "Older answer")
    story.pages = plain + live
    peers.load(story.pages)
    show(story.pages, "Old", "Older answer")
    story.do("regenerate")
    said = ["Old", "First try to Old"]
    show(story.pages, *said)

    # A person takes over while a confirmation waits.
    story.do("send", "Refund")
    story.shows("asking", *said, "Refund")
    for chat in chats:
        chat.pause()
    post("staff", "Ann here", author_name="Ann")
    said += ["Refund", "Ann here"]
    show(live, *said)
    eventually(lambda: all(peers.result_of(page, "paused") for page in live))
    story.do("send", "Thanks")
    said += ["Thanks"]
    show(story.pages, *said)
    for chat in chats:
        note = chat.upload(b"Paid", name="note.txt")
        chat.post([{"role": "staff", "text": "Done", "attachments": [note]}])
        chat.resume()
    peers.load(plain)
    for view in story.rests_at("ready", *said, "Done").values():
        shown = json.dumps(view["all"])
        assert '"author": {"kind": "staff", "name": "Ann"}' in shown and "note.txt" in shown

    # The staff's message is last, and outlasts the one that is answered again.
    story.do("regenerate")
    said[-1:] = ["Done", "Thanks", "First try to Thanks"]
    show(story.pages, *said)
    post("staff", "Bye")
    show(live, *said, "Bye")
    peers.load(plain)
    show(plain, *said, "Bye")
    story.take = "Second try"
    story.do("regenerate")
    said[-2:] = ["Bye", "Thanks", "Second try to Thanks"]
    show(story.pages, *said)
    story.do("edit", 1, "Hi")
    said[2:] = ["Ann here", "Done", "Bye", "Hi", "Second try to Hi"]
    show(story.pages, *said)

    runs = [chat.send("The export is ready", role="app")["run_id"] for chat in chats]
    [first] = {chat.reply(run_id) for chat, run_id in zip(chats, runs, strict=True)}
    show(live, *said, first)
    story.do("send", "Good")
    said += [first, "Good", "Second try to Good"]
    show(story.pages, *said)
    story.rests_at("ready", *said)

    shared = formation.conversation("room", actor_id=1, audience="shared")
    with pytest.raises(FormationError, match="feed_unavailable: This conversation has no feed"):
        shared.reply(shared.send("Hi")["run_id"])


def runs_that_are(agent, status):
    return agent.runs.filter(conversation__key__endswith="_story", status=status, replaced=False).count()
