"""Drawing plain facts from a message with no model. Such a fact's text is the person's own clause."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from mishu.capabilities.memory import salience
from mishu.capabilities.memory.ledger import SLICE, Ledger
from mishu.capabilities.memory.statements import LEAD
from mishu.capabilities.memory.types import Kind, Proposal, StoredMessage, owner_parameters
from mishu.core import Principal
from mishu.search import Index
from mishu.store import Database, by
from mishu.store.tables import facts, messages, rule_queue
from mishu.text import asks, estimate_tokens, is_mostly_chinese, normalise, parse_times

_LEAD = rf"{LEAD}(?:现在|如今)?"
_I = r"我(?:现在|目前|已经|已|刚刚?|最近|上个?[周月]|去年|今年|昨天|一直|也|家|自己|本人|其实|真的|还是)*"
_EN = (
    r"i(?: am|'m|’m| have|'ve|’ve)?"
    r"(?: (?:now|just|recently|currently|also|really|still|always|usually|actually|absolutely|totally|myself))* "
)
_NOT = r"(?:(?:do not|don['’]?t|no longer|never|not) (?:really )?)"
_DEGREE = r"(?:很|最|更|特别|非常|比较|超级?|挺|一点儿?[也都]|根本|完全|从来?|再也|并|不(?:太|再|怎么)?)*"
_OBJECT = r"(?!(?:it|that|this|these|those|how|what|when|your?|the|them|to see|to hear|hearing|seeing)\b)\w"
_PLACE = r"(?![一二两三四五六七八九十\d这那])(?!.*(?:酒店|宾馆|工位|办公|楼|层|的|计划|取消))\w{2,12}\W*$"
_PROPER = r"(?-i:[A-Z])[a-z&'-]+(?: (?-i:[A-Z])[a-z&'-]+)*(?! ?\d)\b"
_ALLERGEN = (
    r"(?:(?![我你他她它们妈爸哥姐弟妹怕想说问]|儿子|女儿|孩子|老[婆公]|朋友|同事"
    r"|觉得|担心|可能|好像|怀疑|以为|知道|是不是|是否|有没有|有点)[\w、]){1,12}"
)
_SURNAME = (
    "[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋"
    "余于杜叶程魏苏吕丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏方邹孟秦江薛小阿]"
)
_PATTERNS: list[tuple[str | None, Kind, str]] = [
    ("home", "fact", rf"{_I}(?:住在|居住在|定居在?|搬家?[到去]了?){_PLACE}"),
    ("home", "fact", rf"{_EN}(?:live in|living in|(?:moved|relocated) to) {_PROPER}"),
    (
        None,
        "fact",
        rf"{_I}不再?住在?{_PLACE}|{_EN}(?:do not|don['’]t|no longer) (?:live in|work at|work for) {_PROPER}",
    ),
    ("name", "fact", rf"(?:我叫{_SURNAME}\w{{1,2}}|我的名字[是叫]\w{{2,4}})\W*$|my name is {_PROPER}"),
    ("employer", "fact", rf"{_I}(?:就职于|入职了|跳槽[到去])\w{{2}}|{_EN}work(?:ing)? (?:at|for) {_PROPER}"),
    (
        "phone",
        "fact",
        r"(?:我的?(?:手机|电话)号?码?(?:是|[改换][成为]了?)|my (?:phone|mobile)(?: number)? is (?:now )?)[+\d() -]{7}",
    ),
    ("email", "fact", r"我的邮箱(?:地址)?(?:是|[改换][成为])|my e-?mail(?: address)? is (?:now )?\S+@"),
    ("birthday", "fact", r"我的生日是|my birthday is"),
    (
        None,
        "fact",
        rf"{_I}{_DEGREE}对[\w、]{{1,20}}过敏|{_EN}{_NOT}?(?:allergic to|(?:a )?veg[ae]\w+)"
        rf"|(?:{_I}(?!不?过敏){_ALLERGEN}|对?{_ALLERGEN}{_I}{_DEGREE}会?)过敏[症史]?(?:(?<=不过敏)了|(?<=不再过敏)了|[的啊])?\W*$"
        rf"|{_I}{_DEGREE}过敏(?![了性药源原的]){_ALLERGEN}\W*$"
        rf"|{_EN}{_NOT}?(?:have|got) "
        r"(?:(?!(?:to|about|on|for|with) )\w+ ){0,4}allerg(?:y|ies)(?: to\b|(?: any ?more)?\W*$)",
    ),
    (
        None,
        "preference",
        rf"{_I}{_DEGREE}(?:喜欢|喜爱|热爱|爱(?![人好情你])|讨厌|厌恶|受不了|习惯)(?![这那你了])\w"
        rf"|{_I}(?:(?:从来?|再也)?不再?|只)[吃喝](?!了\W*$)\w",
    ),
    (
        None,
        "preference",
        rf"{_EN}(?:{_NOT}(?:eat|drink)|{_NOT}?(?:like|love|enjoy|adore|prefer|hate|dislike|detest|loathe)"
        rf"|(?:can ?not|can['’]?t) (?:stand|bear)) {_OBJECT}",
    ),
    (
        None,
        "fact",
        r"(?:这次|本次|这趟).{0,12}(?:预算|上限)|.{0,30}budget.{0,30}this (?:trip|time|order)|this trip.{0,20}budget",
    ),
]
_RULES = [(key, kind, re.compile(f"{_LEAD}(?:{pattern})", re.IGNORECASE)) for key, kind, pattern in _PATTERNS]
_TO_REMEMBER = re.compile(r"\W*(?:请?记住|请?(?:帮我)?记一下|(?:please )?remember that)\W*")
_PUTS_RIGHT = re.compile(r"\W*(?:更正|纠正|correction|(?:不对|其实|actually)\W*(?:我的|my ))")
_CLAUSE = re.compile(r"(?:[^，；;,]|,(?! (?:i|but|and i|my)\b))+", re.IGNORECASE)
_JOINED = re.compile(r" (?:and|but) (?=(?:now )?i\b|my (?:\w+ ){1,2}is\b)", re.IGNORECASE)
_OWN = re.compile(f"{_LEAD}我(?!的)")
_DID = re.compile(
    r"\W*我?(?:昨天|前天|今天|上个?[周月]|去年)[^他她你]{0,12}了\w|\W*(?:yesterday,? i \w+|i \w+ed .{1,40}yesterday)"
)
_FIRST_PERSON = re.compile(rf"{_LEAD}(?:我|i\b|my\b)", re.IGNORECASE)
_NO_LONGER = re.compile(rf"{_LEAD}(?:i used to .+ but |我?(?:以前|之前|曾经).+现在)")
_LABEL = re.compile(r"^.*?[:：]\s*(?=我|I\b|[Mm]y\b)")
_CONFIDENCE = 0.9
_LONGEST = 200


def proposals(message: StoredMessage, statements: Sequence[str]) -> list[Proposal]:
    """What a person says of themselves that no rule takes is proposed too, in case it denies a fact."""
    found = []
    for place, sentence in enumerate(statements):
        if len(sentence) > _LONGEST:
            continue
        plain, clauses = normalise(sentence), list(_clauses(sentence))
        matched = [one for one in clauses if not salience.is_doubtful(salience.present_part(sentence, one[0]))]
        if not any(rule for _, rule in matched):
            if salience.is_doubtful(plain):
                matched = (
                    [(sentence, None)] if _NO_LONGER.match(plain) and salience.present_part(plain, "") != plain else []
                )
            elif _TO_REMEMBER.match(plain) or _PUTS_RIGHT.match(plain):
                matched = [(sentence, (None, "fact"))] if estimate_tokens(sentence) > 4 else []
            elif _DID.match(plain) and parse_times(sentence, message.at):
                matched = [(sentence, (None, "event"))]
        judged = (
            {"origin": "rule", "confidence": _CONFIDENCE, **salience.correction_in(statements, place)}
            if matched
            else {}
        )
        for clause, rule in matched:
            key, kind = rule or (None, "fact")
            found.append(salience.admitted(message, clause, clause, kind, key, only_if_opposed=not rule, **judged))
    return found


def _clauses(sentence: str) -> Iterator[tuple[str, tuple[str | None, Kind] | None]]:
    """Each fact's clause and rule. Two facts stay apart, or correcting one would lose the other."""
    subject = ""  # Chinese leaves it out of the clause that follows
    for whole in (clause.strip() for clause in _CLAUSE.findall(sentence) if not asks(clause)):
        parts = _JOINED.split(whole if _rule_for(whole) else _LABEL.sub("", whole, 1))
        for clause in parts if len(parts) == 1 or _FIRST_PERSON.match(parts[0]) else [whole]:
            text = clause if _rule_for(clause) else subject + clause
            if (rule := _rule_for(text)) or _FIRST_PERSON.match(text):
                yield clause, rule
            subject = "我" if rule and _OWN.match(text) else ""


