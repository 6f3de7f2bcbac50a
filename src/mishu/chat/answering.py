"""Prompts for a turn, and plain conversation."""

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
        completion = await self.model.complete(prompt.messages, self.speaker)
        return Reply(
            business_type="text",
            answer=completion.message.content,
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
