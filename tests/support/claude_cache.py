"""Claude's prompt cache, by its published rules, for Messages requests and for OpenRouter's.

An entry is written only at a mark, for all that comes before it. A mark finds one at most 20 blocks back. The
messages' entries belong to their `tool_choice`.
"""

import hashlib
import json
from dataclasses import dataclass
from itertools import accumulate

MOST_MARKS, LOOK_BACK, FEWEST_TOKENS = 4, 20, 1024
READ_PRICE, WRITE_PRICE = 0.1, 1.25


@dataclass
class Bill:
    """In tokens of messages, apart from the instructions and tools."""

    read: int = 0
    written: int = 0
    plain: int = 0

    @property
    def share_of_uncached_price(self):
        paid = READ_PRICE * self.read + WRITE_PRICE * self.written + self.plain
        return paid / (self.read + self.written + self.plain)


def blocks_of(message):
    content = message["content"] or []
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [block | {"role": message["role"]} for block in [*parts, *message.get("tool_calls", [])]]


def bill_for(bodies):
    entries, bill = set(), Bill()
    for body in bodies:
        spoken = [block for message in body["messages"] for block in blocks_of(message)]
        preamble = [*body.get("tools", []), *body.get("system", [])]
        preamble += [block for block in spoken if block["role"] == "system"]
        choice = {"tool_choice": body.get("tool_choice")}
        blocks = preamble + [block | choice for block in spoken if block["role"] != "system"]
        marks = [index for index, block in enumerate(blocks) if block.get("cache_control")]
        assert len(marks) <= MOST_MARKS and "cache_control" not in body

        texts = [json.dumps(block | {"cache_control": None}, sort_keys=True) for block in blocks]
        keys = [hashlib.sha256(prefix.encode()).digest() for prefix in accumulate(texts)]
        tokens = list(accumulate(len(text) // 4 for text in texts))
        marks = [mark for mark in marks if tokens[mark] >= FEWEST_TOKENS]
        in_reach = {index for mark in marks for index in range(max(mark + 1 - LOOK_BACK, 0), mark + 1)}
        start = tokens[len(preamble) - 1]
        read = max([start, *(tokens[index] for index in in_reach if keys[index] in entries)])
        cached = max([read, *(tokens[mark] for mark in marks)])
        entries.update(keys[mark] for mark in marks)
        bill.read += read - start
        bill.written += cached - read
        bill.plain += tokens[-1] - cached
    return bill
