"""A run's log as a timeline, with what each prompt spent its room on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import Field

from mishu.context import Record
from mishu.core import Value
from mishu.runtime import Event, RunView
from mishu.text import estimate_tokens

_STREAMED = ("delta", "status")


class PromptBudget(Value):
    """Only counts, so that someone who may not read the prompt can see it."""

    tokens: int
    budget: int | None = Field(description="Null for a prompt of fixed form, whose `tokens` are an estimate.")
    kept: dict[str, int] = Field(description="Tokens by section.")
    dropped: dict[str, int] = Field(description="Tokens that were left out, by section.")


class TimelineEvent(Event):
    prompt: PromptBudget | None


class Timeline(Value):
    run: RunView
    events: list[TimelineEvent]


def build_timeline(run: RunView, events: Sequence[tuple[Event, Event]]) -> Timeline:
    """Takes each event as it is stored, and as the viewer may see it."""
    shown = [
        TimelineEvent(
            **dict(visible),
            prompt=_budget(event.content) if event.kind == "prompt" and isinstance(event.content, dict) else None,
        )
        for event, visible in events
        if event.kind not in _STREAMED
    ]
    return Timeline(run=run, events=shown)


def _budget(prompt: dict[str, Any]) -> PromptBudget:
    if not prompt.get("record"):
        kept = _sums(
            ("rules" if message["role"] == "system" else "request", estimate_tokens(message["content"]))
            for message in prompt.get("messages", ())
        )
        return PromptBudget(tokens=sum(kept.values()), budget=None, kept=kept, dropped={})
    record = Record.model_validate(prompt["record"])
    kept, dropped = (_sums((one.section, one.tokens) for one in part) for part in (record.kept, record.dropped))
    return PromptBudget(tokens=record.tokens, budget=record.budget, kept=kept, dropped=dropped)


def _sums(counts: Iterable[tuple[str, int]]) -> dict[str, int]:
    sums = Counter[str]()
    for section, tokens in counts:
        sums[section] += tokens
    return dict(sums)
