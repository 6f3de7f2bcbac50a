"""What is worth keeping, and for how long."""

import re
from collections.abc import Sequence
from datetime import timedelta

from mishu.capabilities.memory.types import FactSource, Kind, NewMessage, Proposal, StoredMessage
from mishu.text import asks, estimate_tokens, normalise, own_spans, parse_times, sentences

_SECRET = re.compile(
    r"(?:\b(?:password|passcode|passphrase|pin|cvv|otp|secret|token|api[ _-]?key|private key|(?:verification"
    r"|security) code)\b"
    r"|密码|口令|验证码|密钥|私钥).{0,40}?(?:\bis\b|[是为:=]|\d{4})"
    r"|\b(?:sk|pk|ghp|xox.|mishu)[-_][\w-]{12,}|(?<!\d)(?:\d[ -]?){15,19}x?(?!\d)|-----begin"
)
_FOR_NOW = re.compile(r"这次|本次|这回|这趟|此次|\bthis (?:time|trip|once|order|task)\b|\bfor now\b")
_CORRECTION = re.compile(r"\W*(?:更正|纠正|不对|我?说错了|其实|correction|actually|i was wrong|i changed my mind)")
_ENDED = re.compile(r"不再|不[住在]\w{2,12}了|\bno longer\b|\bany ?more\b")
_VITAL = re.compile(r"过敏|忌口|不能吃|allerg|diabet|vegetarian|vegan")
_SUPPOSED = re.compile(r"如果|假如|要是|[他她]说|[“\"「『]|\b(?:if|wish|would|(?<!\bi )said|says)\b")
_DOUBTFUL = re.compile(rf"{_SUPPOSED.pattern}|以前|之前|曾经|小时候|\b(?:used to|when i was)\b")
_TURN = re.compile(
    r"\bbut\b(?=.*\b(?:now|any ?more|no longer|these days)\b)|(?<=[，,])(?:但是?|不过|可是)?我?(?:现在|如今)"
)
_RETRACTED = re.compile(r"不是(\w{2,12})|, not (?:in |at )?(\w+)")
_FOR_NOW_LIFETIME = timedelta(days=30)
_LONGEST = 2000


def is_secret(text: str) -> bool:
    return bool(_SECRET.search(normalise(text)))


def is_doubtful(text: str) -> bool:
    """Whether it is supposed, wished, reported or long past."""
    return bool(_DOUBTFUL.search(normalise(text)))


def present_part(sentence: str, clause: str) -> str:
    """In "I used to like tea, but now I like coffee", the second clause is no doubtful one."""
    turn = _TURN.search(sentence)
    is_after = turn and clause in sentence[turn.start() :] and not _SUPPOSED.search(normalise(sentence))
    return sentence[turn.start() :] if turn and is_after else sentence


def without_secrets(text: str) -> str:
    return " ".join(sentence for sentence in sentences(text) if not is_secret(sentence)) if is_secret(text) else text


def statements(message: StoredMessage | NewMessage, medium: str | None = None) -> list[str]:
    """The sentences in which a person may be telling something, up to 2,000 characters of them.

    Only their own words count: no tool's, no model's, and none that they pass on.
    """
    if message.role != "user" or (message.medium if isinstance(message, StoredMessage) else medium) == "image":
        return []
    said, room = [], _LONGEST
    for start, end in own_spans(message.content, message.name):
        if (room := room - (end - start)) < 0:
            break
        said.append(message.content[start:end])
    stating = [one for one in said if not asks(one) or not asks(re.split("，|, ", one)[0])]
    return [
        one for one in stating if (estimate_tokens(one) > 3 or _CORRECTION.match(normalise(one))) and not is_secret(one)
    ]


def correction_in(said: Sequence[str], place: int) -> dict[str, object]:
    """Whether one of a message's statements puts an earlier one right, and the word that it takes back."""
    sentence = normalise(said[place])
    announced = any(_CORRECTION.match(normalise(one[:30])) for one in {said[0], *said[max(0, place - 1) : place + 1]})
    corrects = announced or bool(_ENDED.search(sentence) or _TURN.search(sentence))
    following = normalise("".join(said[place + 1 : place + 2])) if corrects else ""
    retracted = (_RETRACTED.search(sentence) or _RETRACTED.match(following)) if corrects else None
    return {"corrects": corrects, "retracts": retracted and (retracted[1] or retracted[2])}


def admitted(message: StoredMessage, quote: str, text: str, kind: Kind, key: str | None, **judged: object) -> Proposal:
    """With the dates, scope and lifetime that code gives it. Relative dates count from when it was said."""
    plain = normalise(quote)
    times = parse_times(quote, message.at, prefer="past") if kind == "event" else []
    for_now = bool(judged.pop("for_now", False)) or bool(_FOR_NOW.search(plain))
    source = FactSource(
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
        }
    )
