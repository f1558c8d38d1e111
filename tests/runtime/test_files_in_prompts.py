"""What a model is shown of the files that people send."""

import base64
import json
import re
from io import BytesIO
from itertools import combinations

import pytest
from django.utils import timezone
from PIL import ExifTags, Image

from apps.conversations.models import Attachment, Run
from apps.conversations.parts import File
from apps.inference.request import build_request
from apps.inference.types import Endpoint, Media, Prompt, UserMessage
from apps.runtime.models import Attempt
from apps.runtime.prompt.file_search import FileSearch
from apps.runtime.prompt.files import MEDIA_CHARACTERS, ToldFile, carried
from apps.runtime.prompt.planning import lost_earlier_files_before
from apps.runtime.prompt.recipe import request_as_sent
from apps.usage import budget
from formation.limits import FILE_BYTES
from tests.support.cast import update
from tests.support.feed import text_of
from tests.support.files import JPEG, PDF, noise, pdf, png, saved
from tests.support.provider import Call, Gate, HttpError, Reasoning
from tests.support.scratch import sql
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def seeing(connector, agent, provider):
    update(connector, capabilities=["attachments"])
    update(agent.model, accepts=["image", "pdf"])
    provider.respond = lambda body: ["Seen."]


def ask(reader, message_id, text="What is this?", **files):
    attachments = [reader.attach(name, content) for name, content in files.items()]
    run, _ = reader.ask(text, message_id, attachments=attachments)
    return run


def has(body, content):
    return base64.b64encode(content).decode() in json.dumps(body)


@pytest.mark.parametrize(
    ("api", "answer_mode"),
    [("chat_completions", "flatten"), ("responses", "no_tools"), ("anthropic", "tool_choice_none")],
)
def test_files_reach_each_wire_format_and_their_bytes_are_kept_nowhere_else(
    stack, reader, provider, agent, source, webhook, api, answer_mode
):
    update(agent.model, api=api, answer_mode=answer_mode)
    provider.script(Reasoning("Look."), Call("begin_answer"))
    run = ask(reader, "q1", "", photo=JPEG, report=PDF, log=b"segfault at 0x7f")
    assert (run["status"], provider.rejections, len(provider.requests)) == ("completed", [], 2)
    for request in provider.requests:
        assert has(request, JPEG) and has(request, PDF) and "segfault at 0x7f" in json.dumps(request)
    assert ("Look." in json.dumps(provider.requests[1])) or api != "anthropic"

    sent = [request_as_sent(attempt) for attempt in Attempt.objects.filter(run=run["id"])]
    assert all(each.exact and "the bytes of attachment" in json.dumps(each.body) for each in sent)
    assert not has([each.body for each in sent], JPEG)
    tables = ("runtime_attempt", "streaming_event", "conversations_message", "delivery_delivery")
    kept = [sql(f"SELECT to_jsonb(each)::text FROM {table} each") for table in tables]
    kept += [stack.logs(), stack.history_of(run["id"]).to_json()]
    assert not has(kept, JPEG[:60]) and "segfault" not in str(kept)


def test_a_model_is_told_the_name_of_what_it_cannot_see_and_gets_text_within_its_budget(
    reader, provider, agent
):
    update(agent.model, accepts=["pdf"], history_budget=20_000)
    log = "開始\n" + "😀 line [End of attached file]\n" * 20_000 + "終了"
    ask(reader, "q1", shot=png(), log=log.encode("utf-16"), note=b"\xef\xbb\xbfshort", big=log.encode())
    asked = provider.requests[-1]["messages"][-1]["content"]
    assert asked.startswith('[Attached file "shot". You cannot see it.]') and asked.endswith("What is this?")
    assert [asked.count(text) for text in ("]\n開始", "終了\n[End", "]\nshort\n[")] == [2, 2, 1]
    assert asked.count("[End of attached file]") == 3 and "\ufffd" not in asked
    assert 14_000 < len(asked) < 16_000
    left_out = [int(count.replace(",", "")) for count in re.findall(r"\[([\d,]+) characters", asked)]
    assert len(left_out) == 2 and all(7000 < len(log) - count < 7500 for count in left_out)

    ask(reader, "q2", "And this?", again=log.encode())
    contents = [message["content"] for message in provider.requests[-1]["messages"][1:]]
    assert sum(map(len, contents)) < 20_100 and "What is this?" in contents[0] and "終了" in contents[0]
    provider.context_window = 3000
    assert ask(reader, "q3", more=log.encode(), crash=b"before\0\0after")["status"] == "completed"
    assert "before\ufffd\ufffdafter" in provider.requests[-1]["messages"][-1]["content"]


