"""Files from Slack, Telegram and Teams."""

import base64
import json
from datetime import timedelta

import httpx2
import pytest

from apps.connectors.chat import files as problems
from apps.connectors.teams.files import is_microsofts, may_see_token
from apps.conversations.models import Attachment
from apps.delivery.wording import NOTHING_TO_READ
from formation.limits import FILE_BYTES
from tests.support.cast import update
from tests.support.chat_server import BadGateway, Endless, Hangup, Hold, Reply
from tests.support.files import JPEG, ZIP, png
from tests.support.telegram import GROUP, USERNAME
from tests.support.waiting import eventually


@pytest.fixture
def bots(bots, provider):
    provider.respond = lambda body: ["Tea"]
    for bot in bots:
        update(bot.connector, capabilities=["attachments"], streaming_enabled=False)
    return bots


def seen(bot, runs=1):
    return [text.replace("`", "") for text in bot.settled(runs)]


def last_question(provider):
    return json.dumps(provider.requests[-1]["messages"][-1])


def test_a_file_is_fetched_after_the_acknowledgement_and_before_the_model_is_asked(bots, provider):
    for asked, bot in enumerate(bots):
        bot.on("download", Hangup(applied=False), hold := Hold(applied=False))
        event = bot.send_file("build.LOG", f"{bot.kind} failed at line 7".encode())
        bot.deliver(bot.callback(event) if bot.kind == "slack" else event).raise_for_status()
        bot.say("Which line?")
        eventually(hold.reached.is_set)
        assert len(provider.requests) == 2 * asked
        assert "tempauth" not in str(bot.runs.first().question.files)
        hold.opened.set()
        assert seen(bot, 2) == ["Tea", "Tea"]
        assert all(f"{bot.kind} failed at line 7" in json.dumps(body) for body in provider.requests[-2:])


def test_images_come_as_each_platform_sends_them(bots, agent, provider):
    slack, telegram, teams = bots
    slack.send_file("shot.png", JPEG)
    assert seen(slack) == [f"I could not read shot.png. My model cannot see images.\n\n{NOTHING_TO_READ}"]
    assert provider.requests == []

    update(agent.model, accepts=["image"])
    image = png(red=200)
    # In a Slack Connect channel; as a reply to a photo; and pasted, beside an emoji.
    slack.say("", files=[{"id": slack.keep(image), "file_access": "check_file_info"}])
    sizes = [{"file_id": telegram.keep(data), "width": width} for data, width in ((JPEG, 90), (image, 800))]
    telegram.say_in_group("", reply_to_message={"photo": sizes})
    paths = [f"v3/attachments/{teams.keep(image)}/views/original", "evergreen-assets/smile.png"]
    teams.say(
        "", attachments=[{"contentType": "image/*", "contentUrl": teams.service_url + path} for path in paths]
    )
    assert [seen(slack, 2)[1:], seen(telegram), seen(teams)] == [["Tea"]] * 3
    assert [base64.b64encode(image).decode() in json.dumps(body) for body in provider.requests] == [True] * 3


def test_an_album_gets_one_answer(bots, provider):
    telegram = bots[1]

    def part(album, name, **fields):
        document = {"file_id": telegram.keep(f"Inside {name}".encode()), "file_name": name}
        return telegram.say(None, document=document, media_group_id=album, **fields)

    def names():
        return [[file.name for file in run.question.files] for run in telegram.runs]

    # An earlier answer holds the line, so that no part is late however slow this machine is.
    telegram.on("download", hold := Hold(applied=False))
    part("first", "alone")
    eventually(hold.reached.is_set)
    [first] = telegram.runs
    telegram.say(None, video={"file_id": "v"}, media_group_id="second")
    telegram.deliver(repeated := part("second", "a")).raise_for_status()
    part("second", "b", caption="Compare these")
    hold.opened.set()
    assert seen(telegram, 2) == ["Tea", f"I could not read video. {problems.UNSUPPORTED}", "Tea"]
    assert all(words in last_question(provider) for words in ("Compare these", "Inside a", "Inside b"))
    assert first.turn.started_at - first.question.created_at >= timedelta(seconds=1.5)

    telegram.deliver(repeated).raise_for_status()
    part("second", "late")
    telegram.settled(3)
    assert names() == [["alone"], ["video", "a", "b"], ["late"]]

    telegram.on("download", hold := Hold(applied=False))
    telegram.say_in_group("", document={"file_id": telegram.keep(b"text")})
    mention = [{"type": "mention", "offset": 0, "length": len(USERNAME) + 1}]
    part("for the bot", "c", chat=GROUP, caption=f"@{USERNAME} Look", caption_entities=mention)
    part("for the bot", "d", chat=GROUP)
    part("for the others", "e", chat=GROUP)
    hold.opened.set()
    telegram.settled(5)
    assert sorted(names()) == [["alone"], ["c", "d"], ["file"], ["late"], ["video", "a", "b"]]


