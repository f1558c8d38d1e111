"""The one reading of a model's text. Streaming feeds it piece by piece, and final validation all at once.

It reports what is not part of the answer, and decides nothing about it. It is built from `Scan`s, so its findings do
not depend on how the text was split, and it reads each character a bounded number of times.
"""

import re
from collections.abc import Collection

from apps.runtime.replies import calls, mentions, spellings, syntax
from apps.runtime.replies.channels import answer_after_channels, final_channel
from apps.runtime.replies.detections import Detected, Detection
from apps.runtime.replies.incoming import IncomingText, Scan, StreamPattern
from apps.runtime.replies.markdown import Markdown
from apps.runtime.replies.spellings import Spelling, StartsInside

_FIRST_TAG = StreamPattern(f"(?P<opener>{spellings.FIRST_OPENER})|(?P<closer>{spellings.LONE_CLOSER})")
_WRAPPER = StreamPattern(spellings.WRAPPER)
_MARKER = StreamPattern(
    "|".join(
        (
            f"(?P<opener>{spellings.OPENER})|(?P<closer>{spellings.LONE_CLOSER})",
            f"(?P<arguments>{syntax.ARGUMENTS_FIRST})",
            # A beginning that may need no tool's name is not ruled out for the lack of one.
            *sorted(syntax.CALLS, key=lambda call: syntax.TOOL in call),
        )
    )
)
_CHANNEL = StreamPattern(syntax.CHANNEL)
_CHANNEL_WORD = StreamPattern(syntax.CHANNEL_WORD)
_LANDMARK = re.compile(rf"[\n`\\]|{syntax.MARKER_START}")
_OPENER_BEFORE_WORDS = re.compile(rf"({spellings.OPENER})\s*+\w")
_LONE_CLOSER = re.compile(spellings.LONE_CLOSER)
_UNQUOTED_TAG = re.compile(rf"""{spellings.OPENER}|(?<![ `"'(])(?P<closer>{spellings.LONE_CLOSER})""")
_LOOK_BEHIND = 80


