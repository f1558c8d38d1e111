"""Uploading files, naming them in messages, reading them back, and their deletion."""

import base64
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db.models.functions import Now

from apps.conversations.attachments import content_of, settle_download
from apps.conversations.intake import Incoming, accept_message
from apps.conversations.locking import locked
from apps.conversations.models import Attachment, Run
from apps.conversations.parts import File
from apps.conversations.reading.prepared import Prepared
from apps.runtime.retention import erase_batch
from formation.limits import UNSENT_UPLOAD_BYTES
from tests.support.api import code_of, conform, documented_body
from tests.support.cast import make_connector, update
from tests.support.feed import message_in
from tests.support.files import GIF, JPEG, PDF, WEBP, png
from tests.support.provider import Gate
from tests.support.scratch import sql


@pytest.fixture(autouse=True)
def allowed(connector):
    update(connector, capabilities=["attachments", "history", "rewrite"])


def stored(connector):
    return sorted(Attachment.objects.filter(connector=connector).values_list("name", flat=True))


def test_a_file_is_judged_by_its_content_and_read_back_whole_in_a_way_that_no_browser_runs(reader):
    for name, content, media_type in [
        ("photo.png", JPEG, "image/jpeg"),
        ("a.txt", png(), "image/png"),
        ("a", GIF, "image/gif"),
        ("a", WEBP, "image/webp"),
        ("a", PDF, "application/pdf"),
        ("build.LOG", b"\x1b[31mFAIL\x1b[0m caf\xc3\xa9\r\n" * 30_000, "text/plain; charset=utf-8"),
        ("out.txt", "天气\r\n".encode("utf-16"), "text/plain; charset=utf-16"),
        ('報告 "1"\r\n.svg', b"<svg onload='alert(1)'/>", "text/plain; charset=utf-8"),
    ]:
        uploaded = reader.upload(name, content, media_type="application/octet-stream")
        conform(uploaded.json(), documented_body("POST", uploaded.url.path, 201))
        read = reader.read(uploaded.json()["attachment_id"])
        assert (read.content, read.headers["Content-Type"]) == (content, media_type)
        assert read.headers["Content-Disposition"].startswith("attachment; filename")
        assert read.headers["X-Content-Type-Options"] == "nosniff"
        assert read.headers["Content-Security-Policy"].startswith("sandbox")
    for content in (
        bytes(99),
        "No mark".encode("utf-16-le"),
        random.Random(1).randbytes(5000).replace(b"\0", b""),
    ):
        refused = reader.upload("a.png", content, media_type="image/png")
        assert code_of(refused) == (400, "unsupported_file") and "PNG, JPEG, WebP, GIF, PDF" in refused.text


def test_the_same_name_and_bytes_are_stored_once_however_they_are_encoded(reader, connector):
    content = JPEG + random.Random(1).randbytes(300_001)
    first, plain = reader.attach("a.jpg", content), base64.b64encode(content).decode()
    for data in (
        base64.encodebytes(content).decode().replace("\n", "\r\n"),
        base64.urlsafe_b64encode(content).decode().rstrip("="),
        f"data:image/jpeg;base64,{plain}",
    ):
        assert reader.upload("a.jpg", b"", data=data).json()["attachment_id"] == first
    assert stored(connector) == ["a.jpg"]
    others = [reader.but(key="other"), reader.but(actor="other")]
    ids = [reader.attach("b.jpg", content), *(other.attach("a.jpg", content) for other in others)]
    assert len({first, *ids}) == 4
    for data in ("not base64!", "é", "YWFhY", 7):
        refused = reader.upload("a.txt", b"", data=data)
        assert code_of(refused) == (400, "invalid_request") and "data: " in refused.text


