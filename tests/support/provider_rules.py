"""The requests that real providers answer with a 400."""

import base64
import json
import re
from functools import cache

from jsonschema import Draft202012Validator, SchemaError
from referencing.jsonschema import DRAFT202012

TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class BadRequest(Exception):
    def __init__(self, message, code=None):
        super().__init__(message)
        self.code = code


def require(condition, message):
    if not condition:
        raise BadRequest(message)


def require_name(name):
    require(isinstance(name, str) and TOOL_NAME.fullmatch(name), f"Tool name {name!r} is not allowed.")


def check_file(media_type, data):
    """Claude refuses bytes that are not of the stated type."""
    start = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8", "application/pdf": b"%PDF"}[media_type]
    require(base64.b64decode(data, validate=True).startswith(start), "Could not process image")


def check_parts(content, text, image, file):
    """`image` and `file` pair a part's type with the way to its data URL."""
    for part in content if isinstance(content, list) else []:
        if part["type"] != text:
            url = dict([image, file])[part["type"]](part)
            check_file(*re.fullmatch("data:(.*);base64,(.*)", url).groups())


def pdf_url(fields):
    require(fields["filename"].endswith(".pdf"), "The file type you uploaded is not supported.")
    return fields["file_data"]


def prompt_text(body):
    parts = [body.get(name) for name in ("system", "instructions", "tools", "messages", "input")]
    return json.dumps([part for part in parts if part], ensure_ascii=False)


def prompt_tokens(body):
    """Four ASCII characters make a token, and any other character is one, much as in real tokenizers."""
    text = prompt_text(body)
    plain = len(text.encode("ascii", "ignore"))
    return plain // 4 + len(text) - plain


def check_prompt(body, context_window, filtered_word):
    if context_window and (tokens := prompt_tokens(body)) > context_window:
        message = (
            f"This model's maximum context length is {context_window} tokens. "
            f"However, your messages resulted in {tokens} tokens."
        )
        # Responses gives no numbers.
        message = "Your input exceeds the context window of this model." if "input" in body else message
        raise BadRequest(message, "context_length_exceeded")
    if filtered_word and filtered_word in prompt_text(body):
        raise BadRequest("The prompt triggered the content management policy.", "content_filter")


@cache
def check_parameters(written):
    """What OpenAI or Claude refuses of a tool's schema."""
    schema = json.loads(written)
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise BadRequest(f"Invalid schema: {error.message}") from None
    require(schema.get("type") == "object", "Parameters must be of type object.")
    require("properties" in schema, "Invalid schema: object schema missing properties.")
    for keyword in ("anyOf", "oneOf", "allOf", "enum", "not"):
        require(keyword not in schema, f"Invalid schema: {keyword} at the top level.")
    for name in schema["properties"]:
        require(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name), f"Property key {name!r} is not allowed.")
    references = {"#", *(f"#/$defs/{name}" for name in schema.get("$defs", {}))}
    waiting = [schema]
    while waiting:
        if isinstance(part := waiting.pop(), dict):
            require("array" not in part.get("type", "") or "items" in part, "Array schema missing items.")
            require(
                part.get("$ref", "#") in references, "Invalid schema: a reference is not to a definition."
            )
            waiting += DRAFT202012.subresources_of(part)


def check_strict(schema):
    if "properties" in schema:
        require(schema.get("additionalProperties") is False, "'additionalProperties' must be false.")
        require({*schema.get("required", [])} == {*schema["properties"]}, "Every property must be required.")
    require(not schema.keys() & {"minimum", "maxLength", "allOf"}, "Invalid schema: unsupported keyword.")
    for inner in DRAFT202012.subresources_of(schema):
        if isinstance(inner, dict):
            check_strict(inner)


