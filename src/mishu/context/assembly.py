"""Choosing what goes into a prompt."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from mishu.context.cutting import ends_of
from mishu.context.policies import POLICIES, STABLE, Phase, Section
from mishu.core import Message, TooLarge, Value
from mishu.models import Tokens

_WORTH_CUTTING = 80
_JOINT = 4
_OWN_TAG = re.compile(r"<(?=\s*/?\s*(source|profile|summary)\b)", re.IGNORECASE)
_IN_ATTRIBUTE = str.maketrans('<>"\n', "‹›' ")


class Snippet(Value):
    kind: Section
    label: str = ""
    text: str
    id: str = ""
    n: int | None = Field(default=None, description="Its number as a source, if the caller does the numbering.")


class Entry(Value):
    section: str
    id: str
    tokens: int
    reason: Literal["shortened", "no_room", "not_used_in_this_phase", "reply_without_request"] | None = None


class Record(Value):
    """What a prompt kept and dropped, and why."""

    budget: int
    tokens: int
    kept: list[Entry]
    dropped: list[Entry]


class Prompt(Value):
    messages: list[Message]
    numbered: list[int] = Field(
        description="Which snippets it shows as sources. It numbers them from 1, in this order."
    )
    record: Record


def assemble(
    rules: str,
    history: Sequence[Message],
    snippets: Sequence[Snippet],
    request: str,
    budget: int,
    phase: Phase = "chat",
    tokens: Tokens | None = None,
) -> Prompt:
    """The rules and the request fit whole or nothing does.

    Snippets come best first, and history is kept from its end.
    """
    choice = _Choice(history, snippets, tokens or Tokens())
    fixed = sum(map(choice.tokens.of, choice.messages(rules, request)))
    if fixed > budget:
        raise TooLarge(
            f"This message needs about {fixed} tokens with its instructions, and there is room for {budget}. "
            "Shorten it, or raise `llm.context_window` if the model takes more."
        )
    room = budget - fixed
    while True:
        choice.fill(room, POLICIES[phase])
        messages = choice.messages(rules, request)
        # A tokenizer may count joined text higher than its parts, so the whole has the last word.
        if (used := sum(map(choice.tokens.of, messages))) <= budget:
            break
        room -= used - budget
    kept, dropped = choice.entries(POLICIES[phase])
    kept = [
        Entry(section=name, id=name, tokens=choice.tokens.of_text(text))
        for name, text in (("rules", rules), ("request", request))
    ] + kept
    return Prompt(
        messages=messages,
        numbered=choice.numbered,
        record=Record(budget=budget, tokens=used, kept=kept, dropped=dropped),
    )


class _Choice:
    """Items are the snippets, then the history from newest to oldest."""

    def __init__(self, history: Sequence[Message], snippets: Sequence[Snippet], tokens: Tokens) -> None:
        self.tokens = tokens
        turns = [
            Snippet(kind="history", label=turn.role, text=turn.content, id=str(at)) for at, turn in enumerate(history)
        ]
        self._items = [*snippets, *reversed(turns)]
        self._costs = [self._cost(item) for item in self._items]
        self._kept: dict[int, Snippet] = {}
        self._orphans: set[int] = set()

    @property
    def numbered(self) -> list[int]:
        return sorted(at for at, item in self._kept.items() if item.kind not in (*STABLE, "history"))

    def fill(self, room: int, policy: dict[Section, float]) -> None:
        self._kept, self._orphans, left = {}, set(), room
        for capped in (True, False):
            for section, share in policy.items():
                left -= self._take(section, min(left, int(room * share)) if capped else left, may_cut=not capped)
        for at in sorted((at for at, item in self._kept.items() if item.kind == "history"), reverse=True):
            if self._kept[at].label == "user":
                break
            self._orphans.add(at)
            del self._kept[at]

    def messages(self, rules: str, request: str) -> list[Message]:
        kept = [self._kept[at] for at in sorted(self._kept)]
        stable = [_standing(kind, [item for item in kept if item.kind == kind]) for kind in STABLE]
        system = "\n\n".join(filter(None, [rules, *stable]))
        turns = [
            Message.model_validate({"role": item.label, "content": _OWN_TAG.sub("&lt;", item.text)})
            for item in reversed(kept)
            if item.kind == "history"
        ]
        blocks = [_block(n, self._kept[at]) for n, at in enumerate(self.numbered, 1)]
        last = Message(role="user", content="\n\n".join([*blocks, _OWN_TAG.sub("&lt;", request)]))
        return [Message(role="system", content=system)] * bool(system) + _alternating([*turns, last])

    def entries(self, policy: dict[Section, float]) -> tuple[list[Entry], list[Entry]]:
        kept, dropped = [], []
        for at, item in enumerate(self._items):
            entry = Entry(section=item.kind, id=item.id, tokens=self._costs[at])
            if (shown := self._kept.get(at)) is None:
                reason = "no_room" if item.kind in policy else "not_used_in_this_phase"
                dropped.append(
                    entry.model_copy(update={"reason": "reply_without_request" if at in self._orphans else reason})
                )
            else:
                cut = {"reason": "shortened", "tokens": self._cost(shown)} if shown is not item else {}
                kept.append(entry.model_copy(update=cut))
        return kept, dropped

    def _take(self, section: Section, room: int, may_cut: bool) -> int:
        """Gives the tokens used.

        A section's first item is cut if it cannot fit, and so is a turn that fills the room.
        """
        left, own = room, [at for at, item in enumerate(self._items) if item.kind == section]
        for at in (at for at in own if at not in self._kept):
            item, cost = self._items[at], self._costs[at]
            if cost <= left:
                self._kept[at], left = item, left - cost
                continue
            if may_cut and left >= _WORTH_CUTTING and (at == own[0] or (section == "history" and cost > room)):
                frame = cost - self.tokens.of_text(item.text)
                self._kept[at] = item.model_copy(update={"text": ends_of(item.text, left - frame, self.tokens)})
                left -= self._cost(self._kept[at])
            if section == "history":
                break
        return room - left

    def _cost(self, item: Snippet) -> int:
        if item.kind == "history":
            return self.tokens.of(Message(role="user", content=item.text))
        return self.tokens.of_text(_standing(item.kind, [item]) if item.kind in STABLE else _block(10, item)) + _JOINT


def _block(number: int, snippet: Snippet) -> str:
    return source_block(snippet.n or number, snippet.kind, snippet.label, snippet.text)


def source_block(number: int, kind: str, label: str, text: str) -> str:
    """A source's own text cannot close its tag and pass for the request."""
    label, text = label.translate(_IN_ATTRIBUTE), _OWN_TAG.sub("&lt;", text)
    return f'<source kind="{kind}" from="{label}">\n[{number}] {text}\n</source>'


def _standing(kind: str, snippets: Sequence[Snippet]) -> str:
    lines = "\n".join(_OWN_TAG.sub("&lt;", snippet.text) for snippet in snippets)
    return lines and f"<{kind}>\n{lines}\n</{kind}>"


def _alternating(messages: Sequence[Message]) -> list[Message]:
    """Some chat templates refuse two turns in a row from one side, as a failed or erased turn leaves."""
    merged: list[Message] = []
    for message in messages:
        if merged and merged[-1].role == message.role:
            message = Message(role=message.role, content=f"{merged.pop().content}\n\n{message.content}")
        merged.append(message)
    return merged
