"""Telling what a sentence claims, by its words: a fact, advice, a draft or a deed. Patterns are for folded text."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from mishu.guards.dates import Clock, Day
from mishu.guards.figures import Figure, TextFigures
from mishu.guards.sources import ReadSource, topic
from mishu.guards.units import NAME, family

_GENERAL = re.compile(
    r"\b(?:in general|generally|typically|usually|commonly|by law|legally|statutory|(?:labou?r|national|federal) law"
    r"|general (?:knowledge|guidance|advice|rule)|rule of thumb|(?:many|most|some|other) (?:companies|employers|people)"
    r"|for (?:example|instance)|as an example|e\.g\.|suppose|hypothetical\w*|i(?:'d| would)? (?:suggest|recommend)"
    r"|(?:a|my) (?:tip|suggestion|advice)|you (?:might|may) want)(?![a-z])"
    r"|一般(?:来[说讲]|而言|情况|地|[是为在会要])|通常|法定(?!节|假日)|依法|法律规定|国家规定|劳动(?:合同)?法|常识"
    r"|建议|例如|比如|举个?例|假[设如]"
    r"|(?:很多|多数|不少|其他)(?:公司|企业)"
)
_OURS = re.compile(r"\b(?:our|the (?:company|handbook|policy|bank))\b|[我本][行司]|我们公司|本公司|公司规定|手册")
_DENIED = re.compile(r"\b(?:not|no)\b|n't|[不没未非]")
_ORGANISATION = re.compile(
    r"\b(?:our|(?:the|this|my) (?:company|bank|firm|office|branch|department|team|manager)|company's|polic(?:y|ies)"
    r"|handbook|(?<!to )(?<!and )(?<!then )(?<!i )(?<!^)leave(?! (?:it|the|them|a|at)\b)|^leave is|allowances?"
    r"|(?<!speed )(?<!to )(?<!and )(?<!^)limits?(?! (?:it|the|your)\w*\b)|caps?|capped|reimburs\w+|expenses?|per diem"
    r"|entitle\w+|probation|overtime|salary|payroll|bonus"
    r"|employees?|staff|headcount|notice period|pto|vacation days|days off|subsid(?:y|ies)|hr|approvals?|deadline"
    r"|(?<!if )(?<!when )(?<!once )you(?: still| currently)? (?:have(?! to)|get|are allowed|(?:can|may) (?:claim"
    r"|carry)|owe|earn|joined)|you've (?:got|used|taken)"
    r"|your (?:\w+ )?(?:balance|requests?|claims?|orders?|account|pay|contract|desk|grade|manager|extension|loan"
    r"|booking)"
    r"|we (?:have|had|lent|sold|made|pay|offer|allow|earned|spent)|(?:did|do|have) we)\b"
    r"|公司|[我本全分支总][行司]|我们的|部门|规定|制度|政策|手册|标准(?!大气|差|时间|库)|[年病事婚产丧休请]假|育儿假"
    r"|调休|报销|补[贴助]|津贴|[上限]限|限额|额度"
    r"|试用期|加班|工资|薪|奖金|考勤|员工|审批|差旅|出差|余额|[您你]的.{0,4}(?:假|申请|订单|账户|合同|工[位号龄]|职级"
    r"|经理|贷款|积分)|[您你](?:还有|还剩|目前|已)"
)
_DRAFT_REQUEST = re.compile(
    r"(?:^|[.,:;!?] |\b(?:please|you|me|to|and|now|then|also) )(?:draft|write|compose|translate|rewrite|rephrase|reword"
    r"|polish|proofread|brainstorm|make (?:it|this|that) (?:\w+er|more|less|sound))\b(?! off)"
    r"|\b(?:a|an|another) (?:\w+ )?(?:poem|haiku|joke|story|draft|slogan|template)\b|how (?:do|would) (?:you|i) say"
    r"|起草|草拟|拟[一个份]|(?<![填怎么何])写(?:[一个封份篇首段条]|邮件|通知|信)|[帮替给]我写|翻译|译成|润色|改写|改得"
    r"|笑话"
)
_REPORT_REQUEST = re.compile(
    r"\b(?:write|draft|compose)(?: me| up)? (?:\w+ ){0,3}(?:summary|report|analysis)\b"
    r"|写.{0,12}(?:报告|[日周月季年]报|总结|分析|摘要)"
)
_DRAFT_FOLLOWS = re.compile(
    r"\b(?:draft|version|wording|template|translation|message|e?mail|note)\b|草稿|[初文]稿|模板|译文|邮件|消息|措辞"
)
_GREETING = re.compile(
    r"\W*(?:(?:dear|hi|hello) [\w .]{1,30},\W*$|subject\W*:|主题\W*:|尊敬的|亲爱的|各位|.{1,8}[您你]好[:!、]\W*$)"
)
_OF_THE_ANSWER = re.compile(
    r"(?:\b(?:step|option|part|point|tip|method|case|scenario|example|item|phase|top|bottom|first|last two)|步骤|方案"
    r"|选项|方法"
    r"|情况|排名前|[#前\[]) ?\Z"
)
_POINTING = re.compile(r"(?:\b(?:the|these|those|all|previous|last|past|prior)|[近前]|过去) ?\Z")
_ROUNDING = re.compile(r"[ -]?(?:decimal|significant|d\.?p\b|位小数|位有效)")
_CLAUSE_END = re.compile(r"[;、]|[,:] |\bbut\b|[但而]")
_NOT_THIS = re.compile(r"(?:\bnot|n't|\bthan|instead of|\bno|不是|并非|而非|没有|不能|无法|不到)[^,;:、]{0,24}\Z")
_ASSERTING = re.compile(
    r"(?:\b(?:is|are|be|was|up to|at most|at least|capped at|(?:limit|cap|maximum|allowance) of|gets?|entitled to"
    r"|within)"
    r"|[是为]|上限|最[多高少]|可以?报销?|享有|不超过)(?: indeed| now| exactly)?[ *]*\Z"
)
_LEAD_IN = re.compile(
    r"\W*(?:(?:so |and )?(?:for|with|if|since|as|at|after|because|given|on|in|from)\b|如果|若|按|对于|由于|因为|既然)"
    r"|.*(?:\byour |\byou (?:said|mentioned|paid|spent|asked|have (?:been|worked)|\w+ed)\b|[您你](?:的|说|提|住|花|付"
    r"|工作|已|入职|请|出差))"
)
_COMPARED = re.compile(
    r"\b(?:exceeds?|over|above|below|under|within|beyond|more than|less than|falls?|needs?|requires?|puts?|is not|isn't"
    r"|would|goes|must|qualif\w+|you (?:mention|quot|ask|gave|said))|超[过出标了]|[高低]于|以内|之内|范围|属于|需要?"
    r"|须|不对|不符|由.+批"
)
_AGREEING = re.compile(r"\W*(?:yes|correct|right|that's (?:right|correct)|indeed|是的|对的?、|没错|确实)")


def is_general(sentence: str) -> bool:
    """Whether it calls itself general knowledge or advice, and does not pass that off as the organisation's."""
    return bool(_GENERAL.search(sentence)) and not (_OURS.search(sentence) and not _DENIED.search(sentence))


