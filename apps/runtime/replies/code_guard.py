"""The guard behind "Stream code too": it publishes whatever final validation is certain to keep."""

from apps.runtime.replies.detections import Detected
from apps.runtime.replies.guard import Guard


class CodeGuard(Guard):
    _findings_seen = 0

    def _release(self) -> str:
        scanner = self._scanner
        scanner.catch_up()
        start, end = self._read_to, scanner.text.cursor
        for finding in scanner.findings[self._findings_seen :]:
            if finding.kind is not Detected.PREAMBLE:
                self._holding, end = True, finding.start
                break
            start = finding.end
        self._read_to, self._findings_seen = end, len(scanner.findings)
        return scanner.text.slice(start, end)