def _rule_for(clause: str) -> tuple[str | None, Kind] | None:
    clause = normalise(clause) if is_mostly_chinese(clause) else clause
    return next(((key, kind) for key, kind, pattern in _RULES if pattern.match(clause)), None)


# Drawing facts by rules. A few are stored with their messages, and the rest in turns, from a queue.

_OLDEST = sa.select(rule_queue.c.seq).where(by(rule_queue, "tenant", "user_id")).order_by(rule_queue.c.seq).limit(SLICE)
_NEXT = (
    sa.select(messages, rule_queue.c.done).join(rule_queue).where(messages.c.seq.in_(_OLDEST)).order_by(messages.c.seq)
)
_PROGRESS = sa.select(rule_queue.c.seq, rule_queue.c.done).where(
    rule_queue.c.seq.in_(sa.bindparam("seqs", expanding=True))
)
_WAITING = sa.select(rule_queue.c.tenant, rule_queue.c.user_id).distinct().limit(100)
_UNFILED = sa.select(facts.c.tenant, facts.c.user_id).where(facts.c.filed == sa.false()).limit(1)


@dataclass(frozen=True)
class _Part:
    """Some of one message's facts, after the `done` that have been stored."""

    seq: int
    done: int
    proposals: Sequence[Proposal]
    is_last: bool


