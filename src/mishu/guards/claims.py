"""Telling claims from advice, drafts and general knowledge, by their words. All patterns are for folded text."""

import re

from mishu.guards.figures import Figure, Reading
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


def is_stated(figure: Figure, reading: Reading) -> bool:
    """Not the 4 of G4, nor a number that is about the answer itself, as in "step 2" and "2 decimal places"."""
    if figure.unit == NAME:
        return figure.number >= 100 or figure.step < 1
    if figure.value > 20 or family(figure.unit) not in (None, "count"):
        return True
    digits = re.match(r"\w+", reading.text[figure.start : figure.end], re.ASCII)
    is_rounding = _ROUNDING.match(reading.text, figure.start + (digits.end() if digits else 1))
    return not (is_rounding or _OF_THE_ANSWER.search(reading.text, max(0, figure.start - 12), figure.start))


def is_loose(figure: Figure, reading: Reading) -> bool:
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
