"""A fake Teams: Microsoft's sign-in and key services, and the Bot Connector with its rules for streams."""

import itertools
import json
import re
import time
import uuid
from urllib.parse import parse_qsl, unquote

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.chat_server import PREVIEW_INTERVAL, Installation, Platform, Reply, post

TENANT = "11111111-2222-3333-4444-555555555555"
PERSON = "aaaaaaaa-0000-0000-0000-000000000001"
CONVERSATIONS = {
    "personal": "a:1personal",
    "groupChat": "19:group@thread.v2",
    "channel": "19:general@thread.tacv2;messageid=1700000000001",
}
EXPIRED = "Content stream finished due to exceeded streaming time."
STOPPED = "Content stream was canceled by user."
_ENDORSEMENTS = {"teams": ["msteams", "skype"], "other-channel": ["webchat"]}

_ids = itertools.count(1_800_000_000_000)


_private_keys = {}


def private_key(name):
    # Threads that make one at the same moment must all get the same, which `functools.cache` does not promise.
    return _private_keys.get(name) or _private_keys.setdefault(name, rsa.generate_private_key(65537, 2048))


def error(status, code, message=""):
    return Reply({"error": {"code": code, "message": message}}, status)


def not_allowed(message):
    return error(403, "ContentStreamNotAllowed", message)


def _buttons(activity):
    buttons = []
    for attachment in activity.get("attachments", []):
        card = attachment["content"]
        if (attachment["contentType"], card["type"]) != (
            "application/vnd.microsoft.card.adaptive",
            "AdaptiveCard",
        ):
            raise error(400, "BadArgument", "Unknown attachment type")
        # An older card has no Action.Execute.
        if float(card["version"]) >= 1.5:
            actions = [
                action for part in card["body"] if part["type"] == "ActionSet" for action in part["actions"]
            ]
            buttons += [action for action in actions if action["type"] == "Action.Execute"]
    return buttons


class FakeTeams(Platform):
    keys_are_down = False
    key_fetches = 0

    def install(self):
        app = App(f"{self.url}/amer/")
        self.installations[app.credentials["app_id"]] = app
        return app

    def route(self, exchange):
        if exchange.path == "/keys":
            self.key_fetches += 1
            if self.keys_are_down:
                return Reply("", 503)
            public = jwt.algorithms.RSAAlgorithm.to_jwk(private_key("microsoft").public_key(), as_dict=True)
            return Reply(
                {"keys": [{**public, "kid": kid, "endorsements": to} for kid, to in _ENDORSEMENTS.items()]}
            )
        if found := re.fullmatch(r"/login/([^/]+)/oauth2/v2.0/token", exchange.path):
            return self._sign_in(found[1], dict(parse_qsl(exchange.body.decode())))
        if found := re.fullmatch(r"/download.aspx\?UniqueId=(\w+)&tempauth=([\w-]+)", exchange.path):
            app = self.installations[found[2]]
            app.violations += ["the bot's token went to OneDrive"] * ("Authorization" in exchange.headers)
            return app.serve(exchange, "download", {"id": found[1], "in": "OneDrive"})
        image = re.fullmatch(r"/amer/v3/attachments/(\w+)/views/original", exchange.path)
        found = re.fullmatch(r"/amer/v3/conversations/([^/]+)/activities(?:/([^/]+))?", exchange.path)
        token = exchange.headers.get("Authorization", "").removeprefix("Bearer ")
        app = self.installations.get(token.partition(".")[0])
        if not (found or image):
            return error(404, "NotFound")
        if not app or token not in app.tokens:
            return Reply({"message": "Authorization has been denied for this request."}, 401)
        if image:
            return app.serve(exchange, "download", {"id": image[1], "in": "attachments"})
        activity = json.loads(exchange.body or "{}")
        info = next((one for one in activity.get("entities", []) if one["type"] == "streaminfo"), None)
        method = {"PUT": "edit", "DELETE": "delete", "POST": "post"}[exchange.command]
        if info and method == "post":
            method = (
                "finish" if info["streamType"] == "final" else "continue" if "streamId" in info else "start"
            )
        target = unquote(found[2]) if found[2] else (info or {}).get("streamId")
        return app.serve(
            exchange, method, {**activity, "in": unquote(found[1]), "target": target, "info": info}
        )

    def _sign_in(self, tenant, form):
        app = self.installations.get(form.get("client_id"))
        for wrong, description in [
            (tenant != TENANT, "AADSTS90002: Tenant not found."),
            (not app, "AADSTS700016: Application was not found in the directory."),
            (
                app and form.get("client_secret") != app.password,
                "AADSTS7000215: Invalid client secret provided.",
            ),
            (form.get("scope") != "https://api.botframework.com/.default", "AADSTS1002012: Invalid scope."),
            (form.get("grant_type") != "client_credentials", "AADSTS70003: Unsupported grant type."),
        ]:
            if wrong:
                return Reply({"error": "invalid_client", "error_description": description}, 401)
        app.tokens.append(f"{form['client_id']}.{uuid.uuid4().hex}")
        return Reply({"access_token": app.tokens[-1], "expires_in": 3599})


