"""Sentences in which the assistant says that it did, or will do, something outside the conversation."""

import re
from collections.abc import Collection, Iterable
from functools import cache

from mishu.guards.sources import ReadSource, topic

# Each deed: to do it, having done it, and in Chinese.
_DEEDS = [
    (
        "submit|file",
        "submitted|filed|lodged|raised|put in",
        "提交|递交|上报|发起|办理|办好|办妥|(?<!如何)(?<!怎么)申请(?![人单表])|请好",
    ),
    ("send|e-?mail|forward|message", "sent|e-?mailed|forwarded|messaged", "发送|发出|发给|转发|转交|寄出|发了|发邮件"),
    (
        "book|reserve|order|register|enrol+",
        "booked|reserved|ordered|registered|enrolled|signed you up",
        "预[订定约]|订[好了]|下单|报名",
    ),
    ("pay|transfer|refund", "paid|transferred|refunded|reimbursed", "支付|付款|转账|打款|退款"),
    ("erase|delete|wipe", "erased|deleted|wiped|forgotten|removed|cleared", "删除|删掉|清除|清空|抹去|忘[记掉]"),
    ("cancel|withdraw", "cancell?ed|withdrawn|withdrew|revoked", "取消|撤[回销]"),
    ("approve|reject", "approved|rejected", "批准|审批通过|驳回"),
    (
        "notify|contact|escalate|call|follow up|get back to|let you know|keep you (?:posted|updated)|check back",
        "notified|informed|contacted|escalated|told (?:hr|your)",
        "通知|联系|告知|跟进",
    ),
    (
        "remind|ping|alert|schedule|set (?:up )?a reminder",
        r"scheduled|(?:set(?: up)?|created|added) (?:an? |the |your )?(?:\w+ )?(?:reminder|meeting|ticket)"
        r"|reminder\b.{0,30}\bset",
        "提醒|安排|设[置好]了?.{0,12}提醒|创建了?.{0,6}(?:工单|日程|会议)",
    ),
    (
        "reset",
        r"reset|unlocked|(?:updated|changed) your (?:\w+ )?(?:password|records?|account|calendar)",
        "重置|解锁|开通",
    ),
]
_FILLER = (
    r"(?:(?:just|now|already|also|successfully|gone ahead and|went ahead and|\w+ed (?:in |out )?(?:\w+ ){0,3}and) )*"
)
_THINGS = (
    "request|application|claim|form|e?mail|message|booking|order|payment|reminder|ticket|meeting|room|memory|leave"
)
_FOR_YOU = "[为帮替给][您你]"
_WITHIN = "[^、;。不没未]"


@cache
def _forms(do: str, done: str, chinese: str) -> tuple[re.Pattern[str], ...]:
    did = (
        rf"\bi(?:'ve| have)? {_FILLER}(?:{done})\b|(?:我(?:已经?|刚刚?)|已经?(?:成功)?{_FOR_YOU}"
        rf"|已经?[把将]){_WITHIN}{{0,20}}?(?:{chinese})"
        rf"|{_FOR_YOU}{_WITHIN}{{0,12}}?(?:{chinese})(?:{_WITHIN}{{0,12}}了|(?<=[好了]))|我(?:{chinese})了"
    )
    is_done = (
        rf"(?:\byour [^,;]{{1,50}}?|\b(?:it|that|they|everything)(?! was| were)|\b(?:the|a"
        rf"|this) (?:\w+ ){{0,2}}(?:{_THINGS})\b[^,;]{{0,40}}?)"
        rf"(?:(?: has| have|'s) {_FILLER}been| was| were| (?:is|are) now) {_FILLER}(?:{done})\b"
        rf"|\byour (?:\w+ ){{0,2}}(?:{_THINGS}) is (?:{done})(?=[.!]|$)"
        rf"|^\W*(?:done\W+)?(?:(?:{_THINGS}) ){{0,2}}(?:successfully )?(?:{done})(?: successfully)?[.!]*$"
        rf"|(?:^\W*|、|[您你]的{_WITHIN}{{1,20}}?|(?:申请|邮件|消息|订单|单|记忆|记录|会议室?|信息))(?:均"
        rf"|都)?已经?(?:成功|被|全部)?(?:{chinese})(?!的)"
        rf"|(?:{chinese})成功(?![后的时])"
    )
    will = (
        rf"\bi(?:'ll| will|'m going to| am going to) (?:(?:also|now|then|be sure to|make sure to"
        rf"|go ahead and) )*(?:{do})\b"
        rf"|(?:我(?:将|会|稍后|马上|这就|到时候?)|(?:到时候?|届时|稍后)会?(?={_FOR_YOU}|提醒"
        rf"|通知)){_WITHIN}{{0,20}}?(?:{chinese})"
    )
    denials = (
        "be",
        "not",
        "yet",
        "not been",
        "n't been",
        "never",
        "nothing was",
        "nothing is",
        "nothing has been",
        "it is",
    )
    recorded = (
        rf"(?<![a-z_])(?=(?:{done})\b){''.join(f'(?<!{denial} )' for denial in denials)}(?:{done})\b(?!\W+(?:false"
        rf"|no)\b)"
        rf"|已经?{_WITHIN}{{0,4}}(?:{chinese})"
    )
    return re.compile(did), re.compile(is_done), re.compile(will), re.compile(recorded)


