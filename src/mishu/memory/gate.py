"""What is worth keeping, and for how long."""

import re
from datetime import timedelta

from mishu.memory.beliefs import Kind, Proposal, Source
from mishu.memory.values import StoredMessage
from mishu.text import asks, estimate_tokens, normalise, parse_times, sentences

_SECRET = re.compile(
    r"(?:\b(?:password|passcode|passphrase|pin|cvv|otp|secret|token|api[ _-]?key|private key|(?:verification"
    r"|security) code)\b"
    r"|密码|口令|验证码|密钥|私钥).{0,40}?(?:\bis\b|[是为:=]|\d{4})"
    r"|\b(?:sk|pk|ghp|xox.|mishu)[-_][\w-]{12,}|(?<!\d)(?:\d[ -]?){15,19}x?(?!\d)|-----begin"
)
_FOR_NOW = re.compile(r"这次|本次|这回|这趟|此次|\bthis (?:time|trip|once|order|task)\b|\bfor now\b")
_CORRECTION = re.compile(
    r"^\W*(?:更正|纠正|不对|说错了|我说错了|其实|correction|actually|i was wrong)|不再|不[住在]\w{2,12}了"
    r"|\bno longer\b|\banymore\b"
)
_TEXT_WORK = re.compile(
    r"^\W*(?:请|帮我|please )*(?:翻译|总结|润色|改写|写|把|translate|summari[sz]e|rewrite|proofread|draft|write)"
)
_VITAL = re.compile(r"过敏|忌口|不能吃|allerg|diabet|vegetarian|vegan")
_DOUBTFUL = re.compile(
    r"如果|假如|要是|以前|之前|曾经|小时候|[他她]说|[“\"]|\b(?:if|used to|wish|would|said|says|when i was)\b"
)
_RETRACTED = re.compile(r"不是(\w{2,12})|, not (?:in |at )?(\w+)")
_FOR_NOW_LIFETIME = timedelta(days=30)
_LONGEST = 2000


def is_secret(text: str) -> bool:
    return bool(_SECRET.search(normalise(text)))


def is_doubtful(text: str) -> bool:
    """Whether it is supposed, wished, reported or long past."""
    return bool(_DOUBTFUL.search(normalise(text)))


def without_secrets(text: str) -> str:
    return " ".join(sentence for sentence in sentences(text) if not is_secret(sentence)) if is_secret(text) else text


def statements(message: StoredMessage) -> list[str]:
    """The sentences in which a person may be telling something. Only their own words count: no tool's, no model's."""
    opening = message.content[:_LONGEST]
    if message.role != "user" or message.medium == "image" or _TEXT_WORK.match(normalise(opening[:60])):
        return []
    said = sentences(opening)[: -1 if len(message.content) > _LONGEST else None]
    stating = [one for one in said if not asks(one) or not asks(re.split("，|, ", one)[0])]
    return [one for one in stating if estimate_tokens(one) > 3 and not is_secret(one)]


def admitted(message: StoredMessage, quote: str, text: str, kind: Kind, key: str | None, **judged: object) -> Proposal:
    """With the dates, scope and lifetime that code gives it. Relative dates count from when it was said."""
    plain = normalise(quote)
    times = parse_times(quote, message.at, prefer="past") if kind == "event" else []
    for_now = bool(judged.pop("for_now", False)) or bool(_FOR_NOW.search(plain))
    corrects = bool(_CORRECTION.search(whole := normalise(message.content[:_LONGEST])))
    retracted = _RETRACTED.search(whole) if corrects else None
    source = Source(
        seq=message.seq,
        id=message.id,
        session_id=message.session_id,
        quote=quote,
        said_at=message.at,
        whole=len(quote) >= 0.6 * len(message.content),
    )
    return Proposal.model_validate(
        {
            "importance": 0.6 if key else 0.5,
            **judged,
            **({"importance": 0.9} if _VITAL.search(plain) else {}),
            "text": text,
            "kind": kind,
            "key": key,
            "at": message.at,
            "expires_at": message.at + _FOR_NOW_LIFETIME if for_now else None,
            "event_date": times[0].start.date() if times else None,
            "speaker": message.name,
            "session_id": message.session_id if for_now and not message.task else None,
            "task": message.task if for_now else None,
            "workspace": message.workspace,
            "sources": [source],
            "corrects": corrects,
            "retracts": retracted and (retracted[1] or retracted[2]),
        }
    )
