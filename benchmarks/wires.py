"""The bytes with which the provider responds, in each API."""

import json
from typing import Any
from uuid import uuid4

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
_END = b"0\r\n\r\n"


def _chunk(data: str) -> bytes:
    frame = f"data: {data}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(frame), frame)


class ChatWire:
    def tokens(self, words: list[str]) -> list[bytes]:
        return [self._event({"content": word}) for word in words]

    def ending(self, words: list[str]) -> bytes:
        return self._ending("stop")

    def tool_call(self, name: str, arguments: dict[str, Any]) -> bytes:
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": f"call_{uuid4().hex}", "type": "function", "function": function}
        return self._event({"role": "assistant", "tool_calls": [call]}) + self._ending("tool_calls")

    def _event(self, delta: dict[str, Any], finish_reason: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
        envelope = {"id": "chatcmpl-0", "object": "chat.completion.chunk", "created": 0, "model": "bench"}
        return _chunk(json.dumps({**envelope, "choices": [choice]}))

    def _ending(self, finish_reason: str) -> bytes:
        return self._event({}, finish_reason) + _chunk("[DONE]") + _END


class ResponsesWire:
    """Its message is labelled as the final answer before the text begins."""

    def tokens(self, words: list[str]) -> list[bytes]:
        first, *rest = (self._event("output_text.delta", item_id="msg_0", delta=word) for word in words)
        return [self._event("output_item.added", item=self._message([])) + first, *rest]

    def ending(self, words: list[str]) -> bytes:
        return self._ending(self._message([{"type": "output_text", "text": "".join(words)}]))

    def tool_call(self, name: str, arguments: dict[str, Any]) -> bytes:
        call = {"type": "function_call", "id": "fc_0", "call_id": f"call_{uuid4().hex}", "name": name}
        opening = self._event("output_item.added", item=call)
        return opening + self._ending(call | {"arguments": json.dumps(arguments)})

    def _message(self, content: list[dict[str, str]]) -> dict[str, Any]:
        return {
            "type": "message",
            "id": "msg_0",
            "role": "assistant",
            "phase": "final_answer",
            "content": content,
        }

    def _event(self, kind: str, **fields: Any) -> bytes:
        return _chunk(json.dumps({"type": f"response.{kind}", "output_index": 0, **fields}))

    def _ending(self, item: dict[str, Any]) -> bytes:
        completed = self._event("completed", response={"status": "completed", "output": [item]})
        return self._event("output_item.done", item=item) + completed + _END


Wire = ChatWire | ResponsesWire
CHAT, RESPONSES = ChatWire(), ResponsesWire()
