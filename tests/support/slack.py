"""A fake Slack: the Web API's chat methods with their limits and errors, the Events API and Socket Mode."""

import html
import itertools
import json
import re
import threading
import time
import uuid
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode

from slack_sdk.signature import SignatureVerifier
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.chat_server import Installation, Platform, Reply, post

BOT_USER, BOT_ID, TEAM = "UBOT", "BBOT", "THOME"
CHANNELS = {"im": "D1", "mpim": "C1MPIM", "group": "C1PRIVATE", "channel": "C1PUBLIC"}
STREAM_CHARACTERS = 11_600
PING = re.compile(r"<!(?:channel|here|everyone|subteam)|<@[UW]|<#C|@(?:here|channel|everyone)\b")

_ARGUMENTS = {
    "auth.test": "",
    "apps.connections.open": "",
    "chat.startStream": "channel thread_ts markdown_text recipient_user_id recipient_team_id",
    "chat.appendStream": "channel ts markdown_text",
    "chat.stopStream": "channel ts markdown_text metadata",
    "chat.update": "channel ts markdown_text text blocks metadata",
    "chat.delete": "channel ts",
    "chat.postMessage": "channel thread_ts markdown_text text blocks mrkdwn metadata unfurl_links unfurl_media",
    "chat.postEphemeral": "channel thread_ts user text",
    "conversations.info": "channel",
    "conversations.history": "channel oldest limit cursor include_all_metadata",
    "conversations.replies": "channel ts oldest latest limit cursor include_all_metadata",
    "users.info": "user",
    "files.info": "file",
}
_numbers = itertools.count(1)


def new_ts():
    return f"1800000000.{next(_numbers):06}"


def error(code):
    return Reply({"ok": False, "error": code})


def _buttons(arguments):
    buttons = [
        one
        for block in arguments.get("blocks", [])
        if block["type"] == "actions"
        for one in block["elements"]
    ]
    sound = [
        one["action_id"]
        for one in buttons
        if (one["type"], one["text"]["type"]) == ("button", "plain_text")
        and len(one["text"]["text"]) <= 75
        and len(one["value"]) <= 2000
    ]
    if len(set(sound)) < len(buttons):
        raise error("invalid_blocks")
    return buttons


class FakeSlack(Platform):
    def __enter__(self):
        self.sockets = serve(self._socket, "127.0.0.1", 0)
        self.socket_url = f"ws://127.0.0.1:{self.sockets.socket.getsockname()[1]}"
        threading.Thread(target=self.sockets.serve_forever, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *exception):
        self.sockets.shutdown()
        super().__exit__()

    def install(self):
        workspace = Workspace(self.url, self.socket_url)
        self.installations[workspace.bot_token] = self.installations[workspace.app_token] = workspace
        return workspace

    def route(self, exchange):
        method = exchange.path.removeprefix("/api/")
        token = exchange.headers.get("Authorization", "").removeprefix("Bearer ")
        if found := re.fullmatch(r"/files-pri/\w+-(\w+)/download", exchange.path):
            workspace = self.installations.get(token)
            if not workspace or "files:read" not in workspace.scopes:
                return Reply("<!DOCTYPE html><title>Sign in</title>", headers={"Content-Type": "text/html"})
            return workspace.serve(exchange, "download", {"id": found[1]})
        if method not in _ARGUMENTS:
            return error("unknown_method")
        if not (workspace := self.installations.get(token)):
            return error("invalid_auth")
        if token.startswith("xapp-") != (method == "apps.connections.open"):
            return error("not_allowed_token_type")
        if "json" not in exchange.headers.get("Content-Type", ""):
            arguments = dict(parse_qsl(exchange.body.decode()))
        elif method.startswith(("conversations.", "files.", "users.")):
            return error("invalid_arguments")
        else:
            arguments = json.loads(exchange.body)
        if unknown := arguments.keys() - _ARGUMENTS[method].split():
            workspace.violations.append(f"{method} has no {unknown}")
        return workspace.serve(exchange, method, arguments)

    def _socket(self, socket):
        workspace = self.installations[socket.request.path[1:]]
        workspace.sockets.append(socket)
        with suppress(ConnectionClosed):
            socket.send(json.dumps({"type": "hello"}))
            for frame in socket:
                workspace.acknowledged.append(json.loads(frame)["envelope_id"])
        workspace.sockets.remove(socket)