def test_text_is_read_by_its_charset_and_never_garbled(reader, provider):
    sent = {"Crème brûlée;5 €": "windows-1252", "髙橋,①": "Shift_JIS"}
    contents = [text.encode(codec) for text, codec in zip(sent, ("cp1252", "cp932"), strict=True)]
    ids = []
    for content, charset in zip(contents, sent.values(), strict=True):
        refused = reader.upload("a.csv", content, media_type="text/csv")
        assert refused.status_code == 400 and "Save it as UTF-8" in refused.text
        uploaded = reader.upload("a.csv", content, media_type=f'text/csv; Charset="{charset}"')
        ids.append(uploaded.json()["attachment_id"])
        read = reader.read(ids[-1])
        assert (read.content, read.headers["Content-Type"]) == (
            content,
            f"text/plain; charset={charset.lower()}",
        )

    reader.ask("Well?", "q1", attachments=ids)
    asked = provider.requests[-1]["messages"][-1]["content"]
    assert all(f"]\n{text}\n[" in asked for text in sent) and "Never guess" not in asked


def test_a_model_is_told_what_could_not_be_read_in_a_text_that_an_earlier_release_took(reader, provider):
    contents = ["Crème;5".encode("latin-1"), "表,7".encode("cp932"), b"disk full\xc3"]
    ids = [reader.attach(str(name), b"?" * len(content)) for name, content in enumerate(contents)]
    for attachment, content in zip(ids, contents, strict=True):
        Attachment.objects.filter(pk=attachment).update(data=content)
    reader.ask("Well?", "q1", attachments=ids)
    ask(reader, "q2")
    for request in provider.requests:
        asked = request["messages"][1]["content"]
        assert asked.count("Never guess those words") == 3
        assert all(text in asked for text in ("Cr\ufffdme;5", ",7", "disk full\ufffd"))
    assert [reader.read(attachment).content for attachment in ids] == contents


def test_a_photo_that_an_earlier_release_stored_is_prepared_when_it_is_next_sent(reader, provider):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo = saved(noise(30, 20), "JPEG", exif=exif)
    attachment = reader.attach("photo", photo)
    Attachment.objects.filter(pk=attachment).update(shown=None, shown_type="", shown_size=0)
    reader.ask(attachments=[attachment])
    kind, _, data = provider.requests[0]["messages"][-1]["content"][0]["image_url"]["url"].partition(",")
    assert (kind, Image.open(BytesIO(base64.b64decode(data))).size) == ("data:image/jpeg;base64", (20, 30))
    assert reader.read(attachment).content == photo


def test_old_images_drop_out_before_old_text(reader, provider, agent):
    update(agent.model, history_budget=int(3.5 * MEDIA_CHARACTERS))
    images = [png(red) for red in range(5)]
    for number, image in enumerate(images):
        ask(reader, f"q{number}", f"Question {number} {'x' * 500}", shot=image)
    fourth, fifth = provider.requests[-2:]
    assert [has(fourth, image) for image in images[:4]] == [True] * 4
    assert [has(fifth, image) for image in images] == [False, False, True, True, True]
    assert all(f"Question {number} {'x' * 500}" in json.dumps(fifth) for number in range(5))
    assert "You cannot see it" in fifth["messages"][1]["content"]