def test_a_file_of_no_use_is_named_with_the_cause_and_the_text_is_answered(bots, provider):
    for bot in bots:
        bot.send_file("huge.txt", endless := Endless(), "Still here?")
        assert seen(bot) == [f"I could not read huge.txt. {problems.TOO_LARGE}", "Tea"]
        assert all(
            words in last_question(provider) for words in ("Still here?", "huge.txt", problems.TOO_LARGE)
        )
        assert endless.sent < endless.MOST / 2

        bot.send_file("logs.zip", ZIP)
        [notice] = seen(bot, 2)[2:]
        assert "logs.zip" in notice and "an archive" in notice and notice.endswith(NOTHING_TO_READ)
    assert len(provider.requests) == 3
    assert not Attachment.objects.filter(connector__in=[bot.connector for bot in bots])


def test_slack_says_why_a_file_cannot_be_had(bots):
    slack = bots[0]
    slack.send_file("big.txt", b"", size=FILE_BYTES + 1)
    assert (problems.TOO_LARGE in eventually(slack.visible)[0], slack.sent("download")) == (True, [])

    slack.on("download", *[BadGateway(applied=False)] * 3)
    slack.say("", files=[slack.file(slack.keep(b"text"), f"{number}.txt") for number in range(11)])
    assert seen(slack)[1:] == [
        f"I could not read 0.txt. {problems.UNREACHABLE}\n\nI could not read 10.txt. {problems.TOO_MANY}",
        "Tea",
    ]
    slack.scopes.remove("files:read")
    slack.send_file("notes.txt", b"text")
    assert problems.NOT_HANDED_OVER in seen(slack, 2)[-1]


def test_without_the_capability_nothing_is_fetched_and_the_model_is_told(bots, provider):
    telegram = bots[1]
    update(telegram.connector, capabilities=[])
    telegram.send_file("notes.txt", b"text", "Read this")
    assert (seen(telegram), telegram.sent("getFile")) == (["Tea"], [])
    assert problems.TURNED_OFF in last_question(provider)


def test_nothing_is_fetched_from_another_host_directly_or_by_a_redirect(bots, chat_fakes, install):
    slack, telegram, teams = bots
    # Another platform's fake stands for the other host. It would serve these.
    other = install("telegram")
    elsewhere = (
        f"{chat_fakes.telegram.url}/file/bot{other.credentials['bot_token']}/documents/{other.keep(b'text')}"
    )
    slack.say("", files=[{"id": "F1", "name": "a.txt", "url_private": elsewhere}])
    slack.send_file("a.txt", Reply("", 302, {"Location": elsewhere}))
    slack.say("", files=[{**slack.file(slack.keep(b"text"), "a.txt"), "is_external": True}])
    teams.say("", attachments=[{"contentType": "image/*", "name": "a.txt", "contentUrl": elsewhere}])
    teams.send_file("a.txt", Reply("", 302, {"Location": elsewhere}))
    telegram.send_file("a.txt", Reply("", 302, {"Location": f"{chat_fakes.teams.url}/keys"}))
    notice = f"I could not read a.txt. {problems.ELSEWHERE}\n\n{NOTHING_TO_READ}"
    assert seen(slack, 2) + seen(teams, 2) + seen(telegram) == [notice] * 6
    assert other.sent("download") == []

    moved = slack.file(slack.keep(b"text"), "")["url_private_download"]
    slack.send_file("a.txt", Reply("", 302, {"Location": moved}))
    assert seen(slack, 3)[-1] == "Tea"


def test_which_addresses_are_microsofts(settings):
    """These are only judged, and never asked."""
    settings.FORMATION_TEAMS_SERVICE_ORIGINS = ["https://service.example"]
    verdicts = {
        "https://service.example/amer/v3/attachments/1/views/original": (True, True),
        "https://service.example/amer/v3/attachments/../conversations": (True, False),
        "https://acme-my.SharePoint.com:443/attachments/a": (True, False),
        "http://acme.sharepoint.com/a": (False, False),
        "https://acme.sharepoint.com:8443/a": (False, False),
        "https://sharepoint.com.example/a": (False, False),
        "https://service.example@other.example/attachments/": (False, False),
        "https://sub.service.example/attachments/": (False, False),
    }
    assert {
        url: (is_microsofts(httpx2.URL(url)), may_see_token(httpx2.URL(url))) for url in verdicts
    } == verdicts