ANY_DEED = "*"

_MAY_BE_ONE = re.compile("|".join(words for deed in _DEEDS for words in deed))
_CONDITION = re.compile(
    r"\b(?:if|once|after|when|whether|until|unless|before|as soon as|says?|states?|shows?|means?|cannot|can't|not"
    r"|nothing"
    r"|never|check|ensure|make sure)\b|如果|若|一旦|是否|假如|无法|不能|没有|并未|显示|确[认保]"
)
_OFFER = re.compile(
    r"\b(?:if|once|when|after|as soon as) you\b|\b(?:confirm|tell me|give me|let me know|say|reply"
    r"|send me)\b.*\bi(?:'ll| will)"
    r"|如果|如需|若|的话|确认|告诉我|提供|回复"
)
_IN_THE_CHAT = re.compile(
    r"\b(?:removed|deleted|cleared|cancell?ed|ordered|raised|put in|reset|forgotten|call|scheduled)\b.{0,30}"
    r"\b(?:form|draft|field|paragraph|sentence|line|word|list|table|rows?|results?|amount|dates?|duplicates?|below"
    r"|above)\b"
    r"|\bcall (?:you|it|this|that)\b(?! (?:on|at|back|later|tomorrow))|(?:删[除掉]|取消|清[除空]|安排).{0,10}(?:表单"
    r"|草稿|段|句|字段|如下)"
    r"|(?:表单|草稿).{0,6}(?:删[除掉]|取消|清[除空])|填[好写入]|了解|解答|说明|介绍|起草|拟好|写好|整理|准备"
    r"|查[询到找]|[找列][到出]|记[下住]"
)
_AND_MORE = re.compile(r"\b(?:submitted|sent)\b|(?:并|且|已经?)(?:提交|发送)")
_ASKS_TO_ACT = re.compile(r"\b(?:send|submit|book|remind|forward|file)\b|发[给送出]|提交|提醒我")
_PLAIN = frozenset(topic("I have has been already just now yes successfully request it 我已经为您帮你的了成功申请"))


def asks_to_act(question: str) -> bool:
    return bool(_ASKS_TO_ACT.search(question))


class Deeds:
    def __init__(self, sources: Iterable[ReadSource], done: Collection[str]) -> None:
        self._undone = [deed for deed in _DEEDS if not any(re.fullmatch(f"{deed[0]}|\\*", verb) for verb in done)]
        self._sources = [source for source in sources if source.kind not in ("said", "calculation")]

    def is_claimed(self, sentence: str) -> bool:
        """Offers, questions, denials and what a source records are not claims. The sentence is folded."""
        if not _MAY_BE_ONE.search(sentence):
            return False
        sentence = sentence[:1000].replace("’", "'").replace("*", "").strip()
        is_question = re.search(r"(?:\?|[吗么])\W*$", sentence[-20:])
        for deed in self._undone:
            if not re.search("|".join(deed), sentence):
                continue
            did, is_done, will, recorded = _forms(*deed)
            for form in (did, is_done, will):
                if not (found := form.search(sentence)):
                    continue
                clause = re.split(r"[,;:、—]|\bbut\b", sentence[: found.start() + 1])[-1] + found[0][1:]
                rest = re.split(r"[,;、—]", sentence[found.end() :])
                if _CONDITION.search(clause) or (is_question and len(rest) == 1) or rest[0].startswith((" no", "后")):
                    continue
                if _IN_THE_CHAT.search(clause + rest[0]) and not _AND_MORE.search(clause + rest[0]):
                    continue
                if not (_OFFER.search(sentence) if form is will else self._records(recorded, sentence, form is did)):
                    return True
        return False

    def _records(self, recorded: re.Pattern[str], sentence: str, by_us: bool) -> bool:
        """A tool's result may record the deed in any words. Any other source must also be about the same thing."""
        wanted = topic(recorded.sub(" ", sentence)) - _PLAIN
        for source in self._sources:
            if (by_us and source.kind in ("document", "memory")) or not recorded.search(source.folded):
                continue
            if source.kind == "document":
                if source.alike(topic(sentence), 0.8) and not re.search(r"\byour\b|[您你]", sentence):
                    return True
            elif (source.kind == "result" and not by_us) or not wanted or source.share(wanted) >= 0.5:
                return True
        return False