class Scanner:
    """Text before `text.cursor` is either part of the answer or in `findings`."""

    def __init__(
        self, *, starts_in_reasoning: StartsInside, tool_names: Collection[str], cut_short: bool = False
    ) -> None:
        self.text = IncomingText(tool_names)
        self.findings: list[Detection] = []
        self.may_be_inside = bool(starts_in_reasoning)
        """All the text so far may be reasoning. Once that ends, it is the first finding."""
        self.met_lone_closer = False
        self.late_closer = False
        """One came after the answer had seemed to begin. It is set at once, though it may prove to be a mention."""
        self._cut_short = cut_short
        self._never_closed: set[Spelling] = set()
        self._met_wrapper = False
        self._markdown = Markdown(self.text)
        self._json_read_to = 0
        # Where the answer opens with a bracket, until it is known whether all of it is JSON.
        self._document_start: int | None = None
        self._reader = self._read(starts_in_reasoning)

    def feed(self, piece: str, *, last: bool = False) -> None:
        self.text.append(piece)
        self.text.ended = last
        self.catch_up()

    def catch_up(self) -> None:
        next(self._reader, None)

    def _read(self, starts_in_reasoning: StartsInside) -> Scan[None]:
        text = self.text
        if starts_in_reasoning is True:
            closer = yield from text.find_tag(_LONE_CLOSER, 0)
            if closer is None:
                return self._report(Detected.UNCLOSED, text.length)
            self.met_lone_closer = not _FIRST_TAG.whole.match(text.slice(0, closer[0]).lstrip())
            self._report(Detected.PREAMBLE, closer[1])
        start = text.cursor
        may_be_channel = yield from self._channels()
        yield from self._answer()
        if may_be_channel and (answer := final_channel(text.slice(start, text.length))):
            # What read as a sentence was reasoning after all.
            self.late_closer, self.findings, text.cursor = True, [], 0
            self._report(Detected.UNOPENED, start + answer[0])
            text.truncate(start + answer[1])
            self._markdown = Markdown(text)
            yield from self._answer()

    def _answer(self) -> Scan[None]:
        text = self.text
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

    def _report(self, kind: Detected, end: int, tag: str = "", may_be_mention: bool = False) -> None:
        if kind is Detected.PREAMBLE and self.may_be_inside:
            self.may_be_inside, self.findings, self.text.cursor = False, [], 0
        self.findings.append(Detection(kind, self.text.cursor, end, tag, may_be_mention))
        self.text.cursor = end

    def _channels(self) -> Scan[bool]:
        """True if the text opens with a channel's name, but as a sentence would."""
        text, offset = self.text, self.text.cursor
        at, _ = yield from text.skip_space(offset)
        if opening := (yield from text.match(_CHANNEL, at)):
            written = (yield from text.until_end())[offset:]
            if answer := answer_after_channels(
                written, opening["word"] or opening[0], cut_short=self._cut_short
            ):
                self._report(Detected.PREAMBLE, offset + answer[0])
                text.truncate(offset + answer[1])
            else:
                self._report(Detected.PRIVATE_CHANNEL, text.length)
            return False
        return bool((yield from text.match(_CHANNEL_WORD, at)))

    def _opening(self, *, check_for_call: bool) -> Scan[None]:
        text = self.text
        at, character = yield from text.skip_space(text.cursor)
        while (tag := (yield from text.match(_FIRST_TAG, at))) and (
            yield from self._reasoning(tag, at, leading=True)
        ):
            at, character = yield from text.skip_space(text.cursor)
        if not self._met_wrapper and (wrapper := (yield from text.match(_WRAPPER, at))):
            yield from self._unwrap(spellings.opened_by(wrapper[0]), at + len(wrapper[0]))
            at, character = yield from text.skip_space(text.cursor)
        self._document_start = at if character in ("{", "[") else None
        if check_for_call and (yield from calls.opens_with_call(text, at, cut_short=self._cut_short)):
            self._report(Detected.CALL, text.cursor)
        yield from self._markdown.begin_document()

    def _unwrap(self, wrapper: Spelling, start: int) -> Scan[None]:
        """Only the end can tell a wrapper from the first element of an answer in XML."""
        if wrapper.ordinary and not self.findings:
            return
        self._met_wrapper = True
        written = (yield from self.text.until_end()).rstrip()
        closers = list(wrapper.closing.finditer(written, start))
        if closers and closers[-1].end() == len(written):
            self.text.truncate(closers[-1].start())
        elif closers and wrapper.ordinary:
            return
        self._report(Detected.PREAMBLE, start)

    def _inline_code(self) -> Scan[None]:
        end, closed = yield from self._markdown.code_span()
        code = self.text.slice(self.text.cursor, end) if closed else ""
        opened = {spellings.opened_by(tag[1]): tag.end(1) for tag in _OPENER_BEFORE_WORDS.finditer(code)}
        if any(not spelling.closing.search(code, at) for spelling, at in opened.items()):
            self._report(Detected.DOUBTFUL_CODE, end)
        self.text.cursor = end

    def _possible_marker(self, character: str) -> Scan[None]:
        text, at = self.text, self.text.cursor
        marker = yield from text.match(_MARKER, at)
        if marker is None:
            # An ordinary word may end the text.
            if self._cut_short and not character.isalpha() and text.ends_inside(_MARKER, at):
                self._report(Detected.HALF_WRITTEN, text.length)
            else:
                text.cursor += 1
        elif marker.lastgroup == "arguments":
            yield from self._possible_json_call()
        elif marker.lastgroup is None:
            yield from self._call()
        elif not (yield from self._skip_json_document()):
            was_inside = self.may_be_inside
            if not (yield from self._reasoning(marker, at, leading=False)):
                text.cursor += 1
            elif was_inside and not self.may_be_inside:
                yield from self._opening(check_for_call=bool(text.tool_names))
            elif marker.lastgroup == "closer":
                yield from self._opening(check_for_call=False)

    def _possible_json_call(self) -> Scan[None]:
        text, at = self.text, self.text.cursor
        if text.tool_names and at >= self._json_read_to:
            found = yield from calls.read_json(text, at)
            self._json_read_to = found.end
            if calls.holds_call(found.value, text.tool_names):
                yield from self._call()
            elif self._cut_short and calls.may_be_half_a_call(text, at, found):
                self._report(Detected.HALF_WRITTEN, text.length)
        text.cursor = max(text.cursor, at + 1)

    def _call(self) -> Scan[None]:
        if not (yield from self._skip_json_document()):
            self._report(Detected.CALL, self.text.cursor + 1)

    def _skip_json_document(self) -> Scan[bool]:
        """In a reply that is all JSON, a marker can only be data."""
        start, self._document_start = self._document_start, None
        if start is None:
            return False
        found = yield from calls.read_json(self.text, start)
        if found.value is None or (yield from self.text.skip_space(found.end))[1]:
            return False
        self.text.cursor, self.may_be_inside = self.text.length, False
        return True

    def _reasoning(self, tag: re.Match[str], at: int, *, leading: bool) -> Scan[bool]:
        """False if it was ordinary text after all."""
        text, end = self.text, at + len(tag[0])
        since = max(at - _LOOK_BEHIND, self.findings[-1].end if self.findings else 0)
        preceding = "" if leading else text.slice(since, at)
        before = preceding.rpartition("\n")[2]
        spelling = spellings.opened_by(tag[0]) if tag.lastgroup == "opener" else None
        self.met_lone_closer |= spelling is None
        self.late_closer |= spelling is None and not (leading or self.may_be_inside)
        after = yield from text.peek(end, 2)
        if spelling is None:
            kind, doubt = Detected.UNOPENED, mentions.unopened_tag_may_be_mention(before, after)
        elif closer := (yield from self._closer(spelling, end)):
            inside, end = text.slice(end, closer[0]), closer[1]
            after = yield from text.peek(end, 2)
            is_prose = spelling.ordinary and tag[0][0].isalpha()
            kind, doubt = Detected.SPAN, not is_prose and mentions.span_may_be_mention(before, inside, after)
        elif (spelling.ordinary and not self._cut_short) or (tag[0].endswith("]") and after.startswith("(")):
            return False
        else:
            kind, doubt, end = (
                Detected.UNCLOSED,
                mentions.unclosed_tag_may_be_mention(before, after),
                text.length,
            )
        if kind is not Detected.UNCLOSED:
            doubt = doubt or mentions.is_introduced(preceding)
            if (leading or self.may_be_inside) and not doubt:
                kind = Detected.PREAMBLE
            elif self.may_be_inside:
                # The opener may be one that the reasoning speaks of.
                kind = Detected.UNOPENED
        self._report(kind, end, tag[0], doubt)
        return True

    def _closer(self, spelling: Spelling, start: int) -> Scan[tuple[int, int] | None]:
        if spelling in self._never_closed:
            return None
        if not (found := (yield from self.text.find_tag(spelling.closing, start))):
            self._never_closed.add(spelling)
        return found


