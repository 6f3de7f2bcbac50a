"""What a person can say about their own memory: list it, export it, ask why, settle a conflict, or erase."""

import re
from dataclasses import dataclass

from mishu.chat.voice import Voice
from mishu.core import Principal, Recollection, Reply
from mishu.memory import Erasure, Fact, Memory, MemoryQuery
from mishu.text import asks, normalise, query_terms, sentences, terms

_LIST = re.compile(
    r"\W*(你都?还?(记得|记住了?|知道)(关于)?我的?(些?什么|哪些\w{0,3})|列出我的记忆|我的记忆"
    r"|what do you (remember|know) about me|(list|show)( me)? my memor(y|ies))\W*"
)
_EXPORT = re.compile(r"\W*(请|帮我|please )?(导出我的记忆|export my memor(y|ies))\W*")
_WHY = re.compile(
    r"\W*(?:你(?:为什么|凭什么|怎么会?)(?:认为|觉得|知道|说)|(?:why|how) do you (?:think|believe|know"
    r"|say)(?: that)? )(.+)"
)
_POLITE = re.compile(
    r"^\W*(请你?|帮我|麻烦你?|你?能不能|please |(can|could|would) you )+"
    r"|\W*(谢谢|好吗|可以吗|吧|please|thanks|thank you)?\W*$"
)
_FORGET = re.compile(
    r"(?:忘掉|忘[记了](?=我|关于))(?:关于)?(?P<a>.+?)(?:的[事记][情忆]?|这件事)?"
    r"|把(?:关于)?(?P<b>.+?)(?:的[事记][情忆]?)?(?:忘掉|忘了|从记忆[里中]删[掉除])"
    r"|(?:删[掉除]|抹[掉除])关于(?P<c>.+?)的记忆"
    r"|(?:forget|erase (?:your|the) memory of) (?:(?:about |that )?(?=my |i |everything|all )|what i (?:said"
    r"|told you) about )(?P<d>.+)"
    r"|(?:delete|erase|remove) (?P<e>.+) from (?:your )?memory"
)
_EVERYTHING = re.compile(r"(我的?)?(所有|全部|一切)的?(记忆|事情?|信息)?|(everything|all)( you know)?( about me)?")
_CONFIRMED = re.compile(r"\W*(确认清空我的记忆|yes,? erase all my memories)\W*")
_CHOICE = re.compile(
    r"\W*(?:(?P<first>1|第一[个条]?|前者|(the )?first( one)?)|(2|第二[个条]?|后者|(the )?second( one)?))\W*"
)
_SHOWN = 30
_MOST_ERASED = 20


@dataclass(frozen=True)
class Reflection:
    memory: Memory

    async def forget(self, principal: Principal, text: str) -> int | None:
        """How many memories were erased, negated if too many matched. None if the text orders no erasure.

        It goes before the turn is stored, because the order may itself repeat the secret.
        """
        plain = normalise(text) if len(text) < 300 else ""
        if _CONFIRMED.fullmatch(plain):
            erased = await self.memory.erase(principal, Erasure(all=True))
            return len(erased.messages) + len(erased.facts)
        if not (subject := _subject(plain)) or _EVERYTHING.fullmatch(subject):
            return None
        # Erasing cannot be undone, so it takes only what holds every word that was named.
        wanted = {term for term in query_terms(subject) if len(term) == 1 or term.isascii()} - set("的了是过说")
        if not wanted:
            return None
        said = [one for one in await self.memory.sessions.everything(principal) if not one.reply]
        ids = [one.id for one in said if wanted <= set(terms(one.content))]
        facts = await self.memory.facts.all(principal.model_copy(update={"roles": ()}))
        ids += [fact.id for fact in facts if wanted <= set(terms(fact.text))]
        if len(ids) > _MOST_ERASED:
            return -len(ids)
        about = [
            one
            for message in said
            for one in sentences(message.content)
            if message.id in ids and wanted & set(terms(one))
        ]
        spared = [
            fact.id
            for fact in facts
            if fact.id not in ids and not any(s.quote in one for s in fact.sources for one in about)
        ]
        erasures = [await self.memory.erase(principal, Erasure(id=id), spared) for id in ids]
        return sum(bool(erased.messages or erased.facts) for erased in erasures)

    def is_about_memory(self, text: str, may_choose: bool = True) -> bool:
        plain = normalise(text[:300])
        if _CHOICE.fullmatch(plain):
            return may_choose
        subject = _subject(plain)
        return any(p.fullmatch(plain) for p in (_LIST, _EXPORT, _WHY)) or bool(
            subject and _EVERYTHING.fullmatch(subject)
        )

    async def reply(self, principal: Principal, session_id: str, text: str, voice: Voice) -> Reply | None:
        plain = normalise(text)
        if choice := _CHOICE.fullmatch(plain):
            return await self._settle(principal, session_id, 0 if choice["first"] else 1, voice)
        if why := _WHY.fullmatch(plain):
            return await self._explain(principal, why[1], voice)
        if _subject(plain):
            return Reply(business_type="text", answer=voice.say("erase_all"))
        facts = [fact for fact in await self.memory.facts.all(principal) if fact.status in ("active", "conflicted")]
        shown = facts if _EXPORT.fullmatch(plain) else facts[-_SHOWN:]
        lines = "\n".join(f"- {fact.text} ({voice.date(fact.at)})" for fact in shown)
        answer = voice.say("memory_list", facts=lines) if shown else voice.say("memory_empty")
        return Reply(business_type="text", answer=answer, memories=list(map(recollection_of, shown)))

    async def _explain(self, principal: Principal, claim: str, voice: Voice) -> Reply | None:
        hits = (await self.memory.search(principal, MemoryQuery(query=claim, k=1))).results
        if not hits or hits[0].confidence < 0.4:
            return None
        hit = hits[0]
        fact = await self.memory.facts.get(principal, hit.id) if hit.kind == "fact" else None
        said = [(one.said_at, one.quote) for one in fact.sources[-3:]] if fact else [(hit.at, hit.text)]
        lines = [voice.say("recalled", date=voice.date(at), quote=quote) for at, quote in said]
        answer = "\n".join(lines) or voice.say("recalled_fact", date=voice.date(hit.at), quote=hit.text)
        return Reply(business_type="text", answer=answer, memories=[Recollection(id=hit.id, text=hit.text, at=hit.at)])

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
            business_type="text", answer=voice.say("settled", fact=fact.text), memories=[recollection_of(fact)]
        )


def recollection_of(fact: Fact) -> Recollection:
    return Recollection(id=fact.id, text=fact.text, at=fact.at)


def _subject(plain: str) -> str | None:
    """What an order to forget names. 忘记我的密码了 reports a mishap, and 忘记我的密码怎么办 asks about one."""
    found = _FORGET.fullmatch(order := _POLITE.sub("", plain))
    if not found or asks(order) or (found["a"] or "").endswith("了"):
        return None
    return next(filter(None, found.groups())).strip()


def orders_erasure(text: str) -> bool:
    plain = normalise(text[:300])
    return bool(_subject(plain) or _CONFIRMED.fullmatch(plain))
