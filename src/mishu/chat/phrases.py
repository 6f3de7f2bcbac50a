"""The set phrases that code reads: a few commands, and the kinds of message that it must tell with no model."""

import re
from typing import Literal

from mishu.text import asks, estimate_tokens, normalise

Kind = Literal["greeting", "thanks", "text_work", "question", "statement", "trouble", "keywords"]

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
_ORDER = re.compile(r"^\W*(please|can you|could you|would you|help me|请|麻烦|你|能|可以|帮|给我|替我|把)|[:：\n]")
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
_REQUEST = re.compile(
    r"帮我|替我|给我(?:申请|提交|订|报)|\b(?:can|could|would|will) you (?!tell|explain)|\bplease (?!tell|explain)"
)
_SUPPOSING = re.compile(r"如果|假如|要是|什么|\b(?:if|what|would)\b")
_NO_APPLICATION = re.compile(
    r"(?:标准|流程|规定|政策|制度|办法|条件|余额)\W*$|\b(?:polic(?:y|ies)|rules?|procedure|limits?)\W*$"
    r"|不想|不要|取消|撤[回销]|同事|[他她]|[请休报提]了|\b(?:don['’]t|cancel|withdraw|took|he|she|colleague)\b"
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
_KEYWORD_TOKENS = 14


def kind_of(text: str) -> Kind:
    opening = normalise(text[:200]).strip()
    if len(text) < 60 and _GREETING.fullmatch(opening):
        return "greeting"
    if len(text) < 60 and _THANKS.fullmatch(opening):
        return "thanks"
    # 翻译费可以报销吗 only begins like a request for a translation.
    if _TEXT_WORK.search(opening) and (_ORDER.search(opening) or not asks(text)):
        # "Summarise the travel policy" brings no text of its own, so it is a question about the documents.
        return "question" if _SUMMARY.search(opening) and not _THIS_TEXT.search(opening) else "text_work"
    if asks(text):
        return "question"
    if _TROUBLE.search(opening):
        return "trouble"
    is_fragment = estimate_tokens(text) <= _KEYWORD_TOKENS and not re.search(r"[.。!！是]|\b(is|are)\b", opening)
    return "keywords" if is_fragment and not is_personal(text) else "statement"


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
    return bool(_REQUEST.search(normalise(text[:300])))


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
