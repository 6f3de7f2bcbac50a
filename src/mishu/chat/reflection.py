"""What a person can say about their own memory: list it, export it, ask why, or settle a conflict."""

import re
from dataclasses import dataclass

from mishu.chat.evidence import shared_by
from mishu.chat.voice import Voice
from mishu.core import Principal, Recollection, Reply
from mishu.memory import Fact, Memory, MemoryQuery
from mishu.text import normalise

_LIST = re.compile(
    r"\W*(你都?还?(记得|记住了?|知道)(关于)?我的?(些?什么|哪些\w{0,3})|列出我的记忆|我的记忆"
    r"|what do you (remember|know) about me|(list|show)( me)? my memor(y|ies))\W*"
)
_EXPORT = re.compile(r"\W*(请|帮我|please )?(导出我的记忆|export my memor(y|ies))\W*")
_WHY = re.compile(
    r"\W*(?:你(?:为什么|凭什么|怎么会?)(?:认为|觉得|知道|说)|(?:why|how) do you (?:think|believe|know"
    r"|say)(?: that)? )(.+)"
)
_CHOICE = re.compile(
    r"\W*(?:(?P<first>1|第一[个条]?|前者|(the )?first( one)?)|(2|第二[个条]?|后者|(the )?second( one)?))\W*"
)
_SHOWN = 30


@dataclass(frozen=True)
class Reflection:
    memory: Memory

    def is_about_memory(self, text: str, may_choose: bool = True) -> bool:
        plain = normalise(text[:300])
        if _CHOICE.fullmatch(plain):
            return may_choose
        return any(pattern.fullmatch(plain) for pattern in (_LIST, _EXPORT, _WHY))

    async def reply(self, principal: Principal, session_id: str, text: str, voice: Voice) -> Reply | None:
        plain = normalise(text)
        if choice := _CHOICE.fullmatch(plain):
            return await self._settle(principal, session_id, 0 if choice["first"] else 1, voice)
        if why := _WHY.fullmatch(plain):
            return await self._explain(principal, why[1], voice)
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

    async def _settle(self, principal: Principal, session_id: str, place: int, voice: Voice) -> Reply | None:
        last = next(
            (
                turn.reply
                for turn in reversed(await self.memory.sessions.history(principal, session_id, 2))
                if turn.reply
            ),
            None,
        )
        if not last or not last.conflict:
            return None
        fact = await self.memory.facts.confirm(principal, last.conflict[place])
        return Reply(
            business_type="text",
            answer=voice.say("settled", fact=fact.text),
            memories=[recollection_of(fact)],
            rests_on=shared_by([fact]),
        )


def recollection_of(fact: Fact) -> Recollection:
    return Recollection(id=fact.id, text=fact.text, at=fact.at)
