"""The one reading of a model's text. Streaming feeds it piece by piece, and final validation all at once.

It reports what is not part of the answer, and decides nothing about it. It is built from `Reader`s, so its findings do
not depend on how the text was split, and it reads each character a bounded number of times.
"""

import re
from collections.abc import Collection

from apps.runtime.replies import calls, mentions, syntax
from apps.runtime.replies.channels import answer_after_channels
from apps.runtime.replies.findings import Finding, Kind
from apps.runtime.replies.incoming import IncomingText, Reader, StreamPattern
from apps.runtime.replies.markdown import Markdown

_OPENERS = "|".join(map(re.escape, syntax.REASONING_TAGS))
_CLOSERS = "|".join(map(re.escape, syntax.REASONING_TAGS.values()))
_TAG = StreamPattern(f"(?P<opener>{_OPENERS})|(?P<closer>{_CLOSERS})")
_MARKER = StreamPattern(
    "|".join(
        (
            _TAG.whole.pattern,
            f"(?P<arguments>{syntax.ARGUMENTS_FIRST})",
            # A beginning that may need no tool's name is not ruled out for the lack of one.
            *sorted(syntax.CALLS, key=lambda call: syntax.TOOL in call),
        )
    )
)
_CHANNEL = StreamPattern("|".join(map(re.escape, syntax.OPENINGS)))
_LANDMARK = re.compile(rf"[\n`\\]|{syntax.MARKER_START}")
_OPENER_BEFORE_WORDS = re.compile(rf"({_OPENERS})\s*+\w")
_LOOK_BEHIND = 80


