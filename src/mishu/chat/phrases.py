"""The set phrases that code reads: a few commands, and the kinds of message that it must tell with no model."""

import re
from typing import Literal

from mishu.text import asks, estimate_tokens, normalise, sentences

Kind = Literal["greeting", "thanks", "text_work", "order", "question", "statement", "trouble", "keywords"]

_GREETING = re.compile(
    r"(\W*(hi|hello|hey|there|mishu|good (morning|afternoon|evening)|how are you"
    r"|(nice|good) to (meet|see) you|who are you|what can you do"
    r"|[你您]好[吗呀啊]?|嗨|哈喽|早上好|早安|上午好|下午好|晚上好|在吗|秘书|你是谁|你[能会]做什么)){1,4}\W*"
)
_THANKS = re.compile(
    r"(\W*(thanks|thank you|very much|a lot|ok|okay|great|got it|cool|nice|(ha)+|lol|bye|goodbye"
    r"|谢谢[你您]?|多谢|感谢|好的|明白了|知道了|再见|辛苦了|哈+|嗯+|收到)){1,4}\W*"
)
_TEXT_WORK = re.compile(
    r"^\W*((please|can you|could you|would you|help me|now) )*"
    r"(draft|write|compose|summari[sz]e|translate|rewrite|rephrase|reword|proofread|polish|shorten"
    r"|make (it|this|that)|tell me a (joke|story))\b(?!-)"
    r"|^\W*(请|麻烦|你|能不能|能|可以|帮我|帮忙|给我|替我|再)*"
    r"(起草|草拟|拟[一个份]|写[一个封份篇段首]|撰写|总结|概括|翻译|润色|改写|缩写|扩写|校对|讲一?个(笑话|故事))"
    r"|帮我写|翻译[成为]|把.{1,40}(总结|概括|润色|改写|翻译|译成)"
)
_SUMMARY = re.compile(r"summari[sz]e|总结|概括")
_THIS_TEXT = re.compile(r"[:：\n\"“「]|\b(it|this|that|above|conversation)\b|这|上面|以上|刚才|对话")
_FIRST_PERSON = re.compile(r"\b(i|my|me|mine|remember)\b|我|记住|记一下")
_HAS_TEXT = re.compile(r"^\W*(please|can you|could you|would you|help me|请|麻烦|你|能|可以|帮|给我|替我|把)|[:：\n]")
_POLITE = (
    r"(?:(?:please|kindly|(?:can|could|would|will) you|help me(?: to)?|let['’]s"
    r"|i(?: want| need| would like|['’]d like)(?: you)? to),? "
    r"|请(?![问假])|麻烦|你|能不能|能否|能|可以|帮我|帮忙|替我|给我|我还?[想要]要?|我需要)"
)
_OPENING = r"\W*(?:(?:ok|okay|hi|now|also|and|then|just|mishu),? |(?:好的|另外|顺便|还有|然后|再),?)*"
_TO_REMEMBER = re.compile(
    rf"{_OPENING}{_POLITE}*(?:(?:remember|note|keep in mind|bear in mind)\b(?! to\b)|call me\b(?! at| back| on)"
    r"|记(?:住|一下|下)(?!.*提醒))"
)
_TO_LOOK_UP = re.compile(
    rf"{_OPENING}{_POLITE}*"
    r"(?:(?:tell me|give me|show|explain|describe|list|find|look up|search|check|compare|know|see)\b"
    r"|查|搜|找(?!人)|看(?![病书医电望])|告诉我|介绍|解释|说说|列[出一]|统计|算[一算下]|知道|了解|问)"
)
# Work that is done on something else. "Remind me to claim my expenses" is no claim.
_ERRAND = re.compile(
    rf"{_OPENING}{_POLITE}*(?:(?P<en>send|tell|notify|inform|forward|invite|delete|erase|remove|cancel|approve|reject)\b"
    r"|(?P<noun>e-?mail|mail|message|text|call|phone|print|reply|export)"
    r"(?= (?:to |\w+ (?:about|that|to|and|at|on)\b|(?:the|my|an?|this|it|him|her|them|me)\b))"
    r"|(?:[今明后下本周星期天早晚上午一二三四五六日点半\d]*)(?:[给向跟]\w{1,8}?|把.{1,20}?)?"
    r"(?P<zh>(?:通知|转告|告诉)(?![我说])(?=\w{3})|转发|发给|发\w{0,6}(?:邮件|消息|短信|微信)|打个?电话|删[掉除了]|批准))"
    r"|.*?(?P<anywhere>\bremind(?= (?:me|us|him|her|them|\w+ to)\b)|\ba reminder\b|提醒(?=我|一下))"
)
_VERB = (
    r"(?:(?:apply|request|claim|reimburse|submit|file|book|reserve|order|buy|pay|take|schedule|arrange|set|create|make"
    r"|open|close|start|add|update|change|reset|renew|register|sign|enrol+|get|put|turn|share|upload|download|transfer"
    r"|ask|call|e-?mail|message|print|check|remember to|forget)\b(?! (?:is|are|was|were|has|of)\b)"
    r"|申请|报销|提交|请.{0,5}假|预[订定约]|[订约买开办建](?=[一两个张间份明后今下])|安排|创建|新建|设置?|添加|修改|重置|取消|打印|导出|报名)"
)
_ASKED_TO = re.compile(rf"{_OPENING}{_POLITE}+{_VERB}")
_PLEASE = re.compile(
    rf"{_OPENING}(?:please\b|kindly\b|help me\b|i(?: want| need| would like|['’]d like) (?!to\b)"
    r"|请(?![问假])|麻烦|帮我|帮忙|替我|给我|把|我(?:想要|需要|要)(?!去|.*了\W*$))|.*(?:帮我|替我|, please\W*$)"
)
_STARTS_WITH_A_VERB = re.compile(_OPENING + _VERB)
# An English order is known by its shape too: a first word that is none of these, and then its object.
_VERB_AND_OBJECT = re.compile(
    rf"{_OPENING}(?!(?:i|we|you|he|she|they|it|in|on|at|for|from|with|to|of|by|as|after|before|since|during|about|under"
    r"|over|if|when|while|because|though|and|but|so|or|now|also|then|just|yes|no|not|ok|okay|hi|well|maybe|sometimes|all"
    r"|both|half|such|today|tomorrow|yesterday|tonight|got|had|met|left|took|bought|love|like|hate|\w+(?:ly|ed|ing|day))\b)"
    r"[a-z]+ (?:me|us|him|them|my|our|the|an?)\b"
    rf"|{_OPENING}{_VERB}(?: \w+ (?:me|my|the|an?)\b| \d|.*[\d一两个我])"
)
_WANTING = re.compile(
    r"[想要请]|报销|申请|\b(?:want|['’]d like|would like|need|take|taking|book|claim|apply|request)\b"
)
_OF_ONESELF = re.compile(
    r"喜欢|讨厌|习惯|住在|过敏|我叫|\bi (?:\w+ )?(?:like|love|prefer|hate|live)\b(?<!would like)|allergic|my name"
)
_NEXT_REQUEST = re.compile(
    r"(?<=[吗呢])[，,]|[，,]\s*(?=另外|顺便|还有|然后|同时|再|并|帮我|提醒我|我还?[想要])|(?=并且?(?:帮我|报销|申请|提醒))"
    rf"|,? (?:and|then|also)(?: also| then)? "
    rf"(?=(?:what|how|who|when|i|please|can|could|show|tell|send|remind)\b|{_VERB})",
    re.IGNORECASE,
)
_TROUBLE = re.compile(
    r"\b(forgot|lost|can['’]?t|cannot|won['’]t|broken|fails?|error)\b|不[上了开]|报错|[丢忘坏]了|忘记|失败"
)
_MODAL = re.compile(
    r"\b(can|may|must|should|how do) i\b|\b(need|have|allowed|entitled) to\b|可以|能|需要|应该|怎么|如何"
)
_LOOKS_BACK = re.compile(
    r"上一?[次回]|那[次回]|之前|以前|当时|\b(last|that|previous) (time|trip|conversation)\b"
    r"|\b(earlier|was my|did (i|we))\b"
)
_READING = re.compile(
    r"变化|趋势|相比|对比|比较|[升降高低]了|多少|报告|\b(chang|trend|compar|differ|report|what (is|was)|how (is|was))"
)
_EDITING = re.compile(
    r"改[成为到去]|换成|推迟|提前[到一两三\d]|再加|延长|[多少]请|是.*不是|不是.*是|"
    r"\b(?:change|make it|move it|instead|actually)\b"
)
_REQUEST = re.compile(r"帮我|替我|给我(?:申请|提交|订|报)|\b(?:can|could|would|will) you |\bplease ")
_SUPPOSING = re.compile(r"如果|假如|要是|什么|\b(?:if|what|would)\b")
_NO_APPLICATION = re.compile(
    r"(?:标准|流程|规定|政策|制度|办法|条件|余额)\W*$|\b(?:polic(?:y|ies)|rules?|procedure|limits?)\W*$"
    r"|不想|不要|取消|撤[回销]|同事|(?<!其)[他她]|[请休报提]了"
    r"|\b(?:don['’]t|cancel|withdraw|took|he|she|colleague)\b"
)
_ORDINALS = ("1|一|第一个?|前者|(the )?first( one)?", "2|二|第二个?|后者|(the )?second( one)?", *"3456789")
_WANTS_A_PERSON = re.compile(
    r"\W*(?:请|我要|帮我)?(?:转|找)人工(?:客服|服务)?\W*"
    r"|\W*(?:i want to |let me )?(?:talk|speak) to a (?:person|human)\W*"
)
_REVIEW = re.compile(
    r"\W*(?:请|麻烦|帮我|please |can |could )*(?:(?:找人|人工)?复核|人工(?:审核|核对|核实)|(?:a )?human review"
    r"|(?:send|submit) \w+ for review|(?:someone|a person) (?:check|review))"
    r"(?:一下| it| this| that)?(?:这个\w{0,2})?吧?\W*"
)
_FACT_KEYS = {
    "email": r"\bmy e-?mail\b|我的?(?:电子)?邮箱",
    "home": r"\bmy (?:home(?: address)?|address)\b|\bwhere (?:do )?i live\b"
    r"|我家?的?(?:家庭)?(?:住址|地址|住处)|我(?:现在)?住在?哪",
    "phone": r"\bmy (?:phone|mobile|telephone)\b|我的?(?:手机|电话)",
    "name": r"\bmy name\b|我的?(?:名字|姓名)|我叫什么",
    "birthday": r"\bmy (?:birthday|date of birth)\b|我的?(?:生日|出生日期)",
    "employer": r"\bmy (?:employer|company)\b|\bwhere (?:do )?i work\b|我的?(?:工作单位|公司|雇主)",
    "job_title": r"\bmy (?:job(?: title)?|title)\b|我的?(?:职位|职务)",
    "manager": r"\bmy (?:manager|boss)\b|我的?(?:经理|上级|领导)",
    "desk": r"\bmy desk\b|我的?工位",
}
_KEYWORD_TOKENS = 14


