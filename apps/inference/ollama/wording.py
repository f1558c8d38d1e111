"""The prompt of a request to each of Ollama's compatible APIs, as its own API takes it."""

from typing import Any

from apps.inference.decoder import LENIENT_JSON, Json
from apps.inference.media import Placeholder


def ollama_chat(body: Json) -> Json:
    messages = []
    for message in body["messages"]:
        calls = [
            _call(call["id"], call["function"]["name"], LENIENT_JSON.decode(call["function"]["arguments"]))
            for call in message.get("tool_calls", [])
        ]
        messages += [
            _message(message["role"], message["content"], tool_calls=calls)
            | {"thinking": message.get("reasoning", ""), "tool_call_id": message.get("tool_call_id", "")}
        ]
    return _prompt(messages, [tool["function"] for tool in body.get("tools", [])])


def ollama_responses(body: Json) -> Json:
    messages = [_message("system", body["instructions"])] if "instructions" in body else []
    thinking = ""
    for item in body["input"]:
        match item.get("type", "message"):
            case "reasoning":
                # Ollama puts the reasoning itself there.
                thinking = str(item["encrypted_content"])
                continue
            case "message":
                messages.append(_message(item["role"], item["content"]))
            case "function_call":
                if messages[-1]["role"] != "assistant":
                    messages.append(_message("assistant", ""))
                call = _call(item["call_id"], item["name"], LENIENT_JSON.decode(item["arguments"]))
                messages[-1].setdefault("tool_calls", []).append(call)
            case "function_call_output":
                messages.append(_message("tool", item["output"], tool_call_id=item["call_id"]))
        if thinking:
            messages[-1]["thinking"], thinking = thinking, ""
    return _prompt(messages, body.get("tools", []))


def ollama_messages(body: Json) -> Json:
    messages = [_message("system", body["system"])] if "system" in body else []
    for message in body["messages"]:
        blocks = message["content"]
        results = [block for block in blocks if block["type"] == "tool_result"]
        messages += [_message("tool", each["content"], tool_call_id=each["tool_use_id"]) for each in results]
        if len(results) < len(blocks):
            calls = [_call(each["id"], each["name"], each["input"]) for each in blocks if "input" in each]
            thinking = "".join(block.get("thinking", "") for block in blocks)
            messages.append(_message(message["role"], blocks, tool_calls=calls, thinking=thinking))
    return _prompt(messages, [tool | {"parameters": tool["input_schema"]} for tool in body.get("tools", [])])


def _prompt(messages: list[Json], functions: list[Json]) -> Json:
    names = {call["id"]: call["function"]["name"] for each in messages for call in each.get("tool_calls", [])}
    for message in messages:
        if message["role"] == "tool":
            message["tool_name"] = names.get(message["tool_call_id"], "")
    tools = [
        {"type": "function", "function": {name: each[name] for name in ("name", "description", "parameters")}}
        for each in functions
    ]
    return {"messages": messages, "tools": tools}


def _message(role: str, content: str | list[Json] | None, **fields: Any) -> Json:
    if not isinstance(content, list):
        return {"role": role, "content": content or "", **fields}
    text = "".join(block.get("text", "") for block in content)
    return {"role": role, "content": text, "images": [*filter(None, map(_image, content))], **fields}


def _image(block: Json) -> str:
    """What stands for its base64, or nothing if the block is no image."""
    match block:
        case {"image_url": {"url": Placeholder() as image} | (Placeholder() as image)} | {
            "type": "image",
            "source": {"data": Placeholder() as image},
        }:
            return Placeholder.naming(image.attachment_id)
    return ""


def _call(call_id: str, name: str, arguments: Json) -> Json:
    return {"id": call_id, "function": {"name": name, "arguments": arguments}}