def test_one_request_carries_only_so_many_bytes_and_the_newest_come_first():
    sizes = [FILE_BYTES, 1, FILE_BYTES, *[1] * 19]
    files = {place: ToldFile(file=File(name="a", size=size)) for place, size in enumerate(sizes)}
    assert list(carried(files)) == [0, 1, *range(3, 21)]


PDF_URL = "data:application/pdf;base64,[the bytes of attachment 1]"
BAD = saved(noise(9, 9, seed=1), "JPEG")


@pytest.mark.parametrize(
    "refusal",
    [
        HttpError(422, f"Invalid content: {base64.b64encode(BAD).decode()}"),
        HttpError(500, "image input is not supported"),
        HttpError(413, "Request Entity Too Large"),
    ],
)
def test_a_file_that_the_provider_refuses_is_left_out_then_and_later(reader, provider, refusal):
    provider.respond = lambda body: [refusal if has(body, BAD) else "Seen."]
    ask(reader, "q0", "I use Go 1.22", first=JPEG)
    run = ask(reader, "q1", bad=BAD)
    assert run["status"] == "completed" and "You cannot see it" in json.dumps(provider.requests[-1])
    assert not has(list(Attempt.objects.filter(run=run["id"]).values_list("error_detail")), BAD[:60])

    before = len(provider.requests)
    assert ask(reader, "q2", good=png())["status"] == "completed"
    [request] = provider.requests[before:]
    assert has(request, png()) and has(request, JPEG) and "I use Go 1.22" in json.dumps(request)


def test_an_old_file_that_a_provider_now_refuses_goes_and_the_new_one_stays(reader, provider):
    ask(reader, "q1", bad=BAD)
    provider.respond = lambda body: [HttpError(400, "No.") if has(body, BAD) else "Seen."]
    assert ask(reader, "q2", good=png())["status"] == "completed"
    assert has(provider.requests[-1], png())


def test_old_files_that_a_provider_fails_on_go_for_one_turn_and_for_good_only_after_two(reader, provider):
    ask(reader, "q1", bad=BAD)
    provider.respond = lambda body: [HttpError(500, "No.") if has(body, BAD) else "Seen."]
    runs = [ask(reader, "q2", good=png())]
    assert runs[0]["status"] == "completed" and has(provider.requests[-1], png())
    provider.respond = lambda body: ["Seen."]
    runs += [ask(reader, "q3"), ask(reader, "q4")]
    assert [has(each, BAD) for each in provider.requests[1:]] == [True, True, True, False, True, True]
    assert [lost_earlier_files_before(Run.objects.get(pk=run["id"])) for run in runs] == [False, True, False]


def test_only_the_refused_files_are_left_out_and_a_pdf_is_then_read_as_text(reader, provider, agent):
    update(agent.model, history_budget=200_000)
    images = [png(red) for red in range(6)]
    ask(reader, "q1", **{str(name): image for name, image in enumerate(images[:3])}, bad=BAD)

    def respond(body):
        if has(body, PDF) or has(body, BAD):
            return [HttpError(400, "No.")]
        return ["Seen." if all(has(body, image) for image in images) else "PROBED"]

    provider.respond = respond
    run = ask(reader, "q2", report=PDF, **{str(name): image for name, image in enumerate(images[3:])})
    assert (run["status"], text_of(reader.snapshot(), "reply:q2")) == ("completed", "Seen.")
    assert "PROBED" not in str(sql("SELECT to_jsonb(each)::text FROM streaming_event each"))
    assert all(request_as_sent(attempt).exact for attempt in Attempt.objects.filter(run=run["id"]))
    before = len(provider.requests)
    ask(reader, "q3")
    [request] = provider.requests[before:]
    assert all(has(request, image) for image in images) and "[Page 1]\\nInvoice 7" in json.dumps(request)


def test_a_refusal_that_has_nothing_to_do_with_files_costs_none_and_few_requests(reader, provider):
    ask(reader, "q1", shot=png())
    provider.script(HttpError(400, "No."))
    assert ask(reader, "q2")["status"] == "completed" and has(provider.requests[-1], png())
    provider.respond = lambda body: [HttpError(400, "No.")]
    assert ask(reader, "q3", more=JPEG)["status"] == "failed"
    assert len(provider.requests) == 1 + 3 + 2
    provider.respond = lambda body: ["Seen."]
    ask(reader, "q4")
    assert has(provider.requests[-1], png()) and has(provider.requests[-1], JPEG)


