"""The guard behind "Stream code too": it publishes whatever final validation is certain to keep."""

from collections.abc import Collection

from apps.runtime.replies.findings import Kind
from apps.runtime.replies.scanner import Scanner


class CodeGuard:
    def __init__(self, *, starts_in_reasoning: bool, tool_names: Collection[str]) -> None:
        self._scanner = Scanner(starts_in_reasoning=starts_in_reasoning, tool_names=tool_names)
        self._published_to = 0
        self._findings_seen = 0
        self._holding = False

    def feed(self, piece: str) -> str:
        """Take the answer's next piece, and return the text that may be published now."""
        if self._holding:
            return ""
        scanner = self._scanner
        scanner.feed(piece)
        start, end = self._published_to, scanner.text.cursor
        for finding in scanner.findings[self._findings_seen :]:
            if finding.kind is not Kind.PREAMBLE:
                self._holding, end = True, finding.start
                break
            start = finding.end
        self._published_to, self._findings_seen = end, len(scanner.findings)
        return scanner.text.slice(start, end)