def check_common(body, functions):
    if described := body.get("response_format", {}).get("json_schema") or body.get("text", {}).get("format"):
        require(described.get("name"), "Missing required parameter: 'name'.")
        require(described["schema"].get("type") == "object", "Invalid schema: it must be an object.")
        if described.get("strict"):
            check_strict(described["schema"])
    require(body.get("model"), "You must provide a model parameter.")
    require(body.get("tools") != [], "Invalid 'tools': empty array.")
    require("tool_choice" not in body or functions, "'tool_choice' is only allowed with 'tools'.")
    require("stream_options" not in body or body.get("stream"), "'stream_options' needs 'stream'.")
    require(len(functions) <= 128, "Invalid 'tools': at most 128.")
    for function in functions:
        require_name(function.get("name"))
        check_parameters(json.dumps(function.get("parameters", {})))
    require(len({function["name"] for function in functions}) == len(functions), "Tool names must be unique.")


def check_chat(body, reasoned_calls, reasoning_field):
    check_common(body, [tool.get("function", {}) for tool in body.get("tools", [])])
    require(body.get("messages"), "Invalid 'messages': empty array.")
    unanswered = set()
    for message in body["messages"]:
        role, calls = message.get("role"), message.get("tool_calls")
        require(role in ("system", "developer", "user", "assistant", "tool"), f"Invalid role {role!r}.")
        require(isinstance(message.get("content"), str | list) or calls, "A message needs content.")
        image, file = (lambda part: part["image_url"]["url"]), (lambda part: pdf_url(part["file"]))
        check_parts(message.get("content"), "text", ("image_url", image), ("file", file))
        require(calls != [], "Invalid 'tool_calls': empty array.")
        if role == "tool":
            require(message.get("tool_call_id") in unanswered, "A tool message must answer a preceding call.")
            unanswered.remove(message["tool_call_id"])
            continue
        require(not unanswered, f"No tool message answers {sorted(unanswered)}.")
        for call in calls or []:
            require_name(call["function"]["name"])
            require(isinstance(call["function"]["arguments"], str), "Arguments must be a string.")
            require(call["id"] and call["id"] not in unanswered, "Tool call ids must be unique.")
            require(
                call["id"] not in reasoned_calls or message.get(reasoning_field),
                f"'{reasoning_field}' must be passed back with its tool call.",
            )
            unanswered.add(call["id"])
    require(not unanswered, f"No tool message answers {sorted(unanswered)}.")


def check_responses(body, reasoned_calls):
    check_common(body, body.get("tools", []))
    require("messages" not in body, "Unsupported parameter: 'messages'.")
    require(body.get("input"), "Missing required parameter: 'input'.")
    unanswered, reasoned = set(), False
    items = body["input"]
    for item, following in zip(items, [*items[1:], {}], strict=True):
        match item.get("type", "message"):
            case "reasoning":
                require(item.get("encrypted_content"), f"Item {item.get('id')} not found: store is false.")
                require("summary" in item, "Missing required parameter: 'summary'.")
                require(
                    following.get("type") in ("reasoning", "function_call")
                    or following.get("role") == "assistant",
                    "A reasoning item was provided without its required following item.",
                )
                reasoned = True
            case "function_call":
                require_name(item["name"])
                require(reasoned or item["call_id"] not in reasoned_calls, "A call lacks its reasoning item.")
                unanswered.add(item["call_id"])
            case "function_call_output":
                require(item["call_id"] in unanswered, f"No tool call found for {item['call_id']}.")
                require(isinstance(item.get("output"), str), "Missing required parameter: 'output'.")
                unanswered.remove(item["call_id"])
                reasoned = False
            case "message":
                require(item.get("role") in ("system", "developer", "user", "assistant"), "Invalid role.")
                require(isinstance(item.get("content"), str | list), "A message needs content.")
                if item["role"] == "user":
                    image = ("input_image", lambda part: part["image_url"])
                    check_parts(item["content"], "input_text", image, ("input_file", pdf_url))
            case other:
                raise BadRequest(f"Invalid item type {other!r}.")
    require(not unanswered, f"No tool output found for {sorted(unanswered)}.")
