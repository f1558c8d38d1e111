"""What the scripted model does next, decided from a Chat Completions request alone."""

import json
import re
from dataclasses import dataclass
from typing import Any

from apps.devstack.demo.articles import SEARCH
from apps.devstack.demo.shop import ORDERS, cancel_order, look_up_order, refund_order
from apps.devstack.demo.summary import scripted_summary

Json = dict[str, Any]

LOOK_UP, REFUND, CANCEL = look_up_order.__name__, refund_order.__name__, cancel_order.__name__
# The tools that change an order, by the word that asks for each.
CHANGES = {"refund": REFUND, "cancel": CANCEL}
PROGRESS, HANDOFF, HAND_OVER = "report_progress", "begin_answer", "hand_over"
A_PERSON = re.compile(r"\b(?:person|human|someone|somebody|staff|representative)\b", re.IGNORECASE)
ASK_USER = "ask_user"
A_HELP_TOPIC = re.compile(
    r"\b(?:returns?|policy|delivery|shipping|warranty|repairs?|choos\w+)\b", re.IGNORECASE
)
ORDER_NUMBER = re.compile(r"\b\d{3,9}\b")
USUAL_ORDER = 1042
ARTICLE = re.compile(r"^(\[[\w ,]+\]\(https?://[^\s)]+\)): ([\w ,.]+)$", re.MULTILINE)
SHOP_SENTENCE = re.compile(r"Order \d+ (?:is|has been|does not exist)[\w ,;]*\.")
RECEIPT = re.compile(r"\br\d+\b")
# Formation puts its notes, records and files before the user's words, and this turn's own calls after them.
END_OF_A_NOTE = re.compile(r"(?:[.:]|^\[End of [\w' ]+)\]$", re.MULTILINE)
THIS_TURN = re.compile(r"^\[Tool record: you called \S+ \(receipt r\d+\)", re.MULTILINE)
REFUSAL = "Your reply was not accepted"

LABEL = "**This is a scripted answer.** No language model is connected, so most of it is always the same."
HANDED_OVER = (
    "A colleague will reply here. To be that colleague, open the admin's **Inbox** in a second tab, "
    "and press **Hand back** when you are done."
)
TOUR = """\
### Try to break this answer

1. **Reload the page** now. The answer carries on from the word that you last saw.
2. **Close the tab** and come back. The agent works in Temporal and does not notice.
3. **Open a second tab.** Both read one journal in Postgres, where each word is committed before it is shown.

For real answers, start the stack again with a key, or with `OPENAI_BASE_URL` and `OPENAI_MODEL`:

```sh
export OPENAI_API_KEY="<your key>"
scripts/dev
```

That code arrived word by word if this connection has **Stream code too** on."""


@dataclass(frozen=True)
class ScriptedCall:
    name: str
    arguments: Json


def next_move(request: Json) -> ScriptedCall | str:
    """A tool to call, or the text of the answer."""
    messages: list[Json] = request["messages"]
    if notes := scripted_summary(_text(messages[-1])):
        return notes
    asked_at = max((i for i, message in enumerate(messages) if _is_question(message)), default=0)
    question, since = _own_words(_text(messages[asked_at])), messages[asked_at + 1 :]
    called = [call["function"]["name"] for message in since for call in message.get("tool_calls") or []]
    results = dict(zip(called, (_text(each) for each in since if each["role"] == "tool"), strict=False))
    offered = {tool["function"]["name"]: tool["function"] for tool in request.get("tools") or []}

    if request.get("tool_choice") != "none" and HANDOFF not in called:
        for call in _plan(question, offered, results):
            if call.name in offered and call.name not in called:
                return call
    _, asks_for_json, schema = _text(messages[0]).rpartition("JSON Schema:")
    if asks_for_json and (shape := _first_object(schema)) is not None:
        return json.dumps(_example(shape))
    return _answer(results)


def _is_question(message: Json) -> bool:
    return message["role"] == "user" and not _text(message).startswith(REFUSAL)


def _own_words(text: str) -> str:
    return END_OF_A_NOTE.split(THIS_TURN.split(text)[0])[-1].partition(f"\n\n{REFUSAL}")[0].strip()


def _plan(question: str, offered: dict[str, Json], results: dict[str, str]) -> list[ScriptedCall]:
    # Messages that were sent while paused come first in the same turn, and a person has seen to those.
    if HAND_OVER in offered and A_PERSON.search(question.strip().rpartition("\n\n")[2]):
        return [
            ScriptedCall(HAND_OVER, {"reason": "The customer asked for a person."}),
            ScriptedCall(HANDOFF, {}),
        ]
    work = _shop_calls(question, offered, results) or _named_calls(question, offered)
    if work and work[0].name != ASK_USER and (receipt := RECEIPT.search(results.get(work[0].name, ""))):
        progress = f"Scripted progress: {work[0].name.replace('_', ' ')} has returned."
        work.insert(1, ScriptedCall(PROGRESS, {"text": progress, "evidence": [receipt[0]]}))
    return [*work, ScriptedCall(HANDOFF, {})]


