"""Operators, logged in without the cost of hashing a password, and rows for their pages to show."""

import re
from html.parser import HTMLParser
from types import SimpleNamespace

from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from apps.agents.models import ApiToken
from apps.conversations.models import Conversation, Message, Run
from apps.delivery.models import Delivery
from apps.gateway.models import IgnoredMessage
from apps.runtime.models import Approval, Attempt, ToolCall, Turn
from apps.tools.models import ToolSource
from formation.admin.display import url_of
from formation.audit import record_change
from tests.support.cast import make_connector, unique
from tests.support.ledger import ask

NOWHERE = "http://127.0.0.1:9"


def make_operator(*agents, **fields):
    user = User.objects.create(**{"username": unique("operator"), "is_staff": True, **fields})
    user.agents.add(*agents)
    return user


def make_support(agent, *operated):
    user = make_operator(*operated)
    agent.support.add(user)
    return user


def client_of(user):
    client = Client()
    client.force_login(user)
    return client


def log_in(page, user):
    cookie = client_of(user).cookies["sessionid"]
    page.context.add_cookies(
        [{"name": "sessionid", "value": cookie.value, "domain": "127.0.0.1", "path": "/"}]
    )


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def history_of(client, row):
    return [
        (entry.user, entry.get_change_message())
        for entry in client.get(url_of(row, "history")).context["action_list"]
    ]


def notices(response):
    return [str(message) for message in response.context["messages"]]


def furnish(agent, operator, text):
    """One of everything that the admin shows, with `text` in every field that a person or a model fills in.

    The run is finished, so no worker touches it.
    """
    now = timezone.now()
    connector = make_connector(agent, name=text)
    source = ToolSource.objects.create(agent=agent, name=text, url=f"{NOWHERE}/mcp", approval_required=[text])
    conversation = Conversation.objects.create(
        connector=connector, key=text, audience="private", actor_id=text, last_position=1
    )
    conversation.provenance.create(source=source)
    said = {"conversation": conversation, "key": "q1", "actor_id": text, "actor_name": text, "text": text}
    said |= {"position": 1, "belongs_to": text}
    question = Message.objects.create(role="user", kind="message", **said)
    run = Run.objects.create(
        conversation=conversation,
        agent=agent,
        question=question,
        number=1,
        status="completed",
        finished_at=now,
    )
    for kind in ("progress", "reply"):
        Message.objects.create(role="agent", kind=kind, run=run, format="markdown", **said)
    Turn.objects.create(run=run, streaming=True, instructions=text, source_errors={text: text})
    attempt = Attempt.objects.create(
        **{
            "run": run,
            "inference": 1,
            "number": 1,
            "purpose": "work",
            "status": "failed",
            "finished_at": now,
        },
        **dict.fromkeys(("model", "error", "error_detail", "rejection"), text),
        **{name: {"text": text} for name in ("request", "response", "usage")},
    )
    call = ToolCall.objects.create(
        run=run,
        attempt=attempt,
        number=1,
        source=source,
        executor="server",
        tool=text,
        arguments=[text],
        result=text,
        started_at=now,
    )
    run.previews.create(attempt_id=attempt.pk, status="left", error=text, message_id=text)
    ApiToken.objects.issue(operator, name=text)
    record_change(operator, connector, text)
    return SimpleNamespace(
        agent=agent,
        connector=connector,
        toolsource=source,
        conversation=conversation,
        run=run,
        attempt=attempt,
        call=call,
        approval=ask(Approval, call, kind="approval", answerer="operator"),
        delivery=Delivery.objects.create(
            conversation=conversation, run=run, kind="reply", status="failed", error=text, give_up_at=now
        ),
        ignoredmessage=IgnoredMessage.objects.create(
            connector=connector, conversation_key=text, message_id=text, actor_id=text, reason="no_text"
        ),
        apitoken=operator.api_tokens.latest("pk"),
        languagemodel=agent.model,
        user=operator,
        logentry=operator.logentry_set.latest("pk"),
    )


def open_form(client, url):
    """Returns a function that posts the form as it is shown now, with some fields changed. None clears a checkbox."""
    return form_in(client, client.get(url), url)


def form_in(client, response, url):
    shown = _Fields()
    shown.feed(re.search(r'<form method="post" id="\w+_form".*?</form>', response.text, re.DOTALL)[0])

    def save(**changes):
        fields = {name: value for name, value in {**shown.values, **changes}.items() if value is not None}
        return client.post(url, fields, follow=True)

    return save


def submit(client, url, /, **changes):
    return open_form(client, url)(**changes)


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self._open = {}, None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag in ("select", "textarea"):
            self._open = (tag, attrs["name"])
        elif tag == "option" and "selected" in attrs:
            self.values[self._open[1]] = attrs["value"]
        elif tag == "input" and (attrs["type"] not in ("checkbox", "radio") or "checked" in attrs):
            self.values.setdefault(attrs["name"], []).append(
                attrs.get("value", "on" if "checked" in attrs else "")
            )

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = re.sub(r"\r?\n", "\r\n", data.removeprefix("\n"))

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None
