import asyncio
import inspect
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from formation_client import BlockingFormation, Cancelled, Formation
from formation_client.blocking import submit, wait
from tests.clients.scripted import HANG, SECRET, document, event, run, snapshot, stream


@pytest.fixture
def formation(scripted):
    with BlockingFormation(scripted.url, "install", SECRET) as formation:
        yield formation


def chat_in(scope):
    return scope.conversation("k", actor_id="a")


def test_an_input_takes_exactly_one_answer_and_none_is_a_value(formation, scripted):
    for answer in ({}, {"approved": False, "value": None}, {"value": 1, "error": "No."}):
        with pytest.raises(TypeError, match="exactly one"):
            chat_in(formation).respond("i", **answer)
    scripted.replies.append(document({"input": {}}))
    chat_in(formation).respond("i", value=None)
    [request] = scripted.requests
    assert request.body["value"] is None and not {"approved", "error"} & request.body.keys()


def test_a_credential_belongs_to_an_actor_and_to_no_conversation(formation, scripted):
    scripted.replies += [document({}), document({})]
    formation.put_credential(actor_id=7, source="crm", token="t", expires_at=datetime(2030, 1, 1, tzinfo=UTC))
    formation.delete_credential(actor_id=7, source="crm")
    own, expiry = {"actor_id": "7", "source": "crm"}, "2030-01-01T00:00:00+00:00"
    assert [(request.path, request.body) for request in scripted.requests] == [
        (
            "/generic/credentials/put",
            own | {"operation": "put_credential", "token": "t", "expires_at": expiry},
        ),
        ("/generic/credentials/delete", own | {"operation": "delete_credential"}),
    ]


def test_break_hangs_up_and_a_second_iteration_is_refused(formation, scripted):
    scripted.replies.append(stream(event(1), HANG))
    subscription = chat_in(formation).subscribe(after=0)
    for outcome in subscription:
        assert outcome.value["sequence"] == 1
        break
    assert scripted.all_hung_up()
    with pytest.raises(RuntimeError, match="only once"):
        iter(subscription)


def test_closing_a_scope_from_another_thread_cancels_its_reader(formation, scripted):
    scripted.replies.append(stream(event(1), HANG))
    with ThreadPoolExecutor() as pool, formation.scope() as scope:
        subscription = chat_in(scope).subscribe(after=0)
        next(subscription)
        rest = pool.submit(list, subscription)
    assert rest.result() == [Cancelled()]
    assert scripted.all_hung_up()


def test_a_reply_that_takes_too_long_times_out_and_hangs_up(formation, scripted):
    scripted.replies += [snapshot(1, runs=[run("running")]), stream(HANG)]
    with pytest.raises(TimeoutError):
        chat_in(formation).reply("r", timeout=0.2)
    assert scripted.all_hung_up()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_client_that_was_used_before_a_fork_works_after_it(formation, scripted):
    scripted.replies += [document({}, 202), document({}, 202)]
    chat_in(formation).send("parent")
    child = multiprocessing.get_context("fork").Process(target=chat_in(formation).send, args=["child"])
    child.start()
    child.join(20)
    child.kill()
    assert [request.body["text"] for request in scripted.requests] == ["parent", "child"]


def test_work_cancelled_before_its_start_is_closed_and_so_warns_of_nothing():
    work, held, released = asyncio.sleep(60), threading.Event(), threading.Event()

    async def hold_the_loop():
        held.set()
        released.wait(20)

    submit(hold_the_loop())
    assert held.wait(20)
    submit(work).cancel()
    released.set()
    wait(asyncio.sleep(0))
    assert inspect.getcoroutinestate(work) == inspect.CORO_CLOSED


@pytest.mark.parametrize(
    ("settings", "named"),
    [(("localhost:8000", "id", SECRET), "http://"), (("http://localhost", "id", " "), "secret")],
)
def test_a_bad_setting_is_named(settings, named):
    with pytest.raises(ValueError, match=named):
        Formation(*settings)
