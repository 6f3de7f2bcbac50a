"""What a person can say about their own memory: list it, export it, ask why, or settle a conflict."""

import re
from dataclasses import dataclass

from mishu.chat.evidence import shared_by
from mishu.chat.situation import TurnContext
from mishu.core import Principal, Recollection, Reply, Route
from mishu.memory import Fact, Memory, MemoryQuery
from mishu.text import normalise
from mishu.wording import Voice

_LIST = re.compile(
    r"\W*(你都?还?(记得|记住了?|知道)(关于)?我的?(些?什么|哪些\w{0,3})|列出我的记忆|我的记忆"
    r"|what do you (remember|know) about me|(list|show)( me)? my memor(y|ies))\W*"
)
_EXPORT = re.compile(r"\W*(请|帮我|please )?(导出我的记忆|export my memor(y|ies))\W*")
_WHY = re.compile(
    r"\W*(?:你(?:为什么|凭什么|怎么会?)(?:认为|觉得|知道|说)|(?:why|how) do you (?:think|believe|know"
    r"|say)(?: that)? )(.+)"
)
_SHOWN = 30


@dataclass(frozen=True)
class Reflection:
    memory: Memory

    async def reply(self, principal: Principal, text: str, voice: Voice) -> Reply | None:
        """To the set phrases that work with no model."""
        plain = normalise(text[:300])
        if why := _WHY.fullmatch(plain):
            return await self._explain(principal, why[1], voice)
        if not _LIST.fullmatch(plain) and not _EXPORT.fullmatch(plain):
            return None
        facts = [fact for fact in await self.memory.facts.all(principal) if fact.status in ("active", "conflicted")]
        shown = facts if _EXPORT.fullmatch(plain) else facts[-_SHOWN:]
        lines = "\n".join(f"- {fact.text} ({voice.date(fact.at)})" for fact in shown)
        answer = voice.say("memory_list", facts=lines) if shown else voice.say("memory_empty")
        return Reply(
            business_type="text", answer=answer, memories=list(map(recollection_of, shown)), rests_on=shared_by(shown)
        )

    async def _explain(self, principal: Principal, claim: str, voice: Voice) -> Reply | None:
        hits = (await self.memory.search(principal, MemoryQuery(query=claim, k=1))).results
        if not hits or hits[0].confidence < 0.4:
            return None
        hit = hits[0]
        fact = await self.memory.facts.get(principal, hit.id) if hit.kind == "fact" else None
        said = [(one.said_at, one.quote) for one in fact.sources[-3:]] if fact else [(hit.at, hit.text)]
        lines = [voice.say("recalled", date=voice.date(at), quote=quote) for at, quote in said]
        answer = "\n".join(lines) or voice.say("recalled_fact", date=voice.date(hit.at), quote=hit.text)
        return Reply(
            business_type="text",
            answer=answer,
            memories=[Recollection(id=hit.id, text=hit.text, at=hit.at)],
            rests_on=shared_by([hit]),
        )

    async def with_conflict(self, turn: TurnContext, reply: Reply) -> Reply:
        """Asks which of two facts holds, unless the reply already waits for an answer."""
        if reply.pause or reply.choices or not (pair := await self.memory.facts.raise_conflict(turn.run.principal)):
            return reply
        question = turn.voice.say("conflict", first=pair[0].text, second=pair[1].text)
        shown: dict[str, object] = {
            "answer": f"{reply.answer}\n\n{question}",
            "memories": [*reply.memories, *map(recollection_of, pair)],
            "conflict": [fact.id for fact in pair],
            "rests_on": [*(reply.rests_on or ()), *shared_by(pair)],
        }
        return reply.model_copy(update=shown)

    async def settle(self, turn: TurnContext, fact_id: str) -> Reply:
        fact = await self.memory.facts.confirm(turn.run.principal, fact_id)
        return Reply(
            business_type="text",
            answer=turn.voice.say("settled", fact=fact.text),
            memories=[recollection_of(fact)],
            rests_on=shared_by([fact]),
            routes=[Route(handler="chat", by="pending")],
        )


def recollection_of(fact: Fact) -> Recollection:
    return Recollection(id=fact.id, text=fact.text, at=fact.at)