def kind_of(text: str) -> Kind:
    opening = normalise(text[:200]).strip()
    if len(text) < 60 and _GREETING.fullmatch(opening):
        return "greeting"
    if len(text) < 60 and _THANKS.fullmatch(opening):
        return "thanks"
    # 翻译费可以报销吗 only begins like a request for a translation.
    if _TEXT_WORK.search(opening) and (_HAS_TEXT.search(opening) or not asks(text)):
        # "Summarise the travel policy" brings no text of its own, so it is a question about the documents.
        return "question" if _SUMMARY.search(opening) and not _THIS_TEXT.search(opening) else "text_work"
    if _TO_REMEMBER.match(opening) and not asks(text):
        return "statement"
    if _TO_LOOK_UP.match(opening):
        return "question"
    if _ASKED_TO.match(opening) or (errand_in(text) and (is_a_request(text) or not asks(text))):
        return "order"
    if asks(text):
        return "question"
    if _TROUBLE.search(opening):
        return "trouble"
    if _PLEASE.match(opening) or _VERB_AND_OBJECT.match(opening):
        return "order"
    is_fragment = estimate_tokens(text) <= _KEYWORD_TOKENS and not re.search(r"[.。!！是]|\b(is|are)\b", opening)
    if is_fragment and not is_personal(text):
        return "keywords"
    return "order" if _STARTS_WITH_A_VERB.match(opening) else "statement"


