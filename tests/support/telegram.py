"""A fake Telegram: messages with entities, drafts, webhooks and long polling, with their limits and errors."""

import itertools
import json
import re
import threading
import time
import uuid

from tests.support.chat_server import Installation, Platform, Reply, post

USERNAME = "acme_bot"
PERSON, GROUP = 1001, -1002003
DRAFT_SECONDS = 30

_ARGUMENTS = {
    "getMe": "",
    "getFile": "file_id",
    "getUpdates": "offset limit timeout allowed_updates",
    "getWebhookInfo": "",
    "setWebhook": "url secret_token allowed_updates",
    "deleteWebhook": "",
    "sendMessage": "chat_id message_thread_id text entities link_preview_options reply_parameters reply_markup",
    "editMessageText": "chat_id message_id text entities reply_markup",
    "answerCallbackQuery": "callback_query_id text",
    "sendMessageDraft": "chat_id message_thread_id draft_id text entities",
}
_bot_ids = itertools.count(7_000_001)


def error(description, status=400, **parameters):
    title = {400: "Bad Request: ", 403: "Forbidden: ", 409: "Conflict: ", 429: "Too Many Requests: "}
    body = {"ok": False, "error_code": status, "description": title.get(status, "") + description}
    return Reply(body | ({"parameters": parameters} if parameters else {}), status)


def units(text):
    return len(text.encode("utf-16-le")) // 2


def covered(message, entity):
    start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
    return message["text"].encode("utf-16-le")[start:end].decode("utf-16-le")


def pings(message):
    """Whom Telegram would notify. It looks for usernames itself, except in code and in URLs."""
    text, entities = message["text"], message.get("entities", [])
    code = [
        range(one["offset"], one["offset"] + one["length"])
        for one in entities
        if one["type"] in ("code", "pre")
    ]
    names = [
        found[1]
        for found in re.finditer(r"https?://\S+|(?<!\w)(@[A-Za-z0-9_]{3,32})", text)
        if found[1] and not any(units(text[: found.start()]) in span for span in code)
    ]
    return names + [one["url"] for one in entities if one.get("url", "").startswith("tg:")]


class FakeTelegram(Platform):
    def install(self):
        bot = Bot()
        self.installations[bot.credentials["bot_token"]] = bot
        return bot

    def route(self, exchange):
        if found := re.fullmatch(r"/file/bot(\d+:[\w-]+)/documents/(\w+)", exchange.path):
            return self.installations[found[1]].serve(exchange, "download", {"id": found[2]})
        found = re.fullmatch(r"/bot(\d+:[\w-]+)/(\w+)", exchange.path)
        if not found or found[2] not in _ARGUMENTS:
            return error("Not Found", 404)
        if not (bot := self.installations.get(found[1])):
            return error("Unauthorized", 401)
        arguments = json.loads(exchange.body)
        # Telegram ignores these without a word.
        if unknown := arguments.keys() - _ARGUMENTS[found[2]].split():
            bot.violations.append(f"{found[2]} has no {unknown}")
        return bot.serve(exchange, found[2], arguments)


