"""The model knows what day it is, and on which day each message was sent."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from django.db.models import F
from django.utils import timezone

from apps.runtime.turn.instructions import instructions_for
from tests.support.writes import conversation_of

IN_UTC = ("2026-03-01 or 2026-03-01 02:30.", "Today is Sunday, 2026-03-01 (time zone: UTC).")
IN_LA = ("2026-02-28 or 2026-02-28 18:30.", "Today is Saturday, 2026-02-28 (time zone: America/Los_Angeles).")


@pytest.mark.parametrize(
    ("zone", "told"),
    [
        *((name, IN_LA) for name in ("America/Los_Angeles", " america/los_angeles ")),
        *(
            (other, IN_UTC)
            for other in (None, "Mars/Olympus", "../../etc/passwd", "localtime", "", -8, ["UTC"])
        ),
    ],
)
def test_the_instructions_end_with_the_day_in_the_readers_zone(monkeypatch, zone, told):
    monkeypatch.setattr(timezone, "now", lambda: datetime(2026, 3, 1, 2, 30, tzinfo=UTC))
    agent = SimpleNamespace(instructions="{{today}} or {{ now }}.", reply_schema=None)
    context = None if zone is None else {"timezone": zone}
    lines = instructions_for(agent, context, source_is_down=False).splitlines()
    assert (lines[0], lines[-1]) == told


def test_history_marks_each_change_of_day(reader, provider):
    provider.respond = lambda body: ["It arrives tomorrow."]
    for key in ("q1", "q2"):
        reader.ask(key, key)
    assert [message["content"] for message in provider.requests[-1]["messages"][1::2]] == ["q1", "q2"]

    conversation_of(reader).messages.update(created_at=datetime(2026, 3, 1, 23, 30, tzinfo=UTC))
    conversation_of(reader).messages.filter(key="q2").update(
        created_at=F("created_at") + timedelta(minutes=1)
    )
    with reader.subscribe() as feed:
        feed.until_finished(reader.send("q3", "q3", context={"timezone": "Asia/Tokyo"}))
    instructions, first, _, second, _, third = (each["content"] for each in provider.requests[-1]["messages"])
    today = instructions.rpartition("Today is ")[2].partition(" (")[0]
    assert (first, second) == ("[Sent on Monday, 2026-03-02:]\n\nq1", "q2")
    assert third == f"[Sent on {today}:]\n\nq3"