def scan(
    text: str, *, starts_in_reasoning: StartsInside, tool_names: Collection[str] = (), cut_short: bool = False
) -> Scanner:
    """Read a whole text, which also settles a "maybe"."""
    scanner = Scanner(starts_in_reasoning=starts_in_reasoning, tool_names=tool_names, cut_short=cut_short)
    scanner.feed(text, last=True)
    if starts_in_reasoning == "maybe" and scanner.may_be_inside and not scanner.met_lone_closer:
        # A stray backtick or fence in reasoning makes code of its closer, and a token limit comes before it.
        first = _UNQUOTED_TAG.search(text)
        if cut_short or (first and first["closer"]):
            return scan(text, starts_in_reasoning=True, tool_names=tool_names, cut_short=cut_short)
    return scanner


def has_bare_reasoning(text: str, *, starts_in_reasoning: StartsInside) -> bool:
    """Whether it closes reasoning that it never opened."""
    return (
        bool(_LONE_CLOSER.search(text))
        and scan(text, starts_in_reasoning=starts_in_reasoning).met_lone_closer
    )


def without_bare_reasoning(text: str) -> str:
    scanner = scan(text, starts_in_reasoning=False)
    ends = [
        each.end for each in scanner.findings if each.kind is Detected.UNOPENED and not each.may_be_mention
    ]
    return text[max(ends, default=0) :]
