"""The guides' code, with the real `useChat` and `HttpAgent`, against the real server.

Each page plays one scenario in a conversation of its own, side by side, to share one worker kill.
"""

import pytest

from apps.conversations.models import Run
from tests.support.feed import Reader
from tests.support.provider import Drop, Finish, Gate
from tests.support.waiting import PATIENCE, eventually

DRAFT = "First try"
CODE = ":\n```python\nprint({1: '<b>'})\n```\nDone."
# The provider says DRAFT, waits, and goes on with these steps. Then the page must show this status and reply.
SCENARIOS = {
    "reload": ([", and the rest."], "ready", "First try, and the rest."),
    "absent": ([", and the rest."], "ready", "First try, and the rest."),
    "lifetime": ([", and the rest."], "ready", "First try, and the rest."),
    "retry": ([Drop()], "ready", "Second try"),
    "code": ([CODE], "ready", DRAFT + CODE),
    "failed": ([Finish("length")], "error", DRAFT),
    "stopped": ([" never seen"], "stopped", DRAFT),
    "killed": ([" never seen"], "ready", "Second try"),
}
MISMATCHED = "mismatched6_retry"
PAGES = [
    *(f"{kind}_{scenario}" for kind in ("sdk7", "sdk6", "agui") for scenario in SCENARIOS),
    *(f"{kind}_{scenario}" for kind in ("held6", "django", "node") for scenario in ("retry", "stopped")),
]


def playing(*scenarios):
    return [page for page in PAGES if page.split("_")[1] in scenarios]


@pytest.fixture
def gates(provider):
    """A page's question is its own id, which names the scenario."""
    gates = {page: Gate() for page in [*PAGES, MISMATCHED]}

    def respond(body):
        page = body["messages"][-1]["content"]
        if page == "Next?":
            return ["Next."]
        steps, _, reply = SCENARIOS[page.split("_")[1]]
        # Not by counting attempts: a worker that is short of time may add one.
        if reply == "Second try" and gates[page].opened.is_set():
            return ["Second", " try"]
        return ["First", " try", gates[page], *steps]

    provider.respond = respond
    return gates


@pytest.fixture
def web(stack):
    limits = {"FORMATION_STREAM_LIFETIME_SECONDS": "3", "MESH_GENERIC_MAX_STREAMS_PER_INSTALL": "128"}
    with stack.another_web(**limits) as web:
        yield web


def test_every_page_ends_with_exactly_the_canonical_reply(stack, web, peers, gates, connector):
    def all_show_the_draft(pages):
        for page in pages:
            peers.shows(page, None, [page] if page.startswith("held") else [page, DRAFT])

    def all_show_the_end(pages):
        for page in pages:
            peers.shows(page, SCENARIOS[page.split("_")[1]][1], [page, SCENARIOS[page.split("_")[1]][2]])

    peers.load([*PAGES, MISMATCHED])
    for page in [*PAGES, MISMATCHED]:
        peers.shows(page, "ready", [])
        peers.do(page, "send", page)
    assert all(gate.reached.wait(PATIENCE) for gate in gates.values())
    all_show_the_draft([*PAGES, MISMATCHED])

    peers.load(playing("reload"))
    all_show_the_draft(playing("reload"))
    for page in playing("absent"):
        peers.do(page, "leave")
    for page in playing("stopped"):
        peers.do(page, "stop")
    for page in [*playing("reload", "absent", "retry", "code", "failed"), MISMATCHED]:
        gates[page].open()
    all_show_the_end(playing("reload", "retry", "code", "failed", "stopped"))

    # A subscription opened now outlasts those of the pages that are still waiting.
    with Reader(web.url, connector).subscribe() as later:
        later.until_closed()
    for page in playing("lifetime"):
        assert peers.views[page][-1][0] in ("submitted", "streaming"), peers.views[page]
        gates[page].open()
    all_show_the_end(playing("lifetime"))
    peers.load(playing("absent"))
    all_show_the_end(playing("absent"))

    stack.worker.kill()
    cut_off = Run.objects.filter(conversation__connector=connector, status="running")
    stack.time_out_steps(stack.worker, list(cut_off.values_list("id", flat=True)))
    for page in playing("killed"):
        gates[page].open()
    stack.worker.start()
    all_show_the_end(playing("killed"))

    # Version 6 cannot take version 7's replacement. It shows an error, and a reload mends that.
    peers.shows(MISMATCHED, "error", [MISMATCHED, DRAFT])
    peers.load([*playing("failed", "stopped", "retry"), MISMATCHED])
    all_show_the_end([*playing("failed", "stopped", "retry"), MISMATCHED])
    for page in playing("failed", "stopped"):
        peers.do(page, "send", "Next?")
    for page in playing("failed", "stopped"):
        peers.shows(page, "ready", [page, DRAFT, "Next?", "Next."])

    shown = {text for views in peers.views.values() for _, texts in views for text in texts}
    attempts = [end for _, _, end in SCENARIOS.values()] + ["Next?", "Next.", MISMATCHED, *PAGES]
    assert [text for text in shown if not any(attempt.startswith(text) for attempt in attempts)] == []
    # Reloading and resuming started no run.
    questions = len([*PAGES, MISMATCHED, *playing("failed", "stopped")])
    assert Run.objects.filter(conversation__connector=connector).count() == questions

    eventually(lambda: "reply Second try" in peers.logged())  # The guide's webhook.

    for page in peers.views:
        peers.do(page, "leave")
    eventually(lambda: web.metric("formation_subscriptions") == 0)