def errand_in(text: str) -> str | None:
    """The verb of an order to send, remind, delete or the like."""
    found = _ERRAND.match(normalise(text[:200]))
    return found[str(found.lastgroup)] if found else None


def parts_of(text: str) -> list[str]:
    """The parts of a short message that may each ask for something."""
    parts = [part for one in sentences(text) for part in _NEXT_REQUEST.split(one)] if len(text) < 400 else []
    return [part.strip() for part in parts if part.strip()] if kind_of(text) != "text_work" else []


def wants_something(text: str) -> bool:
    return kind_of(text) == "order" or is_a_request(text) or bool(_WANTING.search(normalise(text[:300])))


def is_to_remember(text: str) -> bool:
    """Whether it is plainly said for the memory, as a taste or a home is."""
    return bool(_TO_REMEMBER.match(plain := normalise(text[:300])) or _OF_ONESELF.search(plain))


def is_personal(text: str) -> bool:
    return bool(_FIRST_PERSON.search(re.sub(r"(tell|show|give|help) me|告诉我|帮我|给我|我们", "", normalise(text))))


def asks_for_a_rule(text: str) -> bool:
    """What is allowed or required, as opposed to what the person has said of themselves."""
    return not is_personal(text) or bool(_MODAL.search(normalise(text)))