class Workspace(Installation):
    kind = "slack"
    rates = {
        **dict.fromkeys(("chat.startStream", "chat.stopStream"), (20, 20 / 60)),
        **dict.fromkeys(("chat.update", "chat.delete", "conversations.replies"), (50, 50 / 60)),
        "chat.appendStream": (100, 100 / 60),
        "chat.postMessage": (5, 1),
    }

    def __init__(self, url, socket_url):
        super().__init__()
        self.bot_token, self.app_token = f"xoxb-{uuid.uuid4().hex}", f"xapp-{uuid.uuid4().hex}"
        self.credentials = {"bot_token": self.bot_token, "signing_secret": uuid.uuid4().hex}
        self.scopes = {"chat:write", "app_mentions:read", "mpim:read", "users:read", "files:read"}
        self.scopes |= {f"{kind}:history" for kind in ("im", "mpim", "groups", "channels")}
        self.messages = {}
        """The bot's, by ts."""
        self.people = {}
        """Each one's profile."""
        self.written = []
        """Everyone else's messages, whether or not the bot heard them."""
        self.sockets, self.acknowledged = [], []
        self._url, self._socket_url = url, socket_url
        self._asked = set()

    def event(self, text, *, where="im", **fields):
        """A `message` event. `twin` makes its `app_mention`."""
        event = {"type": "message", "channel": CHANNELS[where], "channel_type": where, "team": TEAM}
        event |= {"user": "U1", "text": text, "ts": new_ts(), **fields}
        self._asked |= {event["ts"], event.get("thread_ts")}
        self.written.append(event)
        return event

    def twin(self, event):
        return {
            **{name: value for name, value in event.items() if name != "channel_type"},
            "type": "app_mention",
        }

    def callback(self, event):
        return {
            "type": "event_callback",
            "team_id": TEAM,
            "event_id": f"Ev{uuid.uuid4().hex}",
            "authorizations": [{"team_id": TEAM, "user_id": BOT_USER, "is_bot": True}],
            "event": event,
        }

    def deliver(self, payload, *, secret=None, age=0, **headers):
        body = payload if isinstance(payload, str) else json.dumps(payload)
        timestamp = str(int(time.time() - age))
        signer = SignatureVerifier(secret or self.credentials["signing_secret"])
        headers["X-Slack-Request-Timestamp"] = timestamp
        headers["X-Slack-Signature"] = signer.generate_signature(timestamp=timestamp, body=body)
        return post(f"{self.web_url}/slack/{self.connector.id}/events", content=body, headers=headers)

    def say(self, text="Hello?", **fields):
        event = self.event(text, **fields)
        self.deliver(self.callback(event)).raise_for_status()
        return event

    def say_in_group(self, text="Hello?", **fields):
        return self.say(f"<@{BOT_USER}> {text}", **{"where": "channel", **fields})

    def send_file(self, name, content, text="", *, size=0):
        file = self.file(self.keep(content), name)
        return self.say(text, subtype="file_share", files=[{**file, "size": size}])

    def file(self, file_id, name):
        return {
            "id": file_id,
            "name": name,
            "url_private_download": f"{self._url}/files-pri/{TEAM}-{file_id}/download",
        }

    def say_over_socket(self, text="Hello?"):
        return self.push("events_api", self.callback(self.event(text)))

    def push(self, kind, payload):
        envelope_id = str(uuid.uuid4())
        self.sockets[-1].send(json.dumps({"type": kind, "envelope_id": envelope_id, "payload": payload}))
        return envelope_id

    def buttons(self):
        """For each message that has some, the event that each label would send."""
        with self.lock:
            return [
                {button["text"]["text"]: self._interaction(message, button) for button in message["buttons"]}
                for message in self.messages.values()
                if message["buttons"]
            ]

    def _interaction(self, message, button):
        return {
            "type": "block_actions",
            "team": {"id": TEAM},
            "user": {"id": "U1", "team_id": TEAM, "name": "a reader+1 & é"},
            "channel": {"id": message["channel"]},
            "message": {name: message[name] for name in ("ts", "thread_ts") if message[name]},
            "actions": [button],
        }

    def press(self, event, *, stranger=False, forged=False):
        event = {**event, "user": {"id": "U2"}} if stranger else event
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.deliver(urlencode({"payload": json.dumps(event)}), secret=forged and "wrong", **form)

    def visible(self):
        """A message that still streams ends in a cursor."""
        with self.lock:
            return [message["text"] + "▌" * message["streaming"] for message in self.messages.values()]

    def expire_streams(self):
        with self.lock:
            for message in self.messages.values():
                message["streaming"] = False

    def quota(self, method, arguments):
        return (method, arguments.get("channel")) if method == "chat.postMessage" else method

    def refusal(self, code, status):
        return error(code)

    def throttling(self, seconds):
        return Reply({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": seconds})

    def apply(self, method, arguments):
        family, _, name = method.rpartition(".")
        if family in ("chat", "conversations") and arguments.get("channel") not in CHANNELS.values():
            raise error("channel_not_found")
        result = getattr(self, f"_{family}_{name}" if name == "info" else f"_{name}")(arguments)
        return Reply({"ok": True, **result}, headers={"X-OAuth-Scopes": ",".join(self.scopes)})

    def _test(self, arguments):
        return {"user": "assistant", "user_id": BOT_USER, "bot_id": BOT_ID, "team": "Acme", "team_id": TEAM}

    def _open(self, arguments):
        return {"url": f"{self._socket_url}/{self.app_token}"}

    def _startStream(self, arguments):
        if not arguments.get("thread_ts"):
            raise error("invalid_thread_ts")
        if arguments["channel"] != CHANNELS["im"]:
            for name in ("recipient_user_id", "recipient_team_id"):
                if not arguments.get(name):
                    raise error(f"missing_{name}")
            if not arguments["recipient_team_id"].startswith("T"):
                raise error("team_not_found")
        return self._create(arguments, streaming=True)

    def _appendStream(self, arguments):
        message = self._streaming(arguments)
        text = message["text"] + self._text(arguments)
        if len(text) > STREAM_CHARACTERS:
            self.violations.append("a stream overflowed")
            raise error("msg_too_long")
        return self._write(message, text)

    def _stopStream(self, arguments):
        message = self._streaming(arguments)
        message["streaming"] = False
        return self._write(message, message["text"] + arguments.get("markdown_text", ""))

    def _update(self, arguments):
        message = self._message(arguments)
        if message["streaming"]:
            raise error("streaming_state_conflict")
        if len(arguments.get("text", "")) > 4000:
            raise error("msg_too_long")
        text = self._text(arguments)
        message["metadata"] = arguments.get("metadata", message["metadata"])
        if "blocks" in arguments:
            message["buttons"] = _buttons(arguments)
        return self._write(message, text)

    def _delete(self, arguments):
        if self._message(arguments)["streaming"]:
            raise error("cant_delete_message")
        return {"ts": self.messages.pop(arguments["ts"])["ts"]}

    def _postMessage(self, arguments):
        return self._create(arguments, streaming=False)

    def _postEphemeral(self, arguments):
        self.whispers.append(arguments["text"])
        return {"message_ts": new_ts()}

    def _files_info(self, arguments):
        return {"file": self.file(arguments["file"], "shared.txt")}

    def _users_info(self, arguments):
        if "users:read" not in self.scopes:
            raise error("missing_scope")
        if arguments["user"] not in self.people:
            raise error("user_not_found")
        return {
            "user": {"id": arguments["user"], "name": "handle", "profile": self.people[arguments["user"]]}
        }

    def _conversations_info(self, arguments):
        if arguments["channel"] != CHANNELS["mpim"]:
            raise error("missing_scope")
        return {"channel": {"id": arguments["channel"], "is_mpim": True}}

    def _history(self, arguments):
        kind = next(kind for kind, channel in CHANNELS.items() if channel == arguments["channel"])
        if f"{kind}{'s' * (kind in ('channel', 'group'))}:history" not in self.scopes:
            raise error("missing_scope")
        with_metadata = arguments.get("include_all_metadata") in ("1", "true")
        found = [
            {
                name: message[name]
                for name in ("ts", "text", "bot_id", "metadata")[: 3 + with_metadata]
                if message[name]
            }
            for message in self.messages.values()
            if (message["channel"], message["thread_ts"]) == (arguments["channel"], arguments.get("ts"))
            and message["ts"] > arguments.get("oldest", "")
        ]
        # A thread's listing opens with its parent, whatever `oldest` says.
        if parent := arguments.get("ts"):
            found += [one for one in self.written if one.get("thread_ts") == parent]
            found = [
                one for one in found if arguments.get("oldest", "") < one["ts"] < arguments.get("latest", "9")
            ]
            found += [one for one in self.written if one["ts"] == parent]
            found.sort(key=lambda message: message["ts"])
        # Slack may return fewer than `limit`.
        start = int(arguments.get("cursor", 0))
        following = str(start + 2) if start + 2 < len(found) else ""
        return {"messages": found[start : start + 2], "response_metadata": {"next_cursor": following}}

    _replies = _history

    def _create(self, arguments, *, streaming):
        if arguments.get("thread_ts") not in {None, *self._asked}:
            raise error("cannot_reply_to_message")
        text, metadata = self._text(arguments), arguments.get("metadata")
        message = {
            "ts": new_ts(),
            "channel": arguments["channel"],
            "thread_ts": arguments.get("thread_ts"),
            "bot_id": BOT_ID,
            "streaming": streaming,
            "buttons": _buttons(arguments),
            "metadata": metadata if metadata and re.fullmatch(r"\w+", metadata["event_type"]) else None,
        }
        self.messages[message["ts"]] = message
        return self._write(message, text)

    def _text(self, arguments):
        if "markdown_text" in arguments and arguments.keys() & {"text", "blocks"}:
            raise error("markdown_text_conflict")
        if blocks := arguments.get("blocks"):
            self.violations += [f"pinged {ping}" for ping in PING.findall(arguments["text"])]
            arguments = {"markdown_text": "".join(one["text"] for one in blocks if one["type"] == "markdown")}
        if len(arguments.get("markdown_text", "")) > 12_000:
            self.violations.append("markdown_text is too long")
            raise error("msg_too_long")
        text = arguments.get("markdown_text") or html.unescape(arguments.get("text", ""))[:40_000]
        if not text.strip():
            raise error("no_text")
        return text

    def _write(self, message, text):
        message["text"] = text
        self.violations += [f"pinged {ping}" for ping in PING.findall(text)]
        return {"channel": message["channel"], "ts": message["ts"]}

    def _message(self, arguments):
        if self.messages.get(arguments.get("ts"), {}).get("channel") != arguments["channel"]:
            raise error("message_not_found")
        return self.messages[arguments["ts"]]

    def _streaming(self, arguments):
        message = self._message(arguments)
        if not message["streaming"]:
            raise error("message_not_in_streaming_state")
        return message
