import pytest
from django.db import connection, transaction
from playwright.sync_api import expect

from apps.connectors.verification import note_verified
from apps.conversations.models import Run
from apps.runtime.actions import erase_conversation
from apps.runtime.models import Turn
from apps.tools.actions import remove_source
from apps.tools.listings import Listing, store_listing
from formation.admin.display import url_of
from tests.console.operators import client_of, log_in, make_operator, press, submit
from tests.support.api import Operator
from tests.support.browser import browser, page
from tests.support.cast import make_connector, make_source, unique, update
from tests.support.ledger import make_run
from tests.support.provider import Gate
from tests.support.scratch import race, sql
from tests.support.waiting import PATIENCE, eventually

__all__ = ["browser", "page"]


@pytest.fixture
def api(agent):
    operator = Operator(agent)

    def call(method, route, body=b"", *, answer=operator.ok):
        return answer(method, f"/api/agents/{agent.slug}{route}", body)

    call.operator = operator
    return call


def latest(agent):
    return agent.revisions.latest("number").number


def test_each_way_of_changing_an_agent_makes_one_revision_in_its_authors_name(agent, connector, source, api):
    start, user = latest(agent), make_operator(agent)
    submit(client_of(user), url_of(agent), instructions="By hand.")
    client_of(user).post(url_of(connector, "switch"), {"handover": "on", "stream_code": "on"})
    api("DELETE", f"/tool-sources/{source.pk}")
    api("PUT", "/definition", {"name": "New", "connections": [{"name": "App", "capabilities": []}]})
    sql("UPDATE agents_agent SET max_inferences = 3 WHERE id = %s", agent.pk)
    # None of these is told to a model.
    api("POST", f"/connectors/{connector.pk}/rotate")
    api("PATCH", "", {"enabled": False, "max_inferences": 3})

    made = api("GET", "/revisions")["results"][::-1][start:]
    names = [*[user.username] * 2, *[api.operator.user.username] * 2, None]
    assert [(each["number"], each["author"]) for each in made] == list(enumerate(names, start + 1))
    assert made[0]["definition"]["instructions"] == "By hand."
    assert [len(each["definition"]["tool_sources"]) for each in made] == [1, 1, 0, 0, 0]


def test_changes_that_overlap_get_a_number_each_and_the_last_has_both(agent, source, api):
    def first():
        update(source, name="renamed")
        sql("SET CONSTRAINTS ALL IMMEDIATE")

    race(first, lambda: update(agent, instructions="Second."))
    last, before, *_ = (each["definition"] for each in api("GET", "/revisions")["results"])
    assert (last["instructions"], last["tool_sources"][0]["name"]) == ("Second.", "renamed")
    assert before["instructions"] == "Be brief."


def test_a_restore_says_which_guard_goes_and_never_widens(agent, connector, source, tools, api):
    ann, bob = ({"connector_id": str(connector.pk), "actor_id": name} for name in ("ann", "bob"))
    listed = make_source(agent, tools, name="listed", disclosure="listed", actors=[ann, bob])
    gone = make_source(agent, tools, name="gone", disclosure="everyone")
    route = f"/revisions/{latest(agent)}/restore"
    update(agent, instructions="Worse.")
    update(agent.model, name=unique("renamed"))
    update(source, name="store", disclosure="nobody", approval_required=["refund"], headers={"X-Key": "k"})
    update(listed, actors=[bob])
    update(gone, disclosure="private"), remove_source(gone)
    make_source(agent, tools, name="newer"), make_connector(agent, name="Newer")
    before = latest(agent)

    planned = api("POST", f"{route}?dry_run=true")
    assert [each["path"] for each in planned["changes"] if "guard" in each["warning"]] == [
        "tool_sources.shop.approval_required"
    ]
    assert "no body" in api("POST", route, {"dry_run": True}, answer=api.operator.invalid)
    assert latest(agent) == before
    assert api("POST", route) == planned | {"revision": before + 1}
    now = api("GET", "/definition")
    assert (now["instructions"], len(now["connections"])) == ("Be brief.", 2)
    assert [(each["name"], each["enabled"], each["disclosure"]) for each in now["tool_sources"]] == [
        ("shop", True, "nobody"),
        ("listed", True, "listed"),
        ("newer", False, "private"),
        ("gone", True, "private"),
    ]
    assert agent.tool_sources.get(name="listed").actors == [bob]
    assert api("POST", route)["changes"] == []

    update(source, url=tools.url.replace("127.0.0.1", "localhost"))
    assert "shop.url: It leads to another origin" in api("POST", route, answer=api.operator.invalid)


def test_a_source_that_comes_back_is_compared_with_how_it_was_last_removed(agent, source, api):
    update(source, disclosure="everyone", public_parts=True)
    route = f"/revisions/{latest(agent)}/restore"
    remove_source(source)
    assert [each["warning"] for each in api("POST", route)["changes"]] == [""]
    second = agent.tool_sources.live().get()
    update(second, disclosure="nobody", public_parts=False, approval_required=["refund"], allowed_tools=[])
    remove_source(second)

    [change] = api("POST", f"{route}?dry_run=true")["changes"]
    assert change["after"]["disclosure"] == "nobody"
    for says in ("Removes a guard: refund", "Offers more tools", "Readers are shown more"):
        assert says in change["warning"]


