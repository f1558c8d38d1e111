"""A document as a file. Only commands import this, so no server waits for YAML to load."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from apps.definitions.documents import Settings
from apps.definitions.errors import InvalidDefinition, Path, invalid
from apps.definitions.json_text import read_json
from apps.definitions.yaml_text import read_yaml
from formation.errors import Refusal


@dataclass
class AgentFile:
    name: str
    content: bytes
    lines: dict[Path, int] = field(default_factory=dict)

    def read(self) -> Settings:
        try:
            text = self.content.decode(json.detect_encoding(self.content))
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            raise invalid((), "This is not UTF-8. Save the file as UTF-8.", line) from None
        if not self._is_json(text):
            value, self.lines = read_yaml(text)
            text = json.dumps(value)
        if not text.lstrip().startswith("{"):
            raise invalid(
                (), "It must hold an agent’s fields, such as “slug: helper”. export_agent prints some."
            )
        try:
            return read_json(text.encode())
        except Refusal as refusal:
            raise invalid((), refusal.message.replace("The body", "The file")) from None

    def _is_json(self, text: str) -> bool:
        """YAML reads most JSON, but not one that is indented with tabs."""
        try:
            json.loads(text)
        except (ValueError, RecursionError):
            return self.name.lower().endswith(".json")
        return True

    def explain(self, error: InvalidDefinition) -> Iterator[str]:
        starts = {".".join(map(str, path)): line for path, line in self.lines.items() if path}
        for fault in error.faults:
            # The nearest line that the file has: a missing field has none of its own.
            place = ".".join(map(str, fault.path))
            while place and place not in starts:
                place = place.rpartition(".")[0]
            line = fault.line or starts.get(place)
            yield f"{self.name}{f', line {line}' if line else ''}: {fault}"