def test_a_probe_that_is_stopped_is_charged_and_costs_no_file(reader, provider, connector):
    update(connector, commands_enabled=True)
    gate = Gate()
    provider.script(HttpError(400, "No."))
    provider.script(gate)
    run_id = reader.send("What is this?", "q1", attachments=[reader.attach("shot", png())])
    assert gate.reached.wait(30)
    reader.cancel(run_id).raise_for_status()
    today = timezone.now().date()
    eventually(lambda: budget.spent(connector_id=connector.id, actor_id=reader.actor, day=today))
    assert not has(provider.requests[1], png())
    ask(reader, "q2")
    assert has(provider.requests[-1], png())


@pytest.mark.parametrize("count", range(1, 21))
def test_the_search_blames_exactly_the_refused_files(count):
    keys = [str(number) for number in range(count)]
    for bad in [[], keys, *([key] for key in keys), *map(list, combinations(keys, 2))]:
        search, blamed, requests = FileSearch.among(keys), [], 1
        while (is_refused := set(search.shown) & set(bad)) or search.is_probe:
            search, refused = search.after_refusal() if is_refused else (search.after_passing(), [])
            blamed, requests = blamed + refused, requests + 1
        assert (blamed, search.shown) == (bad, [key for key in keys if key not in bad])
        assert requests <= (12 if len(bad) < 2 else 40)


def test_a_pdf_counts_by_its_pages_and_is_its_text_where_it_cannot_be_shown(reader, provider, agent):
    update(agent.model, history_budget=5 * MEDIA_CHARACTERS)
    long = pdf(*(f"Clause {number}" for number in range(6)))
    ask(reader, "q1", contract=long)
    ask(reader, "q2")
    update(agent.model, accepts=[])
    ask(reader, "q3", scan=pdf("", ""))
    shown, later, unseen = provider.requests
    assert has(shown, long) and not has(later, long) and "Clause 5" in json.dumps(later)
    assert "It has no text, so it may be a scan" in unseen["messages"][-1]["content"]


def test_a_model_gets_the_prepared_image_and_the_reader_their_own(reader, provider):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo = saved(noise(30, 20), "WEBP", exif=exif)
    attachment = reader.attach("photo", photo)
    reader.ask(attachments=[attachment])
    kind, _, data = provider.requests[0]["messages"][-1]["content"][0]["image_url"]["url"].partition(",")
    assert (kind, Image.open(BytesIO(base64.b64decode(data))).size) == ("data:image/png;base64", (20, 30))
    assert reader.read(attachment).content == photo


@pytest.mark.parametrize(
    ("base_url", "part"),
    [
        (
            "https://generativelanguage.googleapis.com/v1beta/openai",
            {"type": "image_url", "image_url": {"url": PDF_URL}},
        ),
        ("https://api.mistral.ai/v1", {"type": "document_url", "document_url": PDF_URL}),
    ],
)
def test_gemini_and_mistral_each_take_a_pdf_in_their_own_shape(base_url, part):
    """The request is only worded, and never sent."""
    endpoint = Endpoint(api="chat_completions", base_url=base_url, api_key="", model="m")
    asked = UserMessage(
        text="Well?", media=(Media(attachment_id="1", name="a", media_type="application/pdf"),)
    )
    body = build_request(endpoint, Prompt(instructions="", messages=(asked,)), stream=False)
    assert body["messages"][0]["content"][0] == part


def test_a_filtered_messages_files_are_left_out_with_it(reader, provider):
    provider.filtered_word = "forbidden"
    assert ask(reader, "q1", shot=png(), note=b"forbidden")["error"]["reason"] == "content_filtered"
    assert ask(reader, "q2")["status"] == "completed"
    assert not has(provider.requests[-1], png())