class Scanner:
    """Text before `text.cursor` is either part of the answer or in `findings`."""

    def __init__(
        self, *, starts_in_reasoning: bool, tool_names: Collection[str], cut_short: bool = False
    ) -> None:
        self.text = IncomingText(tool_names)
        self.findings: list[Finding] = []
        self._cut_short = cut_short
        self._markdown = Markdown(self.text)
        self._json_read_to = 0
        # Where the answer opens with a bracket, until it is known whether all of it is JSON.
        self._document_start: int | None = None
        self._reader = self._read(starts_in_reasoning)

    def feed(self, piece: str, *, last: bool = False) -> None:
        self.text.append(piece)
        self.text.ended = last
        next(self._reader, None)

    def _read(self, starts_in_reasoning: bool) -> Reader[None]:
        text = self.text
        if starts_in_reasoning:
            end = yield from text.find_literal(syntax.END_OF_REASONING, 0)
            if end is None:
                return self._report(Kind.UNCLOSED, text.length)
            self._report(Kind.PREAMBLE, end + len(syntax.END_OF_REASONING))
        yield from self._channels()
        yield from self._opening(check_for_call=bool(text.tool_names))
        while True:
            at, character = yield from text.find(_LANDMARK, text.cursor, advance=True)
            match character:
                case "":
                    return None
                case "\n":
                    text.cursor += 1
                    yield from self._markdown.begin_line()
                case "\\":
                    text.cursor += 2 if (yield from text.peek(at + 1, 1)) in ("\\", "`") else 1
                case "`":
                    yield from self._inline_code()
                case _:
                    yield from self._possible_marker(character)

    def _report(self, kind: Kind, end: int, tag: str = "", may_be_mention: bool = False) -> None:
        self.findings.append(Finding(kind, self.text.cursor, end, tag, may_be_mention))
        self.text.cursor = end

    def _channels(self) -> Reader[None]:
        text, offset = self.text, self.text.cursor
        at, _ = yield from text.skip_space(offset)
        if opening := (yield from text.match(_CHANNEL, at)):
            written = (yield from text.until_end())[offset:]
            if answer := answer_after_channels(written, opening[0], cut_short=self._cut_short):
                self._report(Kind.PREAMBLE, offset + answer[0])
                text.truncate(offset + answer[1])
            else:
                self._report(Kind.PRIVATE_CHANNEL, text.length)

    def _opening(self, *, check_for_call: bool) -> Reader[None]:
        text = self.text
        at, character = yield from text.skip_space(text.cursor)
        while tag := (yield from text.match(_TAG, at)):
            yield from self._reasoning(tag, at, leading=True)
            at, character = yield from text.skip_space(text.cursor)
        self._document_start = at if character in ("{", "[") else None
        if check_for_call and (yield from calls.opens_with_call(text, at, cut_short=self._cut_short)):
            self._report(Kind.CALL, text.cursor)
        yield from self._markdown.begin_document()

    def _inline_code(self) -> Reader[None]:
        end, closed = yield from self._markdown.code_span()
        code = self.text.slice(self.text.cursor, end) if closed else ""
        opened = {opener[1] for opener in _OPENER_BEFORE_WORDS.finditer(code)}
        if any(code.rfind(syntax.REASONING_TAGS[tag]) < code.rfind(tag) for tag in opened):
            self._report(Kind.DOUBTFUL_CODE, end)
        self.text.cursor = end

    def _possible_marker(self, character: str) -> Reader[None]:
        text, at = self.text, self.text.cursor
        marker = yield from text.match(_MARKER, at)
        if marker is None:
            # An ordinary word may end the text.
            if self._cut_short and not character.isalpha() and text.ends_inside(_MARKER, at):
                self._report(Kind.HALF_WRITTEN, text.length)
            else:
                text.cursor += 1
        elif marker.lastgroup == "arguments":
            yield from self._possible_json_call()
        elif marker.lastgroup is None:
            yield from self._call()
        elif not (yield from self._skip_json_document()):
            yield from self._reasoning(marker, at, leading=False)
            if marker.lastgroup == "closer":
                yield from self._opening(check_for_call=False)

    def _possible_json_call(self) -> Reader[None]:
        text, at = self.text, self.text.cursor
        if text.tool_names and at >= self._json_read_to:
            found = yield from calls.read_json(text, at)
            self._json_read_to = found.end
            if calls.holds_call(found.value, text.tool_names):
                yield from self._call()
            elif self._cut_short and calls.may_be_half_a_call(text, at, found):
                self._report(Kind.HALF_WRITTEN, text.length)
        text.cursor = max(text.cursor, at + 1)

    def _call(self) -> Reader[None]:
        if not (yield from self._skip_json_document()):
            self._report(Kind.CALL, self.text.cursor + 1)

    def _skip_json_document(self) -> Reader[bool]:
        """In a reply that is all JSON, a marker can only be data."""
        start, self._document_start = self._document_start, None
        if start is None:
            return False
        found = yield from calls.read_json(self.text, start)
        if found.value is None or (yield from self.text.skip_space(found.end))[1]:
            return False
        self.text.cursor = self.text.length
        return True

    def _reasoning(self, tag: re.Match[str], at: int, *, leading: bool) -> Reader[None]:
        text, end = self.text, at + len(tag[0])
        since = max(at - _LOOK_BEHIND, self.findings[-1].end if self.findings else 0)
        preceding = "" if leading else text.slice(since, at)
        before = preceding.rpartition("\n")[2]
        after = yield from text.peek(end, 2)
        if tag.lastgroup == "closer":
            kind, doubt = Kind.UNOPENED, mentions.unopened_tag_may_be_mention(before, after)
        elif (closed_at := (yield from text.find_literal(syntax.REASONING_TAGS[tag[0]], end))) is None:
            kind, doubt, end = Kind.UNCLOSED, mentions.unclosed_tag_may_be_mention(before, after), text.length
        else:
            inside, end = text.slice(end, closed_at), closed_at + len(syntax.REASONING_TAGS[tag[0]])
            kind, doubt = (
                Kind.SPAN,
                mentions.span_may_be_mention(before, inside, (yield from text.peek(end, 2))),
            )
        doubt = doubt or (kind is not Kind.UNCLOSED and mentions.is_introduced(preceding))
        if leading and kind is not Kind.UNCLOSED and not doubt:
            kind = Kind.PREAMBLE
        self._report(kind, end, tag[0], doubt)