def looks_back(text: str) -> bool:
    return bool(_LOOKS_BACK.search(normalise(text[:500])))


def asks_for_a_reading(text: str) -> bool:
    return bool(_READING.search(normalise(text[:300])))


def is_editing(text: str) -> bool:
    return bool(_EDITING.search(plain := normalise(text[:300]))) and not _SUPPOSING.search(plain)


def is_a_request(text: str) -> bool:
    """Whether a question politely asks for something to be done."""
    return bool(_REQUEST.search(plain := normalise(text[:300]))) and not _TO_LOOK_UP.match(plain)


def fact_key_in(text: str) -> str | None:
    """The key of the fact that a phrase ends by naming, as "where I live" names `home`."""
    plain, ending = normalise(text[:300]), r"(?: number| address| now|号码?|地址|[里儿])?(?:是\w{1,2}|在哪\w?)?\W*$"
    return next((key for key, words in _FACT_KEYS.items() if re.search(f"(?:{words}){ending}", plain)), None)


def ordinal_in(text: str) -> int | None:
    plain = normalise(text[:30]).strip(" .。")
    return next((place for place, words in enumerate(_ORDINALS, 1) if re.fullmatch(words, plain)), None)


def is_no_application(text: str) -> bool:
    """A topic, a refusal, or what someone has done, however like a request its words are."""
    return bool(_NO_APPLICATION.search(normalise(text[:300]))) and not is_a_request(text)


def wants_a_person(text: str) -> bool:
    return len(text) < 40 and bool(_WANTS_A_PERSON.fullmatch(normalise(text)))


def asks_for_review(text: str) -> bool:
    return len(text) < 60 and bool(_REVIEW.fullmatch(normalise(text)))
