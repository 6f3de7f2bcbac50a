"""Erasing from a conversation. Words are a guess at what is meant, so it shows what would go and waits for a yes."""

import asyncio
import re
from datetime import timedelta
from functools import partial
from typing import Any

from pydantic import JsonValue

from mishu.capabilities.memory import Erasure, Memory, Preview, Selection
from mishu.chat.phrases import fact_key_in
from mishu.core import Principal, Reply, Value, now
from mishu.i18n import Localizer
from mishu.runtime import Flow, Run, Runtime, digest
from mishu.text import Language, asks, normalise, query_terms, sentences, terms
from mishu.tools import ask_approval

FLOW = "erasure"
MOST_ERASED = 20

_PATIENCE = timedelta(hours=1)
_SHOWN_CHARACTERS = 200
_POLITE = re.compile(
    r"^\W*(请你?|帮我|麻烦你?|你?能不能|please |(can|could|would) you )+"
    r"|\W*(谢谢|好吗|可以吗|吧|please|thanks|thank you)?\W*$"
)
_DELETE = "(?:删[掉除了]|抹[掉除]|清[空除掉])"
_FORGET = re.compile(
    r"(?:忘掉|(?P<mishap>忘[记了])(?=我)|忘[记了](?=关于))(?P<a>.+)"
    rf"|把(?P<b>.+?)(?:全部|全|都|给)*(?:忘掉|忘了|从记忆[里中]{_DELETE})"
    r"|(?:forget|(?:delete|erase) (?:your|the) memor(?:y|ies) (?:of|about)) (?!it$|password)(?P<c>.+)"
    r"|(?:delete|erase|remove) (?P<d>.+) from (?:your |my )?memor(?:y|ies)"
)
# These verbs also serve for files and requests, so they must name the person or the memory.
_DELETE_MINE = re.compile(
    rf"{_DELETE}(?P<a>.+)|把(?P<b>.+?)(?:全部|全|都|给)*{_DELETE}|(?:delete|erase|remove|clear|wipe) (?P<c>.+)"
)
_MINE = re.compile(r"我|记忆|[那这]条|^(?:所有|全部|一切)$|\b(?:my|me|i|memor(?:y|ies))\b|^everything$")
_NO_MEMORY = re.compile(
    r"(?:申请|单|假|报销|会议|日程|文件|附件|邮件)$"
    r"|\b(?:request|claim|form|application|booking|meeting|calendar|file|attachment)s?\b| from "
)
_AROUND = re.compile(
    r"^(?:你(?:所?知道|记得|记住)的)?(?:关于|有关|对(?=我))?"
    r"|的?(?:[那这][一]?[条件个](?:记忆|记录|事)?|的[事记][情忆录]?|的信息)$"
    r"|^(?:(?:what|everything|all|anything) (?:that )?(?:i (?:said|told you)|you (?:know|remember|have)) (?:about|on) "
    r"|(?:the |my |your )?(?:memory|memories|fact|note) (?:about|of|that) |about |that )"
)
_EVERYTHING = re.compile(
    r"(?:我|你|的|关于|所有|全部|一切|记忆|事情?|(?:个人)?信息|数据)+"
    r"|me|(?:everything|all)(?: (?:that )?(?:you (?:know|remember)|i(?: have|['’]ve)? (?:said|told you)))?"
    r"(?: about me)?"
    r"|(?:all )?(?:of )?(?:my |your )?(?:memory|memories|(?:personal )?(?:data|information))(?: (?:about|of) me)?"
)
_ERASE_ALL = re.compile(r"\W*(确认清空我的记忆|yes,? erase all my memories)\W*")


class _Request(Value):
    """It holds ids and no words, so that the erasure has nothing to find in the run that carries it out."""

    what: Selection
    count: int
    session_id: str
    language: Language