def test_listing_more_people_and_moving_a_source_are_warned_of(agent, connector, source, tools, api):
    ann, bob = ({"connector_id": str(connector.pk), "actor_id": name} for name in ("ann", "bob"))
    update(source, disclosure="nobody", actors=[ann, bob])
    route = f"/revisions/{latest(agent)}/restore"
    update(source, disclosure="listed", actors=[ann], auth="per_actor")

    moved = {"name": "shop", "url": tools.url.replace("127.0.0.1", "localhost"), "actors": [ann, bob]}
    assert [
        each["warning"]
        for each in api("PUT", "/definition?dry_run=true", {"tool_sources": [moved]})["changes"]
    ] == [
        "Its calls go to another server, and everybody’s sign-ins are forgotten.",
        "More people may see this source’s results.",
    ]
    api("POST", route)
    assert agent.tool_sources.get().actors == [ann]


def test_an_erased_person_is_in_no_revision(agent, connector, source, api):
    ann, bob = ({"connector_id": str(connector.pk), "actor_id": name} for name in ("ann", "bob"))
    namesake = ann | {"connector_id": str(make_connector(agent, name="Other").pk)}
    update(source, disclosure="listed", actors=[ann, bob, namesake])
    update(agent, instructions="Later.")
    update(source, actors=[])
    api("POST", "/actors/erase", ann)
    newest = agent.revisions.order_by("-number")[:3]
    assert [each.settings["tool_sources"][0]["actors"] for each in newest] == [[], *[[bob, namesake]] * 2]


def test_a_workers_routine_writes_do_not_wait_for_a_revision(agent, connector, source):
    before = latest(agent)
    with transaction.atomic():
        store_listing(source, Listing())
        note_verified(connector)
        sql("SET CONSTRAINTS ALL IMMEDIATE")
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()")
            assert cursor.rowcount == 0
    assert latest(agent) == before


def test_a_run_has_the_revision_that_its_turn_used(agent, reader, provider, source, tools, api):
    provider.respond = lambda body: ["Done."]
    update(reader.connector, streaming_enabled=False)
    # The agent changes while its first turn waits for a list of tools.
    tools.listing_gate = gate = Gate()
    first = reader.send()
    eventually(lambda: tools.listings)
    api("PUT", "/definition", {"instructions": "Changed."})
    gate.open()
    eventually(Run.objects.filter(pk=first, status="completed").exists)
    turn = Turn.objects.get(run=first)
    assert (turn.revision, turn.tools, turn.instructions[:8]) == (latest(agent), [], "Changed.")

    update(agent, instructions="Again.")
    reader.ask(message_id="second")
    numbers = [turn.revision, turn.revision + 1]
    assert [run["revision"] for run in api("GET", "/runs")["results"]] == numbers[::-1]
    assert [run["id"] for run in api("GET", f"/runs?revision={turn.revision}")["results"]] == [first]
    sql("SELECT usage_fold()")
    erase_conversation(turn.run.conversation_id)
    usage = api("GET", "/usage?by=revision")["results"]
    assert [(each["key"], each["runs"]) for each in usage] == [(str(number), 1) for number in numbers]


def test_an_operator_sees_that_a_change_did_harm_and_undoes_it(page, agent, connector, source):
    good = latest(agent)
    update(agent, instructions="Be rude.")
    for revision, status in ((good, "completed"), (good + 1, "completed"), (good + 1, "failed")):
        run = make_run(connector, status=status)
        Turn.objects.create(run=run, revision=revision, streaming=False)
        for number in (1, 2):
            run.attempts.create(inference=1, number=number, input_tokens=10, output_tokens=1)
        run.messages.update(rating="up" if revision == good else "down")
    log_in(page, make_operator(agent))
    page.goto(url_of(agent))
    figures = page.locator(f"[data-revision='{good + 1}'] td a")
    expect(figures).to_have_text(["2", "1", "44", "0", "1"], timeout=PATIENCE * 1000)
    console = client_of(make_operator(agent))
    lists = [console.get(link.get_attribute("href")).context["cl"].result_list for link in figures.all()]
    assert list(map(len, lists)) == [2, 1, 2, 0, 1]

    page.get_by_role("link", name=f"Restore revision {good}").click()
    assert (page.inner_text("del mark"), page.inner_text("ins mark")) == ("rude", "brief")
    # A guard that was added after the page was shown does not go unseen.
    update(source, approval_required=["refund"])
    press(page, "Restore")
    page.get_by_text("Removes a guard: refund").wait_for()
    assert latest(agent) == good + 2
    press(page, "Restore")
    page.get_by_text(f"Restored revision {good}, as revision {good + 3}.").wait_for()
    assert page.input_value("#id_instructions") == "Be brief."
