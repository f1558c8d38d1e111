"""The fake provider as Ollama 0.24 behaves: it cuts a long prompt in silence, unless its own API is told not to."""

WORDS = ("instructions", "system", "messages", "input", "content", "text", "output")


def tokens_in(value):
    """Only words count, so that a prompt has one size in every API."""
    if isinstance(value, dict):
        return sum(tokens_in(value.get(name)) for name in WORDS)
    if isinstance(value, list):
        return sum(map(tokens_in, value))
    return len(value.split()) if isinstance(value, str) else 0


def is_well_formed(message):
    calls = message.get("tool_calls", [])
    return isinstance(message["content"], str) and all(
        isinstance(call["function"]["arguments"], dict) for call in calls
    )


class Ollama:
    def __init__(self, window):
        self.window = window
        self.loaded = set()
        self.trials = []
        """The bodies that its own chat route received."""
        self.cut = []
        """The bodies that were answered from less than their whole prompt."""

    def answer(self, path, body):
        """The status and body for a route of its own API."""
        if path == "/api/ps":
            return 200, {"models": [{"name": name, "context_length": self.window} for name in self.loaded]}
        self.trials.append(body)
        if not all(map(is_well_formed, body["messages"])):
            return 400, {"error": "json: cannot unmarshal"}
        self.loaded.add(body["model"] if ":" in body["model"] else f"{body['model']}:latest")
        if body.get("truncate") is False and tokens_in(body) > self.window:
            return 400, {"error": "the input length exceeds the context length"}
        return 200, {"done": True, "prompt_eval_count": tokens_in(self.as_the_model_sees(body))}

    def as_the_model_sees(self, body):
        """The oldest messages go, but for the system's and the last."""
        if tokens_in(body) <= self.window:
            return body
        self.cut.append(body)
        field = "input" if "input" in body else "messages"
        system = [message for message in body[field] if message.get("role") == "system"]
        rest = body[field][len(system) :]
        while len(rest) > 1 and tokens_in(body | {field: system + rest}) > self.window:
            del rest[0]
        return body | {field: system + rest}