class ErasureFlow:
    def __init__(self, memory: Memory, runtime: Runtime, localizer: Localizer) -> None:
        self._memory = memory
        self._runtime = runtime
        self._translations = localizer.translations
        runtime.register(Flow(FLOW, "1", self._erase))

    async def select(self, principal: Principal, text: str) -> Selection | None:
        """What holds every word that an order to forget names, and the facts whose key it names.

        None if the text is no such order.
        """
        plain = normalise(text) if len(text) < 300 else ""
        subject, may_be_a_mishap = _subject(plain)
        if _ERASE_ALL.fullmatch(plain) or _EVERYTHING.fullmatch(subject):
            return Selection(all=True)
        if not subject:
            return None
        wanted = {term for term in query_terms(subject) if len(term) == 1 or term.isascii()} - set("的了是过说")
        key = fact_key_in(subject)
        said = [one for one in await self._memory.sessions.everything(principal) if not one.reply]
        facts = await self._memory.facts.all(principal.model_copy(update={"roles": ()}))

        def is_named(text: str) -> bool:
            return bool(wanted) and wanted <= set(terms(text))

        def choose() -> Selection:
            placeholders = {self._translations.say("forget_order", language) for language in ("en", "zh")}
            named = [fact for fact in facts if (key and fact.key == key) or is_named(fact.text)]
            quoted = [source for fact in named if key and fact.key == key for source in fact.sources]
            told = [one for one in said if is_named(one.content) or any(one.id == source.id for source in quoted)]
            told = [one for one in told if one.content not in placeholders and not orders_erasure(one.content)]
            ids = [one.id for one in told] + [fact.id for fact in named]
            worded = [one for one in told[:MOST_ERASED] if all(one.id != source.id for source in quoted)]
            about = [source.quote for source in quoted] + [
                one for message in worded for one in sentences(message.content) if wanted & set(terms(one))
            ]
            seqs = {message.seq for message in told}
            beside = [
                fact for fact in facts if any(source.seq in seqs for source in fact.sources) and fact.id not in ids
            ]
            spared = [f.id for f in beside if not any(source.quote in one for source in f.sources for one in about)]
            return Selection(ids=ids, spared=spared)

        chosen = await asyncio.to_thread(choose)
        return None if may_be_a_mishap and not chosen.ids else chosen

    async def narrowed(self, principal: Principal, what: Erasure, order_id: str) -> Selection | None:
        """By ids, so that the run that waits holds no words. The order goes too, since it may repeat them."""
        if what.all or what.session_id:
            return what.selection
        said = [one for one in await self._memory.sessions.everything(principal) if not one.reply]
        facts = await self._memory.facts.all(principal.model_copy(update={"roles": ()}))
        covers = what.selection.covers
        ids = [one.id for one in said if one.id != order_id and covers(one.id, None, one.content)]
        drawn = [one for one in facts if any(source.id != order_id for source in one.sources) or not one.sources]
        ids += [one.id for one in drawn if covers(one.id, None, one.text)]
        return Selection(ids=[*ids, order_id]) if ids else None

    async def propose(self, turn: Run, what: Selection, localizer: Localizer) -> Reply:
        """Starts the run that waits for the yes."""
        if len(what.ids) > MOST_ERASED:
            return Reply(business_type="text", answer=localizer.say("forgot_too_many", count=len(what.ids)))
        session_id, id = str(turn.session_id), f"run_{digest([turn.id, FLOW])[:27]}"
        preview = await self._memory.eraser.preview(turn.principal, what, [turn.id, id])
        if not (count := len(preview.facts) + len(preview.messages) + len(preview.files)):
            return Reply(business_type="text", answer=localizer.say("forgot_nothing"))
        request = _Request(what=what, count=count, session_id=session_id, language=localizer.language)
        await self._runtime.start(
            FLOW, turn.principal, request.model_dump(mode="json"), id=id, deadline=now() + _PATIENCE
        )
        return Reply(
            business_type="text",
            answer=_listed(preview, what.all, localizer),
            memories=[] if what.all else [*preview.facts, *preview.messages],
            pause=next(iter((await self._runtime.wait(id)).pauses), None),
            agent_run_id=id,
        )

    async def _erase(self, run: Run, input: Any) -> JsonValue:
        request = _Request.model_validate(input)
        say = partial(self._translations.say, count=request.count)

        async def question() -> dict[str, JsonValue]:
            message = say("erase_all_question" if request.what.all else "erase_question", request.language)
            return {"message": message, "erase": request.what.model_dump(mode="json", include={"ids", "all"})}

        async def erase() -> str:
            # The turn that said yes waits for this run, and has stored nothing yet.
            kept = [run.id, *await self._runtime.under_way(run.principal, request.session_id)]
            await self._memory.erase(run.principal, request.what, kept)
            return say("forgot", request.language)

        if not (
            await ask_approval(run, "confirm", await run.step("question", question, dict[str, JsonValue]))
        ).approved:
            return {"answer": say("erase_declined", request.language)}
        return {"answer": await run.step("erase", erase, str)}


def _listed(preview: Preview, is_all: bool, localizer: Localizer) -> str:
    if is_all:
        counts = {name: len(getattr(preview, name)) for name in ("facts", "messages", "files")}
        lines = [localizer.say("erase_all"), localizer.say("erase_counts", **counts)]
    else:
        lines = [localizer.say("erase_list")]
        for key, items in (("erase_fact", preview.facts), ("erase_message", preview.messages)):
            lines += [localizer.say(key, date=localizer.date(one.at), text=_opening(one.text)) for one in items]
        lines += [localizer.say("erase_replies", count=preview.replies)] * bool(preview.replies)
    lines += [localizer.say("erase_unfinished", count=preview.unfinished)] * bool(preview.unfinished)
    return "\n".join([*lines, "", localizer.say("erase_ask")])


def _opening(text: str) -> str:
    line = " ".join(text[: 2 * _SHOWN_CHARACTERS].split())
    return line if len(text) <= _SHOWN_CHARACTERS else f"{line[:_SHOWN_CHARACTERS]}…"


def _subject(plain: str) -> tuple[str, bool]:
    """What an order to forget names, and whether its words may instead report that the person forgot it."""
    order = _POLITE.sub("", plain)
    found = _FORGET.fullmatch(order) or _DELETE_MINE.fullmatch(order)
    if not found:
        return "", False
    named = found[str(found.lastgroup)].strip()
    # "Where I live" and 我住在哪里 are inside the order, and ask nothing.
    if (asks(order) and not fact_key_in(named)) or (found.lastgroup == "a" and named.endswith("了")):
        return "", False
    if found.re is _DELETE_MINE and (not _MINE.search(named) or _NO_MEMORY.search(named)):
        return "", False
    is_bare = not re.match(r"\W*(请|帮我|麻烦)", plain)
    return _AROUND.sub("", named) or named, bool(found.groupdict().get("mishap")) and is_bare


def confirms_erasing_all(text: str) -> bool:
    return bool(_ERASE_ALL.fullmatch(normalise(text[:300])))


def orders_erasure(text: str) -> bool:
    return bool(_subject(normalise(text[:300]))[0]) or confirms_erasing_all(text)
