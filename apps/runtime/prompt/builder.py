"""What the model is shown. It is rebuilt from Postgres for each attempt, so that any worker can make the next one."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import pairwise
from zoneinfo import ZoneInfo

from apps.conversations.models import Run
from apps.inference.types import AssistantMessage, Media, Prompt, ToolSpec, UserMessage
from apps.runtime.models import HANDOFF
from apps.runtime.prompt import exchanges
from apps.runtime.prompt.exchanges import Exchange
from apps.runtime.prompt.file_search import FileSearch
from apps.runtime.prompt.files import (
    Files,
    ToldFile,
    carried,
    media_of,
    media_size,
    showing,
    told_files,
    words_for,
)
from apps.runtime.prompt.history import SHORTEST_RESULT, HistoryCuts, fit, largest
from apps.runtime.prompt.modes import Mode
from apps.runtime.prompt.summaries import latest_summary, text_of_summary
from apps.runtime.prompt.wording import AGENT_FIRST, LEFT_OUT, as_summary, outcomes_of, paragraphs, sent_on
from apps.runtime.prompt.work import Work

# Cutting to less than the budget leaves room for the next turns, whose prompts then start as this one does.
REFILL_FROM = 0.75
# Of the history and tool results in a prompt that was too long, the share that the attempt with this number keeps.
KEPT_AFTER_OVERFLOW = {2: 1 / 3, 3: 1 / 4}
# Characters and tokens are only roughly in proportion.
WINDOW_MARGIN = 0.8


@dataclass(frozen=True, kw_only=True)
class PromptPlan:
    """With the conversation's stored texts, this determines a prompt. It holds none of them."""

    cuts: HistoryCuts
    work_cap: int | None = None
    """The longest that one of this turn's results or text files is shown."""
    retold: int = 0
    """This turn's inferences up to this one are told as text, not replayed."""
    mode: Mode = Mode.WORK
    search: FileSearch | None = None
    """After a refusal, it says which images and PDFs this turn shows."""

    @property
    def is_probe(self) -> bool:
        return self.search is not None and self.search.is_probe


