"""The fake provider's Messages API: what it refuses, and how it words a response."""

import hashlib
import json
import re

from tests.support.provider_rules import check_file, check_strict, require, require_name
from tests.support.provider_wire import halves, new_id

# As on Bedrock, `cache_control` is for blocks only.
FIELDS = {
    *("model", "max_tokens", "messages", "system", "tools", "tool_choice", "stream", "thinking"),
    *("output_config", "temperature", "top_p", "top_k", "stop_sequences", "metadata"),
}
STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
}


def signature(body, position, thinking):
    """Thinking is valid only after the system prompt, tools and messages that it first followed."""
    earlier = [
        [block | {"cache_control": None} for block in message["content"]]
        for message in body["messages"][:position]
    ]
    signed = [body.get("system"), body.get("tools"), earlier, thinking]
    return hashlib.sha256(json.dumps(signed, sort_keys=True).encode()).hexdigest()


def check_anthropic(body, headers):
    require(headers["anthropic-version"], "anthropic-version: header is required")
    require(body.keys() <= FIELDS, f"{sorted(body.keys() - FIELDS)}: Extra inputs are not permitted")
    require(body.get("model") and body.get("messages"), "model and messages: Field required")
    require(type(body.get("max_tokens")) is int, "max_tokens: Field required")
    require(all(block["text"].strip() for block in body.get("system", [])), "system: text must not be blank")
    for tool in body.get("tools", []):
        require_name(tool.get("name"))
        require(tool.get("input_schema", {}).get("type") == "object", "input_schema.type must be object")
    if "tool_choice" in body:
        require(body.get("tools"), "tool_choice may only be specified while providing tools")
        require(
            body["tool_choice"] in [{"type": kind} for kind in ("auto", "any", "none")], "Bad tool_choice"
        )
    if reply_format := body.get("output_config", {}).get("format"):
        check_strict(reply_format["schema"])
    turn_opening = check_messages(body)
    if budget := body.get("thinking", {}).get("budget_tokens"):
        require(body["max_tokens"] > budget, "`max_tokens` must be greater than `thinking.budget_tokens`")
        require(body.get("tool_choice") != {"type": "any"}, "No thinking when tool_choice forces tool use.")
        require(turn_opening in (None, "thinking"), f"Expected `thinking`, but found `{turn_opening}`.")


def check_messages(body):
    """Returns the type of the block that opened the assistant's unfinished turn."""
    used, unanswered, turn_opening = set(), set(), None
    require(len(body["messages"]) % 2, "The conversation must end with a user message.")
    for position, message in enumerate(body["messages"]):
        role, blocks = message["role"], message["content"]
        require(role == ("assistant" if position % 2 else "user"), "Roles must alternate.")
        require(blocks, "All messages must have non-empty content.")
        results = {block.get("tool_use_id") for block in blocks[: len(unanswered)]}
        require(results == unanswered, "Each `tool_use` needs its `tool_result` immediately after.")
        if role == "assistant":
            turn_opening = turn_opening or blocks[0]["type"]
        elif not unanswered:
            turn_opening = None
        blocks, unanswered = blocks[len(unanswered) :], set()
        for block in blocks:
            match role, block["type"]:
                case _, "text":
                    require(block["text"].strip(), "Text content blocks must contain non-whitespace text.")
                case "user", "image" | "document":
                    source = block["source"]
                    require(source["type"] == "base64", "Bad source.")
                    require(
                        (block["type"] == "image") == source["media_type"].startswith("image/"), "Bad type."
                    )
                    check_file(source["media_type"], source["data"])
                case "assistant", "thinking":
                    valid = block["signature"] == signature(body, position, block["thinking"])
                    require(valid, "Invalid `signature`. The block is bound to a different conversation.")
                case "assistant", "tool_use":
                    require_name(block["name"])
                    require(isinstance(block["input"], dict), "tool_use.input: Input should be an object")
                    require(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), "tool_use.id: bad pattern")
                    require(block["id"] not in used, "`tool_use` ids must be unique")
                    used.add(block["id"])
                    unanswered.add(block["id"])
                case _, other:
                    require(False, f"Unexpected `{other}` block from the {role}.")
    return turn_opening


class AnthropicWire:
    done = b""

    def __init__(self, body):
        self.body = body
        self.blocks = []
        self.stop_reason = self.usage = self.failure = None

    def frame(self, event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()

    def opening(self):
        return self.frame({"type": "message_start", "message": self.whole()}) + self.frame({"type": "ping"})

    def event(self, kind, **fields):
        return {"type": f"content_block_{kind}", "index": len(self.blocks) - 1, **fields}

    def close_block(self):
        return [self.event("stop")] if self.blocks else []

    def open_block(self, block, **empty):
        events = self.close_block()
        self.blocks.append(block)
        return [*events, self.event("start", content_block=block | empty)]

    def delta(self, kind, **fields):
        return self.event("delta", delta={"type": f"{kind}_delta", **fields})

    def text(self, text):
        continues = self.blocks and self.blocks[-1]["type"] == "text"
        events = [] if continues else self.open_block({"type": "text", "text": ""})
        self.blocks[-1]["text"] += text
        return [*events, self.delta("text", text=text)]

    commentary = text

    def reasoning(self, text):
        signed = signature(self.body, None, text)
        block = {"type": "thinking", "thinking": text, "signature": signed}
        return [
            *self.open_block(block, thinking="", signature=""),
            *(self.delta("thinking", thinking=half) for half in halves(text)),
            self.delta("signature", signature=signed),
        ]

    def call(self, call_id, name, arguments):
        # A whole response always has an object here. Broken arguments go as text, so that one script serves all.
        try:
            parsed = json.loads(arguments)
        except ValueError:
            parsed = arguments
        return [
            *self.open_block({"type": "tool_use", "id": call_id, "name": name, "input": parsed}, input={}),
            *(self.delta("input_json", partial_json=half) for half in ("", *halves(arguments))),
        ]

    def count(self, tokens):
        cached = tokens.input // 3
        self.usage = {
            "input_tokens": tokens.input - 2 * cached,
            "cache_creation_input_tokens": cached,
            "cache_read_input_tokens": cached,
            "output_tokens": tokens.output,
        }

    def cut(self):
        delta = {"stop_reason": self.stop_reason}
        return [{"type": "message_delta", "delta": delta, "usage": self.usage}] if self.usage else []

    def finish(self, reason):
        called = any(block["type"] == "tool_use" for block in self.blocks)
        self.stop_reason = STOP_REASONS.get(reason, reason) or ("tool_use" if called else "end_turn")
        return [*self.close_block(), *self.cut(), {"type": "message_stop"}]

    def fail(self, message):
        self.failure = {"type": "error", "error": {"type": "api_error", "message": message}}
        return [*self.cut(), self.failure]

    def whole(self):
        if self.failure:
            return self.failure | {"usage": self.usage}
        message = {"type": "message", "id": new_id("msg"), "role": "assistant", "model": self.body["model"]}
        return message | {"content": self.blocks, "stop_reason": self.stop_reason, "usage": self.usage}