class RuleQueue:
    """A message is queued in the transaction that stores it and leaves the queue when it is erased.

    So a kill loses none of its facts, and none outlives an erasure. Any number of processes may work on the queue.
    """

    def __init__(self, database: Database, index: Index) -> None:
        self._database = database
        self._index = index
        self._finishing: Counter[tuple[str, str]] = Counter()

    def add(
        self,
        connection: sa.Connection,
        ledger: Ledger,
        principal: Principal,
        said: Sequence[tuple[StoredMessage, list[str]]],
    ) -> None:
        """Takes new messages with their statements. Many are work enough for one transaction, so all are queued."""
        now, later = list[Proposal](), []
        for message, statements in said:
            room = SLICE - len(now) if len(said) <= SLICE else 0
            found = proposals(message, statements) if room else []
            now += found[:room]
            if not room or len(found) > room:
                later.append(
                    {"seq": message.seq, "tenant": principal.tenant, "user_id": principal.user_id, "done": room}
                )
        ledger.add_all(now)
        if later:
            connection.execute(rule_queue.insert(), later)

    async def finish(self, principal: Principal) -> None:
        """Returns when none of this person's messages waits."""
        who = (principal.tenant, principal.user_id)
        self._finishing += Counter([who])
        try:
            while await self._some(principal):
                pass
        finally:
            self._finishing -= Counter([who])

    async def next_due(self) -> bool:
        """Some of what no request is waiting for: left by a kill, a long chat message or an upgrade."""
        waiting, unfiled = await self._database.read(lambda c: (c.execute(_WAITING).all(), c.execute(_UNFILED).all()))
        left = [Principal(**row._mapping) for row in waiting if tuple(row) not in self._finishing]
        for principal in left:
            await self._some(principal)
            self._index.embed_soon()
        for row in unfiled:
            await self._database.write(partial(self._file, principal=Principal(**row._mapping)))
        return bool(left or unfiled)

    async def _some(self, principal: Principal) -> bool:
        rows = await self._database.read(
            lambda connection: connection.execute(_NEXT, owner_parameters(principal)).all()
        )
        waiting = [(StoredMessage.of(row), row.done) for row in rows]
        for parts in await asyncio.to_thread(_slices, waiting) if waiting else ():
            if not await self._database.write(partial(self._store, principal=principal, parts=parts)):
                break
        return bool(rows)

    def _store(self, connection: sa.Connection, principal: Principal, parts: Sequence[_Part]) -> bool:
        """False if an erasure or another worker came between."""
        ledger, progress = Ledger(connection, self._index, principal), {part.seq: part.done for part in parts}
        if {row.seq: row.done for row in connection.execute(_PROGRESS, {"seqs": list(progress)})} != progress:
            return False
        ledger.add_all([proposal for part in parts for proposal in part.proposals])
        connection.execute(rule_queue.delete().where(rule_queue.c.seq.in_([one.seq for one in parts if one.is_last])))
        if not (part := parts[-1]).is_last:
            done = part.done + len(part.proposals)
            connection.execute(rule_queue.update().where(rule_queue.c.seq == part.seq).values(done=done))
        return True

    def _file(self, connection: sa.Connection, principal: Principal) -> None:
        Ledger(connection, self._index, principal).file_some()


def _slices(waiting: Iterable[tuple[StoredMessage, int]]) -> list[list[_Part]]:
    slices, room = list[list[_Part]](), 0
    for message, done in waiting:
        found, is_last = proposals(message, salience.statements(message)), False
        while not is_last:
            if not room:
                slices.append([])
                room = SLICE
            taken, is_last = found[done : done + room], done + room >= len(found)
            slices[-1].append(_Part(message.seq, done, taken, is_last))
            done, room = done + len(taken), room - len(taken)
        if len(slices) > SLICE // 4:
            break
    return slices