class PromptBuilder:
    """`run` comes with its turn, question and conversation."""

    def __init__(self, run: Run, work: Work, *, accepts: Collection[str], budget: int) -> None:
        self._run = run
        self._work = work
        self._budget = budget
        self._read_files = partial(told_files, accepts=accepts, budget=budget)
        self._files = self._read_files(run.question.files)
        asked = run.question
        self.question = exchanges.question_text(run, asked.role, asked.actor_name, asked.text, asked.parts)
        self._loaded: dict[tuple[int, int, int | None], list[Exchange]] = {}
        self._summaries: dict[int, str] = {}

    def build(self, plan: PromptPlan) -> Prompt:
        turn, cuts = self._run.turn, plan.cuts
        history, files = self._with_media_shown(plan)
        asked = paragraphs(
            words_for(files, plan.work_cap),
            self.question,
            self._work.as_text(through=plan.retold, cap=plan.work_cap),
        )
        *marks, own_mark = self._day_marks(
            [*(each.sent_at for each in history), self._run.question.created_at]
        )
        earlier: list[UserMessage | AssistantMessage] = []
        # What has no reply of its own goes before the next question.
        lead, media = self._left_out(cuts), list[Media]()
        for exchange, mark in zip(history, marks, strict=True):
            question, reply = cuts.tell(exchange)
            lead = paragraphs(lead, mark, question)
            media += media_of(exchange.files)
            if not reply:
                continue
            # Providers want the two sides to take turns, and the user to begin.
            if lead or not earlier:
                earlier.append(UserMessage(text=lead or AGENT_FIRST, media=tuple(media)))
            else:
                reply = paragraphs(earlier.pop().text, reply)
            earlier.append(AssistantMessage(text=reply))
            lead, media = "", []
        return Prompt(
            instructions=turn.instructions,
            messages=(
                *earlier,
                UserMessage(text=paragraphs(lead, own_mark, asked), media=(*media, *media_of(files))),
                *self._work.as_messages(after=plan.retold, cap=plan.work_cap),
            ),
            tools=tuple(
                ToolSpec(name=tool["name"], description=tool["description"], parameters=tool["parameters"])
                for tool in ([] if plan.mode.is_retold else turn.tools)
                if plan.mode.lists_handoff or tool["name"] != HANDOFF
            ),
            answering=not plan.mode.may_call,
            must_call_tool=plan.mode is Mode.FORCED_WORK,
            reply_schema=turn.reply_schema,
        )

    def within(self, standing: HistoryCuts) -> HistoryCuts:
        """The cuts of earlier turns while they still serve, and otherwise new ones."""
        standing = self._with_latest_summary(standing)
        squeezed_to = standing.squeezed_to if standing.budget == self._budget else None
        fresh = replace(standing.lasting(), budget=self._budget, squeezed_to=squeezed_to)
        room = max(self._budget - len(words_for(self._files, None)), 0)
        if standing.budget == self._budget and self._fits(standing, room):
            return standing
        if self._fits(fresh, room):
            return fresh
        return self._fitted(int(room * REFILL_FROM), fresh)

    def shorter(self, plan: PromptPlan, *, attempt: int, fits_fraction: float | None) -> PromptPlan | None:
        """After an overflow. The last attempt keeps next to nothing. None if there is nothing left to cut."""
        history, work = self.history_size(plan.cuts), self._work_size(plan.work_cap)
        # A PDF's text takes far less room than its pages, and can be cut.
        pdfs = [key for key, told in carried(self._own_media(plan.cuts)).items() if told.text]
        if pdfs and self._media_size(plan.cuts) > history:
            return replace(plan, cuts=replace(plan.cuts, files_out=[*plan.cuts.files_out, *pdfs]))
        fixed = len(self.question) + self._run.turn.fixed_size + self._media_size(plan.cuts)
        room = (history + work) * KEPT_AFTER_OVERFLOW.get(attempt, 0)
        if room and fits_fraction:
            room = min((history + work) / 2, WINDOW_MARGIN * fits_fraction * (fixed + history + work) - fixed)
        # The question is the likely cause, and small steps would only repeat the refusal.
        if 10 * (history + work) < len(self.question):
            room = 0

        work_room, cap = max(room - history, room * 2 / 3), plan.work_cap
        if work > work_room:
            cap = largest(SHORTEST_RESULT, cap or work, lambda cap: self._work_size(cap) <= work_room)
            cap = cap if self._work_size(cap) < work else plan.work_cap
        cuts, history_room = plan.cuts, int(max(room - self._work_size(cap), 0))
        if history > history_room:
            cuts = replace(self._fitted(history_room, cuts), squeezed_to=history_room)
        is_shorter = self.history_size(cuts) + self._work_size(cap) < history + work
        if self._media_size(cuts) and not (is_shorter and attempt in KEPT_AFTER_OVERFLOW):
            cuts, is_shorter = replace(cuts, media_from=self._run.number + 1), True
        return replace(plan, cuts=cuts, work_cap=cap) if is_shorter else None

    def without_earlier_media(self, plan: PromptPlan, *, for_good: bool) -> PromptPlan | None:
        """None if it had none."""
        if not any(map(plan.cuts.media_size, self._history(plan.cuts))):
            return None
        cuts = replace(plan.cuts, media_from=self._run.number) if for_good else plan.cuts
        search = FileSearch(passed=list(self._own_media(cuts)), is_over=True, is_last_hope=True)
        return replace(plan, cuts=cuts, search=search)

    def after_refusal(self, plan: PromptPlan) -> PromptPlan | None:
        """Of a request with files. None if only files that had passed were left in it."""
        if not plan.search or plan.search.is_over:
            return replace(plan, search=FileSearch.among(list(self._shown(plan))))
        if not plan.search.groups:
            return None
        search, refused = plan.search.after_refusal()
        cuts = replace(plan.cuts, files_out=[*plan.cuts.files_out, *refused])
        return replace(plan, cuts=cuts, search=search)

    def without_history(self, plan: PromptPlan) -> PromptPlan | None:
        """After the provider refused it. None if it had no history."""
        if not (self._history(plan.cuts) or self._summary(plan.cuts)):
            return None
        cuts = replace(plan.cuts.lasting(), summary_id=None, unsummarized=0)
        return replace(plan, cuts=replace(cuts, budget=self._budget, floor=self._run.number))

    def history_size(self, cuts: HistoryCuts) -> int:
        return len(self._summary(cuts)) + cuts.size_of(self._history(cuts))

    def question_size(self) -> int:
        return len(self.question) + len(words_for(self._files, None)) + self._media_size(HistoryCuts())

    def _with_latest_summary(self, cuts: HistoryCuts) -> HistoryCuts:
        if not (summary := latest_summary(self._run)):
            return replace(cuts, summary_id=None, summary_cap=None, unsummarized=0)
        self._summaries[summary.pk] = summary.text
        # It stays shortened only for a window that has proved too small, and not for one message's files.
        cap = cuts.summary_cap if cuts.summary_id == summary.pk and cuts.squeezed_to is not None else None
        return replace(cuts, summary_id=summary.pk, summary_cap=cap, unsummarized=summary.position + 1)

    def _summary(self, cuts: HistoryCuts) -> str:
        if not cuts.summary_id:
            return ""
        if cuts.summary_id not in self._summaries:
            self._summaries[cuts.summary_id] = text_of_summary(cuts.summary_id)
        return as_summary(self._summaries[cuts.summary_id], cuts.summary_cap)

    def _work_size(self, cap: int | None) -> int:
        return self._work.size(cap) + len(words_for(self._files, cap))

    def _media_size(self, cuts: HistoryCuts) -> int:
        return media_size(carried(self._own_media(cuts)).values())

    def _own_media(self, cuts: HistoryCuts) -> dict[str, ToldFile]:
        return cuts.media_in(self._files, self._run.number)

    def _media(self, cuts: HistoryCuts) -> dict[str, ToldFile]:
        """Newest first."""
        media = self._own_media(cuts)
        for exchange in self._history(cuts):
            media |= cuts.media_in(exchange.files, exchange.position)
        return media

    def _shown(self, plan: PromptPlan) -> dict[str, ToldFile]:
        media = self._media(plan.cuts)
        return carried({key: media[key] for key in media if not plan.search or key in plan.search.shown})

    def _with_media_shown(self, plan: PromptPlan) -> tuple[list[Exchange], Files]:
        """The history, oldest first, and the question's files."""
        keys, cuts = self._shown(plan), plan.cuts
        history = [
            replace(each, files=showing(each.files, each.position, keys)) if each.files else each
            for each in reversed(self._history(cuts))
        ]
        return history, showing(self._files, self._run.number, keys)

    def _newest_first(self, since: int, *, cut_before: int, result_cap: int | None) -> Iterator[Exchange]:
        return exchanges.newest_first(
            self._run,
            since=since,
            before=self._run.number,
            room=self._budget,
            cut_before=cut_before if result_cap else 0,
            result_cap=result_cap or 0,
            read_files=self._read_files,
        )

    def _shown_by(self, cuts: HistoryCuts) -> Iterator[Exchange]:
        return self._newest_first(cuts.since, cut_before=cuts.last, result_cap=cuts.result_cap)

    def _history(self, cuts: HistoryCuts) -> list[Exchange]:
        if cuts.reach not in self._loaded:
            self._loaded[cuts.reach] = list(self._shown_by(cuts))
        return self._loaded[cuts.reach]

    def _fits(self, cuts: HistoryCuts, budget: int) -> bool:
        """Reads no further than the budget reaches."""
        history = []
        if (budget := budget - len(self._summary(cuts))) < 0:
            return False
        for exchange in self._shown_by(cuts):
            history.append(exchange)
            if (budget := budget - cuts.size_of([exchange])) < 0:
                return False
        self._loaded[cuts.reach] = history
        # Once the exchange that they were made for has been edited away, older ones may fit again.
        return not cuts.last or any(each.position == cuts.last for each in history)

    def _fitted(self, room: int, cuts: HistoryCuts) -> HistoryCuts:
        if len(self._summary(cuts)) > room // 2:
            cuts = replace(cuts, summary_cap=room // 2)
        # Choosing the cuts takes only the results' lengths.
        candidates = self._newest_first(cuts.start, cut_before=self._run.number, result_cap=SHORTEST_RESULT)
        return fit(candidates, room - len(self._summary(cuts)), cuts)

    def _left_out(self, cuts: HistoryCuts) -> str:
        if cuts.since <= max(self._run.history_from, 1):
            return ""
        summary, side_effects = self._summary(cuts), exchanges.side_effects_before(self._run, cuts.since)
        is_covered = summary and cuts.since == cuts.unsummarized
        return paragraphs(summary, "" if is_covered else LEFT_OUT, outcomes_of(side_effects))

    def _day_marks(self, moments: list[datetime]) -> list[str]:
        """One for each message, and empty unless its day is not the one before's. The first follows today."""
        turn = self._run.turn
        if not turn.time_zone:
            return [""] * len(moments)
        days = [moment.astimezone(ZoneInfo(turn.time_zone)).date() for moment in (turn.started_at, *moments)]
        return ["" if day == before else sent_on(day) for before, day in pairwise(days)]