def _shop_calls(question: str, offered: dict[str, Json], results: dict[str, str]) -> list[ScriptedCall]:
    def calls(tool: str, **arguments: Any) -> list[ScriptedCall]:
        return [ScriptedCall(name, arguments) for name in offered if name.endswith(tool)]

    # Someone else's tool may have the shop's name, and other arguments.
    if not any(_required(offered[call.name]) <= {"order_id"} for call in calls(LOOK_UP)):
        return []
    number = ORDER_NUMBER.search(question)
    if not number and A_HELP_TOPIC.search(question) and (search := calls(SEARCH, query=question)):
        return search
    changes = [tool for word, tool in CHANGES.items() if word in question.lower()]
    asking = []
    if not number and ASK_USER in offered and (changes or "order" in question.lower()):
        choices = [f"Order {each}" for each in ORDERS]
        asking = [ScriptedCall(ASK_USER, {"question": "Which order do you mean?", "choices": choices})]
        # The first line is the receipt.
        if not (number := ORDER_NUMBER.search(results.get(ASK_USER, "").partition("\n")[2])):
            return asking
    order_id = int(number[0]) if number else USUAL_ORDER
    return [*asking, *(call for tool in (LOOK_UP, *changes) for call in calls(tool, order_id=order_id))]


def _required(tool: Json) -> set[str]:
    return set((tool.get("parameters") or {}).get("required", []))


def _named_calls(question: str, offered: dict[str, Json]) -> list[ScriptedCall]:
    """Someone else's tool may do real things, so it is called only when the message names it."""
    given = _first_object(question)
    return [
        ScriptedCall(name, _example(tool.get("parameters") or {}) if given is None else given)
        for name, tool in offered.items()
        if name not in (PROGRESS, HANDOFF) and re.search(rf"\b{re.escape(name)}\b", question)
    ]


def _first_object(text: str) -> Json | None:
    try:
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except ValueError:
        return None


def _example(schema: Json) -> Any:
    """A plain value of the schema's shape."""
    if choices := schema.get("enum") or schema.get("examples"):
        return choices[0]
    if "const" in schema:
        return schema["const"]
    if variants := schema.get("anyOf") or schema.get("oneOf"):
        return _example(variants[0])
    match schema.get("type", "object"):
        case "object":
            properties = schema.get("properties", {})
            return {name: _example(properties.get(name, {})) for name in schema.get("required", [])}
        case "array":
            return [_example(schema.get("items", {}))] * schema.get("minItems", 0)
        case "integer" | "number":
            return schema.get("minimum", 1)
        case "boolean":
            return False
        case [first, *_]:
            return _example(schema | {"type": first})
        case _:
            return "scripted"


def _answer(results: dict[str, str]) -> str:
    if HAND_OVER in results:
        return f"{LABEL}\n\n{HANDED_OVER}"
    findings = []
    for name, result in results.items():
        if name.endswith((LOOK_UP, REFUND, CANCEL)) and (sentence := SHOP_SENTENCE.search(result)):
            findings.append(f"- {sentence[0]}")
        elif name.endswith(REFUND):
            findings.append("- The refund was not made.")
        elif name.endswith(CANCEL):
            findings.append("- The order was not cancelled.")
        elif name.endswith(SEARCH):
            # Only the best one, so that the reply has a source that is cited and maybe some that are not.
            best = ARTICLE.search(result)
            findings.append(f"- {best[2]} See {best[1]}." if best else "- I found no article on that.")
        elif name == ASK_USER:
            findings.append("- I asked you a question.")
        elif name not in (PROGRESS, HANDOFF):
            findings.append(f"- I called {name}. Its result is with this run, in the admin.")
    if len(findings) == 1 and next(iter(results)).endswith(LOOK_UP):
        findings.append(
            f"- In the playground, send the demo agent *cancel order {USUAL_ORDER}* to confirm a tool call yourself, "
            f"or *refund order {USUAL_ORDER}* to see one wait for an operator's approval. "
            "Ask about *returns* for an answer with sources. Ask for *a person*, and it hands the conversation over."
        )
    return "\n\n".join(part for part in (LABEL, "\n".join(findings), TOUR) if part)


def _text(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