def is_about_us(text: str) -> bool:
    """Whether it speaks of the organisation's rules or figures, or of the person's own affairs."""
    return bool(_ORGANISATION.search(text))


def asks_for_a_draft(question: str) -> bool:
    return bool(_DRAFT_REQUEST.search(question)) and not _REPORT_REQUEST.search(question)


def announces_a_draft(sentence: str) -> bool:
    return bool(_DRAFT_FOLLOWS.search(sentence))


def opens_a_letter(sentence: str) -> bool:
    return len(sentence) < 200 and bool(_GREETING.match(sentence))


def is_stated(figure: Figure, reading: TextFigures) -> bool:
    """Not the 4 of G4, nor a number that is about the answer itself, as in "step 2" and "2 decimal places"."""
    if figure.unit == NAME:
        return figure.number >= 100 or figure.step < 1
    if figure.value > 20 or family(figure.unit) not in (None, "count"):
        return True
    digits = re.match(r"\w+", reading.text[figure.start : figure.end], re.ASCII)
    is_rounding = _ROUNDING.match(reading.text, figure.start + (digits.end() if digits else 1))
    return not (is_rounding or _OF_THE_ANSWER.search(reading.text, max(0, figure.start - 12), figure.start))


def is_loose(figure: Figure, reading: TextFigures) -> bool:
    """Whether it may be a manner of speaking, or a count of the points that follow."""
    is_a_count = family(figure.unit) in (None, "count") and figure.value <= 12
    if figure.in_words:
        if "-" in reading.text[figure.start : figure.end] and figure.value < 1:
            return True
        if figure.value <= 12 and _POINTING.search(reading.text, max(0, figure.start - 12), figure.start):
            return True
        return is_a_count or figure.value == 1 or (figure.unit is None and figure.value < 100)
    is_counting = figure.unit is not None or reading.text.startswith(" point", figure.end)
    return is_a_count and is_counting and reading.text.rstrip(" *").endswith(":")


def agrees(sentence: str) -> bool:
    return bool(_AGREEING.match(sentence))


def role_of(sentence: str, start: int, end: int) -> str:
    """How a sentence uses the asker's figure: `asserted` as a fact, `theirs` to be denied or compared, or `unclear`."""
    before = _CLAUSE_END.split(sentence[max(0, start - 80) : start])[-1]
    after = _CLAUSE_END.split(sentence[end : end + 80])[0]
    if _NOT_THIS.search(before) and not re.search(r"(?:no more than|not exceed|不能超过) ?\Z", before):
        return "theirs"
    if _ASSERTING.search(before) and not re.match(r"\W*(?:if|since|because|as|如果|若|由于|因为)", before):
        return "asserted"
    return "theirs" if _LEAD_IN.match(before) or _COMPARED.search(after) else "unclear"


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


Stated = Figure | Day | Clock
Basis = tuple[int, ...]
"""The sources that something rests on, by their places."""


@dataclass
class SentenceFinding:
    """What is known of one sentence. `cited` are the sources that its markers name."""

    reading: TextFigures
    topic: set[str]
    cited: Sequence[int]
    is_formula: bool = False
    standing: dict[Stated, Basis] = field(default_factory=dict)
    lacking: list[Stated] = field(default_factory=list)
    only_asked: list[Stated] = field(default_factory=list)
    """Those of `standing` that nobody but the asker gave."""
    worked: list[Figure] = field(default_factory=list)

    @cached_property
    def stated(self) -> list[Stated]:
        figures = [figure for figure in self.reading.figures if is_stated(figure, self.reading)]
        return [*figures, *self.reading.days, *self.reading.clocks]

    @property
    def basis(self) -> list[int]:
        return list(dict.fromkeys(at for basis in self.standing.values() for at in basis))


def is_operand(figure: Figure) -> bool:
    return not (figure.is_year or figure.unit == NAME or (figure.in_words and not figure.unit))


def is_small(one: Stated) -> bool:
    """Whether it has so few digits that count that it may well be found by chance."""
    return isinstance(one, Figure) and not one.is_year and one.number < 100 * one.grain