class Bot(Installation):
    kind = "telegram"
    rates = {"sendMessage": (10, 1)}

    def __init__(self):
        super().__init__()
        self.id = next(_bot_ids)
        self.credentials = {"bot_token": f"{self.id}:{uuid.uuid4().hex}"}
        self.messages, self.waiting = [], []
        self.draft = None
        self.webhook = {}
        self.topics = set()
        self.moved = {}
        """The supergroup that each group has become."""
        self.next_update_id = 500
        self._message_ids = itertools.count(1)
        self._changed = threading.Condition(self.lock)
        self._polls = 0
        self._sent, self._queries = {}, set()

    def update(self, text, *, chat=PERSON, sender=PERSON, **fields):
        message = {
            "message_id": next(self._message_ids),
            "from": {"id": sender, "is_bot": False, "first_name": "Reader"},
            "chat": {"id": chat, "type": "private" if chat > 0 else "supergroup"},
            "date": int(time.time()),
            **fields,
        }
        if text is not None:
            message["text"] = text
            message["entities"] = [
                {
                    "type": "mention" if found[0][0] == "@" else "bot_command",
                    "offset": units(text[: found.start()]),
                    "length": units(found[0]),
                }
                for found in re.finditer(r"(?<!\w)(?:/\w+)?@\w+", text)
            ]
        if fields.get("is_topic_message"):
            self.topics |= {fields["message_thread_id"]} - {1}
        self.next_update_id += 1
        return {"update_id": self.next_update_id, "message": message}

    def deliver(self, update, *, secret=None):
        headers = {"X-Telegram-Bot-Api-Secret-Token": secret or self.connector.secret}
        return post(
            f"{self.web_url}/telegram/{self.connector.id}/updates",
            content=json.dumps(update),
            headers=headers,
        )

    def say(self, text="Hello?", **fields):
        update = self.update(text, **fields)
        self.deliver(update).raise_for_status()
        return update

    def say_in_group(self, text="Hello?", **fields):
        return self.say(f"@{USERNAME} {text}", chat=GROUP, **fields)

    def send_file(self, name, content, text="", *, size=0):
        document = {"file_id": self.keep(content), "file_name": name, "file_size": size}
        return self.say(None, document=document, **({"caption": text} if text else {}))

    def buttons(self):
        """For each message that has some, the event that each label would send."""
        with self.lock:
            return [
                {
                    button["text"]: {
                        "message": {"message_id": message_id, "chat": {"id": message["chat_id"]}},
                        "data": button["callback_data"],
                    }
                    for button in _buttons(message)
                }
                for message_id, message in self._sent.items()
                if _buttons(message)
            ]

    def callback(self, event, *, sender=PERSON):
        query = {
            **event,
            "id": uuid.uuid4().hex,
            "from": {"id": sender, "is_bot": False, "first_name": "Reader"},
        }
        self._queries.add(query["id"])
        self.next_update_id += 1
        return {"update_id": self.next_update_id, "callback_query": query}

    def press(self, event, *, stranger=False, forged=False):
        return self.deliver(self.callback(event, sender=PERSON + stranger), secret=forged and "wrong")

    def queue(self, update):
        """Keep an update for `getUpdates`."""
        with self._changed:
            self.waiting.append(update)
            self._changed.notify_all()

    def visible(self):
        """A draft comes last, and ends in a cursor."""
        with self.lock:
            live = self.draft and time.monotonic() - self.draft["at"] < DRAFT_SECONDS
            return [message["text"] for message in self.messages] + (
                [self.draft["text"] + "▌"] if live else []
            )

    def quota(self, method, arguments):
        return arguments.get("chat_id", method)

    def refusal(self, description, status):
        return error(description, status)

    def throttling(self, seconds):
        return error(f"retry after {seconds}", 429, retry_after=seconds)

    def apply(self, method, arguments):
        return Reply({"ok": True, "result": getattr(self, f"_{method}")(arguments)})

    def _getMe(self, arguments):
        return {"id": self.id, "is_bot": True, "username": USERNAME, "can_read_all_group_messages": False}

    def _getFile(self, arguments):
        if arguments["file_id"] not in self.files:
            raise error("invalid file_id")
        return {"file_id": arguments["file_id"], "file_path": f"documents/{arguments['file_id']}"}

    def _sendMessage(self, arguments):
        self._check(arguments)
        self.draft = None
        self.messages.append(dict(arguments))
        message_id = next(self._message_ids)
        self._sent[message_id] = self.messages[-1]
        return {"message_id": message_id}

    def _editMessageText(self, arguments):
        message = self._sent.get(arguments["message_id"], {})
        if message.get("chat_id") != arguments["chat_id"]:
            raise error("message to edit not found")
        self._check(arguments)
        if (message["text"], _buttons(message)) == (arguments["text"], _buttons(arguments)):
            raise error(
                "message is not modified: specified new message content and reply markup are the same"
            )
        message |= {"reply_markup": {}, **arguments}
        return True

    def _answerCallbackQuery(self, arguments):
        if arguments["callback_query_id"] not in self._queries:
            raise error("query is too old and response timeout expired or query ID is invalid")
        if len(arguments.get("text", "")) > 200:
            raise error("MESSAGE_TOO_LONG")
        self._queries.remove(arguments["callback_query_id"])
        self.whispers += filter(None, [arguments.get("text")])
        return True

    def _sendMessageDraft(self, arguments):
        if arguments["chat_id"] < 0:
            self.violations.append("a draft was sent to a group")
            raise error("TEXTDRAFT_PEER_INVALID")
        if not 0 < abs(arguments["draft_id"]) < 2**63:
            raise error("RANDOM_ID_INVALID")
        if arguments["text"]:
            self._check(arguments)
        self.draft = {**arguments, "text": arguments["text"] or "Thinking...", "at": time.monotonic()}
        return True

    def _check(self, message):
        text, entities = message["text"], message.get("entities", [])
        if message["chat_id"] in self.moved:
            raise error(
                "group chat was upgraded to a supergroup chat",
                migrate_to_chat_id=self.moved[message["chat_id"]],
            )
        if message.get("message_thread_id") not in {None, *self.topics}:
            raise error("message thread not found")
        for broken, description in [
            (not text.strip(), "text must be non-empty"),
            (units(text) > 4096, "message is too long"),
            (
                any(len(one["callback_data"].encode()) > 64 for one in _buttons(message)),
                "BUTTON_DATA_INVALID",
            ),
            (len(entities) > 100, "too many entities"),
            (not all(_is_sound(message, one) for one in entities), "can't parse entities"),
        ]:
            if broken:
                self.violations.append(description)
                raise error(description)
        if sum(len(entity.get("url", "")) for entity in entities) > 9500:
            raise error("ENTITIES_TOO_LONG")
        self.violations += [f"pinged {name}" for name in pings(message)]

    def _setWebhook(self, arguments):
        if not re.match(r"https://[^:/]+(:(443|80|88|8443))?/", arguments["url"]):
            raise error("bad webhook: An HTTPS URL must be provided for webhook")
        if not re.fullmatch(r"[\w-]{1,256}", arguments["secret_token"], re.ASCII):
            raise error("secret token contains unallowed characters")
        self.webhook = arguments
        return True

    def _deleteWebhook(self, arguments):
        self.webhook = {}
        return True

    def _getWebhookInfo(self, arguments):
        return {"url": "", "pending_update_count": len(self.waiting), **self.webhook}

    def _getUpdates(self, arguments):
        if self.webhook:
            raise error("can't use getUpdates method while webhook is active", 409)
        self._polls = poll = self._polls + 1
        self._changed.notify_all()
        self.waiting = [
            update for update in self.waiting if update["update_id"] >= arguments.get("offset", 0)
        ]
        # Shorter than Telegram's wait, so that tests see a poll come back empty.
        self._changed.wait_for(
            lambda: self.waiting or self._polls != poll, min(arguments.get("timeout", 0), 0.5)
        )
        if self._polls != poll:
            raise error("terminated by other getUpdates request", 409)
        return [update for update in self.waiting if update.keys() & arguments["allowed_updates"]][:100]


def _buttons(message):
    return [button for row in message.get("reply_markup", {}).get("inline_keyboard", []) for button in row]


def _is_sound(message, entity):
    """Whether it lies within the text, and cuts no character in two."""
    try:
        return entity["length"] > 0 and units(covered(message, entity)) == entity["length"]
    except UnicodeDecodeError:
        return False
