"""How the fake provider words a response. Each step gives stream events; `whole()` gives one body."""

import json
import uuid


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


class ChatWire:
    done = b"data: [DONE]\n\n"

    def __init__(self, body):
        self.envelope = {"id": new_id("chatcmpl"), "created": 1_800_000_000, "model": body["model"]}
        self.reports_usage = not body.get("stream") or body.get("stream_options", {}).get("include_usage")
        self.texts, self.thoughts, self.calls = [], [], []
        self.finish_reason = self.usage = self.failure = None

    def frame(self, event):
        return f"data: {json.dumps(event)}\n\n".encode()

    def chunk(self, delta, finish_reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return {**self.envelope, "object": "chat.completion.chunk", "choices": [choice]}

    def opening(self):
        return self.frame(self.chunk({"role": "assistant", "content": ""}))

    def text(self, text):
        self.texts.append(text)
        return [self.chunk({"content": text})]

    commentary = text

    def reasoning(self, text):
        self.thoughts.append(text)
        return [self.chunk(self.reasoning_fields(text))]

    def reasoning_fields(self, text):
        return {"reasoning_content": text}

    def call(self, call_id, name, arguments):
        index = len(self.calls)
        call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        self.calls.append(call)
        fragments = [{**call, "function": {"name": name, "arguments": ""}}]
        fragments += [{"function": {"arguments": half}} for half in halves(arguments)]
        return [self.chunk({"tool_calls": [{"index": index, **fragment}]}) for fragment in fragments]

    def count(self, tokens):
        if self.reports_usage:
            self.usage = {
                "prompt_tokens": tokens.input,
                "completion_tokens": tokens.output,
                "total_tokens": tokens.input + tokens.output,
                "prompt_tokens_details": {"cached_tokens": tokens.input // 2, "cache_write_tokens": 0},
            }

    def cut(self):
        return [{**self.chunk({}), "choices": [], "usage": self.usage}] if self.usage else []

    def finish(self, reason):
        self.finish_reason = reason or ("tool_calls" if self.calls else "stop")
        return [self.chunk({}, self.finish_reason), *self.cut()]

    def fail(self, message):
        self.failure = {"error": {"message": message, "type": "server_error"}, "usage": self.usage}
        return [self.failure]

    def whole(self):
        message = {"role": "assistant", "content": "".join(self.texts) or None}
        if self.thoughts:
            message |= self.reasoning_fields("".join(self.thoughts))
        if self.calls:
            message["tool_calls"] = self.calls
        choice = {"index": 0, "message": message, "finish_reason": self.finish_reason}
        answer = {**self.envelope, "object": "chat.completion", "choices": [choice], "usage": self.usage}
        return self.failure or answer


class OpenRouterWire(ChatWire):
    def __init__(self, body):
        super().__init__(body)
        self.reports_usage = True

    def opening(self):
        return b": OPENROUTER PROCESSING\n\n" + super().opening()

    def reasoning_fields(self, text):
        detail = {"type": "reasoning.text", "text": text, "format": "unknown", "index": 0}
        return {"reasoning": text, "reasoning_details": [detail]}

    def count(self, tokens):
        super().count(tokens)
        self.usage["cost"] = 0.0001

    def finish(self, reason):
        finished = super().finish(reason)[0]
        return [finished, {**finished, "usage": self.usage}]

    def fail(self, message):
        error = {"code": 502, "message": message, "metadata": {"error_type": "provider_unavailable"}}
        self.failure = {**self.chunk({"content": ""}, "error"), "error": error, "usage": self.usage}
        return [self.failure]


class ResponsesWire:
    done = b""

    def __init__(self, body):
        self.response = {
            "id": new_id("resp"),
            "object": "response",
            "model": body["model"],
            "status": "in_progress",
            "output": [],
            "error": None,
            "usage": None,
        }
        self.encrypts = "reasoning.encrypted_content" in body.get("include", [])
        self.message = None
        self.texts = []
        self.sequence_number = -1

    def frame(self, event):
        self.sequence_number += 1
        data = json.dumps({**event, "sequence_number": self.sequence_number})
        return f"event: {event['type']}\ndata: {data}\n\n".encode()

    def opening(self):
        return self.frame({"type": "response.created", "response": self.response})

    def event(self, kind, **fields):
        return {"type": f"response.{kind}", "output_index": len(self.response["output"]), **fields}

    def close_item(self, item):
        event = self.event("output_item.done", item=item)
        self.response["output"].append(item)
        return event

    def close_message(self):
        if not self.message:
            return []
        message, text = self.message, "".join(self.texts)
        self.message, self.texts = None, []
        part = {"type": "output_text", "text": text, "annotations": []}
        return [
            self.event("output_text.done", item_id=message["id"], content_index=0, text=text),
            self.close_item({**message, "status": "completed", "content": [part]}),
        ]

    def text(self, text, phase="final_answer"):
        events = []
        if not self.message or self.message["phase"] != phase:
            events += self.close_message()
            self.message = {"type": "message", "id": new_id("msg"), "role": "assistant", "phase": phase}
            item = {**self.message, "status": "in_progress", "content": []}
            events.append(self.event("output_item.added", item=item))
        self.texts.append(text)
        delta = self.event("output_text.delta", item_id=self.message["id"], content_index=0, delta=text)
        return [*events, delta]

    def commentary(self, text):
        return self.text(text, "commentary")

    def reasoning(self, text):
        item = {"type": "reasoning", "id": new_id("rs"), "summary": []}
        summary = [{"type": "summary_text", "text": text}]
        return [
            *self.close_message(),
            self.event("output_item.added", item=item),
            self.event("reasoning_summary_text.delta", item_id=item["id"], summary_index=0, delta=text),
            self.close_item(
                {**item, "summary": summary, "encrypted_content": new_id("blob") if self.encrypts else None}
            ),
        ]

    def call(self, call_id, name, arguments):
        item = {"type": "function_call", "id": new_id("fc"), "call_id": call_id, "name": name}
        return [
            *self.close_message(),
            self.event("output_item.added", item={**item, "arguments": ""}),
            *(
                self.event("function_call_arguments.delta", item_id=item["id"], delta=half)
                for half in halves(arguments)
            ),
            self.close_item({**item, "arguments": arguments, "status": "completed"}),
        ]

    def count(self, tokens):
        self.response["usage"] = {
            "input_tokens": tokens.input,
            "output_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.output,
        }

    def report(self, status, **fields):
        self.response |= {"status": status, **fields}
        return [{"type": f"response.{status}", "response": self.response}]

    def cut(self):
        self.close_message()
        return self.report("in_progress") if self.response["usage"] else []

    def finish(self, reason):
        events = self.close_message()
        if reason in (None, "stop", "tool_calls"):
            return events + self.report("completed")
        reason = "max_output_tokens" if reason == "length" else reason
        return events + self.report("incomplete", incomplete_details={"reason": reason})

    def fail(self, message):
        return self.report("failed", error={"code": "server_error", "message": message})

    def whole(self):
        return self.response
