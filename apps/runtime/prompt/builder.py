"""What the model is shown. It is rebuilt from Postgres for each attempt, so that any worker can make the next one."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from apps.conversations.models import Run
from apps.inference.types import AssistantMessage, Prompt, PromptMessage, ToolSpec, UserMessage
from apps.runtime.models import HANDOFF
from apps.runtime.prompt import exchanges
from apps.runtime.prompt.exchanges import PastExchange
from apps.runtime.prompt.files import Files, media_of, media_size, showing, told_files, words_for
from apps.runtime.prompt.history import SHORTEST_RESULT, HistoryCuts, fit, largest
from apps.runtime.prompt.wording import LEFT_OUT, REMOVED, outcomes_of, paragraphs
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
    answering: bool = False
    without_tools: bool = False
    without_handoff: bool = False
    must_call_tool: bool = False


class PromptBuilder:
    """`run` comes with its turn, question and conversation."""

    def __init__(self, run: Run, work: Work, *, accepts: Collection[str], budget: int) -> None:
        self._run = run
        self._work = work
        self._budget = budget
        self._read_files = partial(told_files, accepts=accepts, budget=budget)
        self._files = self._read_files(run.question.files)
        self.question = exchanges.question_text(
            run, run.question.actor_name, run.question.text, run.question.thread
        )
        self._loaded: dict[int, list[PastExchange]] = {}

    def build(self, plan: PromptPlan) -> Prompt:
        turn, cuts = self._run.turn, plan.cuts
        history, files = self._with_media_shown(cuts)
        told = [cuts.tell(exchange) for exchange in history]
        asked = paragraphs(
            words_for(files, plan.work_cap),
            self.question,
            self._work.as_text(through=plan.retold, cap=plan.work_cap),
        )
        questions = [*(question for question, _ in told), asked]
        for place, note in self._removals([exchange.number for exchange in history]).items():
            questions[place] = paragraphs(note, questions[place])
        questions[0] = paragraphs(self._left_out(cuts), questions[0])
        earlier: list[tuple[PromptMessage, ...]] = [
            (UserMessage(text=question, media=media_of(exchange.files)), AssistantMessage(text=reply))
            for exchange, question, (_, reply) in zip(history, questions, told, strict=False)
        ]
        return Prompt(
            instructions=turn.instructions,
            messages=(
                *chain.from_iterable(earlier),
                UserMessage(text=questions[-1], media=media_of(files)),
                *self._work.as_messages(after=plan.retold, cap=plan.work_cap),
            ),
            tools=tuple(
                ToolSpec(name=tool["name"], description=tool["description"], parameters=tool["parameters"])
                for tool in ([] if plan.without_tools else turn.tools)
                if not (plan.without_handoff and tool["name"] == HANDOFF)
            ),
            answering=plan.answering,
            must_call_tool=plan.must_call_tool,
            reply_schema=turn.reply_schema,
        )

    def within(self, standing: HistoryCuts) -> HistoryCuts:
        """The cuts of earlier turns while they still serve, and otherwise new ones."""
        fresh = replace(standing.lasting(), budget=self._budget)
        room = max(self._budget - len(words_for(self._files, None)), 0)
        if standing.budget == self._budget and self._fits(standing, room):
            return standing
        if self._fits(fresh, room):
            return fresh
        return self._fitted(int(room * REFILL_FROM), fresh)

    def shorter(self, plan: PromptPlan, *, attempt: int, fits_fraction: float | None) -> PromptPlan | None:
        """After an overflow. The last attempt keeps next to nothing. None if there is nothing left to cut."""
        history, work = self.history_size(plan.cuts), self._work_size(plan.work_cap)
        turn = self._run.turn
        fixed = (
            len(self.question)
            + len(turn.instructions)
            + len(json.dumps(turn.tools))
            + self._media_size(plan.cuts)
        )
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
            cuts = self._fitted(history_room, cuts)
        is_shorter = self.history_size(cuts) + self._work_size(cap) < history + work
        if self._media_size(cuts) and not (is_shorter and attempt in KEPT_AFTER_OVERFLOW):
            cuts, is_shorter = replace(cuts, media_from=self._run.number + 1), True
        return replace(plan, cuts=cuts, work_cap=cap) if is_shorter else None

    def without_earlier_media(self, plan: PromptPlan) -> PromptPlan | None:
        """None if it had none."""
        if not any(map(plan.cuts.media_size, self._history(plan.cuts))):
            return None
        return replace(plan, cuts=replace(plan.cuts, media_from=self._run.number))

    def without_media(self, plan: PromptPlan) -> PromptPlan:
        return replace(plan, cuts=replace(plan.cuts, media_from=self._run.number + 1))

    def without_history(self, plan: PromptPlan) -> PromptPlan | None:
        """After the provider refused it. None if it had no history."""
        if not self._history(plan.cuts):
            return None
        return replace(plan, cuts=replace(plan.cuts.lasting(), budget=self._budget, floor=self._run.number))

    def history_size(self, cuts: HistoryCuts) -> int:
        return cuts.size_of(self._history(cuts))

    def question_size(self) -> int:
        return len(self.question) + len(words_for(self._files, None)) + media_size(self._files)

    def _work_size(self, cap: int | None) -> int:
        return self._work.size(cap) + len(words_for(self._files, cap))

    def _media_size(self, cuts: HistoryCuts) -> int:
        return media_size(self._files) if self._run.number >= cuts.media_from else 0

    def _with_media_shown(self, cuts: HistoryCuts) -> tuple[list[PastExchange], Files]:
        """The history, oldest first, and the question's files."""
        history = self._history(cuts)
        if self._run.number < cuts.media_from:
            return history[::-1], self._files
        with_media = [exchange for exchange in history if cuts.media_size(exchange)]
        files, *earlier = showing([self._files, *(exchange.files for exchange in with_media)])
        marked = {
            each.number: replace(each, files=own) for each, own in zip(with_media, earlier, strict=True)
        }
        return [marked.get(exchange.number, exchange) for exchange in reversed(history)], files

    def _newest_first(self, since: int) -> Iterator[PastExchange]:
        return exchanges.newest_first(self._run, since=since, read_files=self._read_files)

    def _history(self, cuts: HistoryCuts) -> list[PastExchange]:
        if cuts.since not in self._loaded:
            self._loaded[cuts.since] = list(self._newest_first(cuts.since))
        return self._loaded[cuts.since]

    def _fits(self, cuts: HistoryCuts, budget: int) -> bool:
        """Reads no further than the budget reaches."""
        history = []
        for exchange in self._newest_first(cuts.since):
            history.append(exchange)
            if (budget := budget - cuts.size_of([exchange])) < 0:
                return False
        self._loaded[cuts.since] = history
        # Once the exchange that they were made for has been edited away, older ones may fit again.
        return not cuts.last or any(exchange.number == cuts.last for exchange in history)

    def _fitted(self, room: int, cuts: HistoryCuts) -> HistoryCuts:
        return fit(self._newest_first(cuts.floor), room, cuts)

    def _left_out(self, cuts: HistoryCuts) -> str:
        if cuts.since <= max(self._run.history_from, 1):
            return ""
        return paragraphs(LEFT_OUT, outcomes_of(exchanges.side_effects_before(self._run, cuts.since)))

    def _removals(self, numbers: list[int]) -> dict[int, str]:
        """By the place of the question that each goes before, among those of the runs with these numbers."""
        calls = defaultdict(list)
        for call in exchanges.removed_calls(self._run):
            calls[bisect_right(numbers, call.after_run_number)].append((call.tool, call.status))
        return {place: paragraphs(REMOVED, outcomes_of(outcomes)) for place, outcomes in calls.items()}
