"""Prompts for a turn, and plain conversation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from mishu.chat.evidence import Evidence, recollection, snippet
from mishu.chat.speaking import Speaker
from mishu.chat.voice import Voice
from mishu.context import Phase, Prompt, assemble
from mishu.core import Reply
from mishu.guards import NO_ANSWER
from mishu.knowledge import KnowledgeHit
from mishu.memory import MemoryHit
from mishu.models import ChatModel

Hit = MemoryHit | KnowledgeHit

# Only before a full stop, and not straight after a name, so that code and lists keep their brackets.
_MARKERS = re.compile(r"(?<![A-Za-z_\])]) ?(?:\[\d{1,2}\])+(?=[。！？!?]|\.(?!\w))| (?:\[\d{1,2}\])+(?=[.!?](?!\w))")
_UNSETTLED = re.compile(r" ?(?:\[\d{0,2}\]?)*\.?$")


@dataclass(frozen=True)
class Answerer:
    model: ChatModel
    voice: Voice
    speaker: Speaker
    request: str
    evidence: Evidence
    time: datetime

    async def converse(self) -> Reply:
        memories = self.evidence.memories
        prompt = self.prompt("chat_rules", memories, "chat")
        unmarked = _Unmarked(self.speaker, self.request)
        completion = await self.model.complete(prompt.messages, unmarked)
        return Reply(
            business_type="text",
            answer=unmarked.clean(completion.message.content),
            memories=[recollection(memories[at]) for at in prompt.numbered if at < len(memories)],
            notices=[self.voice.notice("cut_short")] if completion.cut_short else [],
        )

    def prompt(self, rules: str, hits: Sequence[Hit], phase: Phase) -> Prompt:
        prompt = assemble(
            self.voice.rules(rules, self.time, no_answer=NO_ANSWER),
            self.evidence.history,
            [*(snippet(hit, self.voice) for hit in hits), *self.evidence.background],
            self.request,
            self.model.settings.prompt_tokens,
            phase,
            self.model.tokens,
        )
        self.model.note(prompt.record.model_dump(mode="json"))
        return prompt


class _Unmarked:
    """Plain chat has no sources, so it shows no citation marker, unless the request itself has it."""

    def __init__(self, speaker: Speaker, request: str) -> None:
        self._speaker = speaker
        self._request = request
        self._last = self._held = ""

    def clean(self, text: str) -> str:
        return _MARKERS.sub(lambda found: found[0] if found[0].strip() in self._request else "", text)

    async def text(self, delta: str) -> None:
        text = self._held + delta
        unsettled = _UNSETTLED.search(text) if "[" in text or text.endswith(" ") else None
        ready, self._held = (text[: unsettled.start()], unsettled[0]) if unsettled else (text, "")
        await self._speaker.text(self.clean(self._last + ready)[len(self._last) :])
        self._last = (self._last + ready)[-1:].strip()

    async def restart(self) -> None:
        self._last = self._held = ""
        await self._speaker.restart()