class App(Installation):
    kind = "teams"
    rates = {"post": (7, 7)}

    def __init__(self, service_url):
        super().__init__()
        self.service_url, self.password = service_url, uuid.uuid4().hex
        self.credentials = {"app_id": str(uuid.uuid4()), "app_password": self.password, "tenant_id": TENANT}
        self.bot = {"id": f"28:{self.credentials['app_id']}", "name": "Assistant"}
        self.tokens = []
        self.messages = {}

    def activity(self, text, *, where="personal", tenant=TENANT, **fields):
        mentions = [
            {
                "type": "mention",
                "text": found[0],
                "mentioned": self.bot if found[1] == "Assistant" else {"id": "29:2"},
            }
            for found in re.finditer(r"<at>(.*?)</at>", text or "")
        ]
        return {
            "type": "message",
            "id": str(next(_ids)),
            "channelId": "msteams",
            "serviceUrl": self.service_url,
            "from": {"id": "29:1", "name": "Reader", "aadObjectId": PERSON},
            "recipient": self.bot,
            "conversation": {"id": CONVERSATIONS[where], "conversationType": where, "tenantId": tenant},
            "text": text,
            "entities": [*mentions, {"type": "clientInfo", "locale": "en-US"}],
            **fields,
        }

    def bearer(self, *, kid="teams", signer="microsoft", **claims):
        claims = {
            "iss": "https://api.botframework.com",
            "aud": self.credentials["app_id"],
            "serviceurl": self.service_url,
            "exp": int(time.time()) + 3600,
            **claims,
        }
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(claims, private_key(signer), "RS256", {"kid": kid})

    def deliver(self, activity, bearer=None):
        headers = {"Authorization": f"Bearer {bearer or self.bearer()}"}
        return post(
            f"{self.web_url}/teams/{self.connector.id}/messages",
            content=json.dumps(activity),
            headers=headers,
        )

    def say(self, text="Hello?", **fields):
        activity = self.activity(text, **fields)
        self.deliver(activity).raise_for_status()
        return activity

    def say_in_group(self, text="Hello?", **fields):
        return self.say(f"<at>Assistant</at> {text}", **{"where": "channel", **fields})

    def send_file(self, name, content, text="", *, size=0):
        """Teams declares no size."""
        query = f"UniqueId={self.keep(content)}&tempauth={self.credentials['app_id']}"
        file = {"downloadUrl": f"{self.service_url.removesuffix('/amer/')}/download.aspx?{query}"}
        kind = "application/vnd.microsoft.teams.file.download.info"
        return self.say(text or None, attachments=[{"contentType": kind, "name": name, "content": file}])

    def buttons(self):
        """For each message that has some, the event that each label would send."""
        where = {conversation: kind for kind, conversation in CONVERSATIONS.items()}
        invoke = {"type": "invoke", "name": "adaptiveCard/action"}
        with self.lock:
            return [
                {
                    action["title"]: self.activity(
                        None, where=where[message["in"]], **invoke, replyToId=name, value={"action": action}
                    )
                    for action in message["buttons"]
                }
                for name, message in self.messages.items()
                if message["buttons"]
            ]

    def press(self, event, *, stranger=False, forged=False):
        event = {**event, "from": {"id": "29:2", "aadObjectId": str(uuid.uuid4())}} if stranger else event
        response = self.deliver(event, forged and self.bearer(signer="someone else"))
        if response.is_success:
            answer = response.json()
            assert (answer["statusCode"], answer["type"]) == (
                200,
                "application/vnd.microsoft.activity.message",
            )
            self.whispers += [answer["value"]] * (answer["value"] != "Done.")
        return response

    def visible(self):
        """A message that still streams ends in a cursor."""
        with self.lock:
            return [message["text"] + "▌" * (not message["ended"]) for message in self.messages.values()]

    def expire_streams(self, why=EXPIRED):
        with self.lock:
            for message in self.messages.values():
                message["ended"] = message["ended"] or why

    def quota(self, method, activity):
        return activity["in"]

    def refusal(self, message, status):
        return not_allowed(message) if status == 403 else error(status, "BadRequest", message)

    def throttling(self, seconds):
        return Reply(
            {"error": {"code": "Throttled", "message": "API calls quota exceeded"}},
            429,
            {"Retry-After": seconds},
        )

    def apply(self, method, activity):
        if activity["in"] not in CONVERSATIONS.values():
            raise error(404, "ConversationNotFound")
        if method != "delete":
            self._check(method, activity)
        return getattr(self, f"_{method}")(activity)

    def _check(self, method, activity):
        text = activity.get("text", "")
        if text and _buttons(activity):
            self.violations.append("text beside a card makes two messages, which cannot be edited")
        if not text.strip() and not _buttons(activity):
            raise error(400, "BadRequest", "Activities should include text")
        if activity["from"]["id"] != self.bot["id"] or activity["conversation"]["id"] != activity["in"]:
            raise error(400, "BadArgument", "Wrong sender or conversation")
        if activity["info"] and not activity.get("replyToId"):
            raise error(400, "BadArgument", "A stream must reply to a message")
        if activity["type"] != ("typing" if method in ("start", "continue") else "message"):
            raise error(400, "BadArgument", "Wrong activity type")
        if len(text.encode("utf-16-le")) > 80_000:
            self.violations.append("a message is too big")
            raise error(413, "MessageSizeTooBig")
        outside_code = re.sub(r"(?s)(`+).*?\1", "", text)
        if "<at>" in outside_code or any(one["type"] == "mention" for one in activity.get("entities", [])):
            self.violations.append("pinged someone")

    def _post(
        self, activity, ended="Content stream is not allowed on an already completed streamed message."
    ):
        name = str(next(_ids))
        self.messages[name] = {"text": activity.get("text", ""), "in": activity["in"], "ended": ended}
        self.messages[name] |= {"sequence": 1, "at": time.monotonic(), "buttons": _buttons(activity)}
        return Reply({"id": name}, 201)

    def _start(self, activity):
        if activity["in"] != CONVERSATIONS["personal"]:
            self.violations.append("a stream was started outside a personal chat")
            raise not_allowed("Content stream is not allowed.")
        if any(not message["ended"] for message in self.messages.values()):
            raise not_allowed("Content stream is not allowed while another is open.")
        if activity["info"]["streamSequence"] != 1:
            raise error(400, "BadArgument", "A stream starts at 1")
        return self._post(activity, ended=None)

    def _continue(self, activity):
        message = self._open_stream(activity)
        if activity["info"]["streamSequence"] <= message["sequence"]:
            raise error(202, "ContentStreamSequenceOrderPreConditionFailed")
        message |= {"text": activity["text"], "sequence": activity["info"]["streamSequence"]}
        return Reply({}, 202)

    def _finish(self, activity):
        if "streamSequence" in activity["info"]:
            raise error(400, "BadArgument", "The final message has no streamSequence")
        message = self._open_stream(activity)
        message |= {
            "text": activity["text"],
            "ended": "Content stream is not allowed on an already completed message.",
        }
        return Reply({}, 202)

    def _open_stream(self, activity):
        message = self._message(activity)
        if message["ended"]:
            raise not_allowed(message["ended"])
        if not activity["text"].startswith(message["text"]):
            self.violations.append("an update does not extend its stream")
            raise not_allowed("Request streamed content should contain the previously streamed content.")
        # Teams allows a request a second. Tests shorten that along with the preview interval.
        if time.monotonic() - message["at"] < PREVIEW_INTERVAL * 0.9:
            self.violations.append("a stream was updated too often")
        message["at"] = time.monotonic()
        return message

    def _edit(self, activity):
        message = self._message(activity)
        if activity["info"] or message["ended"] in (None, STOPPED):
            raise not_allowed(message["ended"] or "Content stream is not allowed to be edited.")
        message |= {"text": activity["text"], "buttons": _buttons(activity)}
        return Reply({"id": activity["target"]})

    def _delete(self, activity):
        if not self._message(activity)["ended"]:
            raise not_allowed("Content stream is not allowed to be deleted.")
        del self.messages[activity["target"]]
        return Reply("")

    def _message(self, activity):
        if self.messages.get(activity["target"], {}).get("in") != activity["in"]:
            raise error(404, "ActivityNotFoundInConversation")
        return self.messages[activity["target"]]