def test_a_message_names_its_own_uploads_which_follow_its_text_in_the_feed(reader, connector, provider):
    provider.script("Seen")
    ids = [reader.attach("shot.png", png()), reader.attach("a.log", b"boom")]
    foreign = [other.attach("x", b"x") for other in (reader.but(key="other"), reader.but(actor="other"))]
    for attachments in ([], ["x"], [ids[0]] * 11, *([ids[0], each] for each in foreign)):
        refused = reader.post("events", message_id="q1", text=" ", attachments=attachments)
        assert code_of(refused) == (400, "invalid_request")
    run, feed = reader.ask("", attachments=ids)
    conform(feed.state, documented_body("POST", "/generic/conversations/snapshot", 200))
    text, image, log = message_in(feed.state, "message:q1")["parts"]
    assert (text["text"], image["mediaType"], run["status"]) == ("", "image/png", "completed")
    about = {"attachmentId": ids[1], "name": "a.log", "mediaType": "text/plain", "size": 4}
    assert log == {"id": "file-2", "kind": "file", **about}
    assert reader.send("", attachments=ids) == run["id"]
    [listed] = reader.post("conversations/list", operation="list_conversations").json()["conversations"]
    assert listed["title"] == "shot.png"
    conflict = reader.post("events", message_id="q1", attachments=ids[:1])
    assert code_of(conflict) == (409, "message_conflict")

    for missing in ("x", *foreign):
        assert code_of(reader.read(missing)) == (404, "not_found")
    connector.conversations.update(revoked=True)
    hidden = [reader.read(ids[0]), reader.upload("a", b"a")]
    connector.conversations.update(revoked=False)
    hidden += [reader.but(actor="other").read(ids[0]), reader.but(actor="other").upload("a", b"a")]
    assert {code_of(response) for response in hidden} == {(403, "feed_unavailable")}
    update(connector, capabilities=[])
    sent = reader.post("events", message_id="q2", attachments=ids)
    for response in (reader.read(ids[0]), reader.upload("a", b"a"), sent):
        assert code_of(response) == (403, "capability_disabled")


def test_a_file_goes_with_the_last_message_that_names_it_or_with_its_conversation(
    reader, connector, provider
):
    provider.respond = lambda _: [Gate()]
    early, kept, dropped, _ = (reader.attach(name, b"x") for name in ("early", "kept", "dropped", "unsent"))
    reader.send(attachments=[early])
    reader.send(message_id="q2", attachments=[early, kept, dropped])
    reader.send(message_id="q3", replaces="q2", attachments=[kept])
    assert stored(connector) == ["early", "kept", "unsent"]
    not_begun = reader.but(key="not-begun")
    not_begun.attach("alone", b"x")
    reader.post("conversations/erase", operation="erase_conversation")
    assert stored(connector) == ["alone"]
    not_begun.post("conversations/erase", operation="erase_conversation")
    assert stored(connector) == []


def test_unsent_uploads_have_a_quota_and_last_a_day(reader, connector, provider, settings):
    provider.script("Seen")
    sent, large = reader.attach("sent", b"x"), reader.but(key="other").attach("large", b"x")
    reader.ask(attachments=[sent])
    Attachment.objects.filter(pk__in=[sent, large]).update(size=UNSENT_UPLOAD_BYTES - 2)
    with ThreadPoolExecutor() as pool:
        responses = list(pool.map(lambda name: reader.upload(name, b"x"), "abcdef"))
    assert sorted(response.status_code for response in responses) == [201, 201, 429, 429, 429, 429]
    assert code_of(reader.upload("g", b"x")) == (429, "too_many_uploads")
    assert reader.but(key="other").attach("large", b"x") == large
    reader.but(key="theirs", actor="other").attach("theirs", b"x")

    Attachment.objects.filter(connector=connector, actor_id=reader.actor).update(
        uploaded_at=Now() - timedelta(hours=25)
    )
    reader.attach("fresh", b"x")
    settings.FORMATION_RUN_LEDGER_RETENTION_DAYS = 0
    while erase_batch():
        pass
    assert stored(connector) == ["fresh", "sent", "theirs"]


def test_a_chat_platforms_files_are_settled_after_the_message_is_stored(agent):
    connector = make_connector(agent)
    downloads = [File(name=name, source={"id": name}) for name in ("a.png", "c.txt")]
    incoming = Incoming(conversation_key="c", message_id="m", actor_id="U1", text="", downloads=downloads)
    accepted = accept_message(agent_id=agent.id, connector_id=connector.id, incoming=incoming)
    question = Run.objects.get(pk=accepted.run_id).question
    with locked(question.conversation_id):
        settle_download(question, 0, (png(), Prepared("image/png")))
        settle_download(question, 0, "Too late.")
        settle_download(question, 1, "Gone.")
    image, gone = question.files
    assert not image.problem and gone == File(name="c.txt", problem="Gone.")
    assert (content_of(image.attachment_id), stored(connector)) == (png(), ["a.png"])
    assert accept_message(agent_id=agent.id, connector_id=connector.id, incoming=incoming).duplicate
    assert not sql("SELECT feeds_disagreeing(ARRAY[%s::uuid])", question.conversation_id)
