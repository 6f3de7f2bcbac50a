"""Relations between named things, as a passage states them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel

from mishu.text import normalise, sentences

MAX_NAME = 40
_NAME = r"[A-Z][\w&.-]*(?: [A-Z0-9][\w&-]*){0,3}"
_ZH = r"[^\W的是由]{2,16}"
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<s>{_ZH})的(?P<r>{_ZH})[是为](?P<o>{_ZH})",
        rf"(?P<o>{_ZH})是(?P<s>{_ZH})的(?P<r>{_ZH})",
        rf"(?P<o>{_ZH})由(?P<s>{_ZH}?)(?P<r>负责|管理|审批|维护|担任|提供)",
        rf"(?P<s>{_ZH}?)(?P<r>隶属于|属于|负责|分管|位于|包括|汇报给|依赖)(?P<o>{_ZH})",
        rf"(?P<o>{_NAME}) is (?:the|an?) (?P<r>[a-z ]{{2,30}}?) (?:of|at|for) (?:the )?(?P<s>{_NAME})",
        rf"(?P<s>{_NAME}) (?P<r>(?:is )?[a-z]{{2,}}(?:s|ed)(?: (?:to|by|in|on|for|at))?) (?:the )?(?P<o>{_NAME})",
    )
]
_CELL = re.compile(r"(?:^|; )([^:;]{1,40}): ([^;]+)")


class Relation(BaseModel):
    subject: str
    relation: str
    object: str
    quote: str = ""


def key_of(name: str) -> str:
    return re.sub(r"^the ", "", " ".join(normalise(name).split())).strip(".")


def stated_in(text: str) -> Iterator[Relation]:
    """From table rows and a few plain sentence forms. A model finds the rest."""
    for line in text.split("\n"):
        if len(cells := _CELL.findall(line)) > 1:
            named = [cell for cell in cells if not re.match(r"[\d\W]", cell[1])]
            yield from (
                Relation(subject=named[0][1], relation=name, object=value, quote=line) for name, value in named[1:]
            )
            continue
        for sentence in (one for one in sentences(line) if len(one) < 400):
            for clause in re.split("[，；;]", sentence):
                if found := next(filter(None, (pattern.search(clause) for pattern in _PATTERNS)), None):
                    yield Relation(
                        subject=found["s"], relation=found["r"], object=found["o"].rstrip("."), quote=sentence
                    )


def edge_rows(document_id: str, position: int, relations: Iterable[Relation]) -> list[dict[str, Any]]:
    keyed = [(one, key_of(one.subject), key_of(one.object)) for one in relations]
    return [
        {
            **one.model_dump(),
            "document_id": document_id,
            "position": position,
            "subject_key": subject,
            "object_key": other,
        }
        for one, subject, other in keyed
        if subject != other and all(1 < len(key) <= MAX_NAME for key in (subject, other))
    ]
