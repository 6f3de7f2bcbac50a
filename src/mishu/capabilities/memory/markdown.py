"""Memory as Markdown files: `MEMORY.md`, `memory/YYYY-MM-DD.md` and `DREAMS.md`.

An item is a bullet or a paragraph. A comment at its end holds what the text does not show.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, tzinfo
from itertools import groupby
from typing import Any

from mishu.capabilities.memory.consolidation import Consolidation
from mishu.capabilities.memory.types import Fact, NewFact, NewMessage, StoredMessage
from mishu.core import InvalidInput, storable, validate_arguments
from mishu.text import pieces

_NOTE = re.compile(r" ?<!-- mishu (\{(?:(?!<!-- mishu ).)*\}) -->\Z")
_DAILY = re.compile(r"memory/(\d{4}-\d\d-\d\d)[^/]*\.md", re.IGNORECASE)
_BULLET = re.compile(r"(?:[-*+]|\d{1,3}[.)]) ")
_PORTION = 100_000  # characters
_FACT_FIELDS = set(NewFact.model_fields) - {"text", "expires_at"}
_MESSAGE_FIELDS = {"id", "session_id", "role", "name", "at", "task", "workspace"}


def export_markdown(
    facts: Sequence[Fact], messages: Sequence[StoredMessage], reports: Sequence[Consolidation]
) -> dict[str, str]:
    lines = ["# Memory"]
    for heading, statuses in (("Current", ("active", "conflicted")), ("History", ("outdated", "deleted"))):
        lines += ["", f"## {heading}", ""]
        for fact in (fact for fact in facts if fact.status in statuses):
            ends = [end for end in (fact.until, fact.expires_at) if end] or [fact.at] * (fact.status == "deleted")
            note = fact.model_dump(mode="json", include=_FACT_FIELDS, exclude_none=True)
            lines.append(_item(fact.text, note | ({"expires_at": min(ends).isoformat()} if ends else {})))
    files = {"MEMORY.md": "\n".join(lines) + "\n"}
    for day, theirs in groupby(sorted(messages, key=lambda one: one.at.date()), lambda one: one.at.date()):
        items = [
            _item(m.content, m.model_dump(mode="json", include=_MESSAGE_FIELDS, exclude_none=True)) for m in theirs
        ]
        files[f"memory/{day}.md"] = "\n".join([f"# {day}", "", *items]) + "\n"
    if dreams := [report for report in reports if report.changes]:
        lines = ["# Dreams"]
        for report in dreams:
            changes = [_item(f"{one.what}: {' / '.join(one.texts)}", {"report": True}) for one in report.changes]
            lines += ["", f"## {report.day}", "", *changes]
        files["DREAMS.md"] = "\n".join(lines) + "\n"
    return files


def parsed(files: Mapping[str, str], zone: tzinfo) -> tuple[list[NewFact], dict[str, list[NewMessage]]]:
    """Facts, and messages by session. An item's id comes from its text, so importing twice changes nothing."""
    facts, sessions = [], dict[str, list[NewMessage]]()
    for given, content in sorted(files.items()):
        path = given.replace("\\", "/")
        daily = _DAILY.fullmatch(path)
        if not daily and path.upper() not in ("MEMORY.MD", "DREAMS.MD"):
            raise InvalidInput(
                f"'{storable(path[:80])}' is not MEMORY.md, DREAMS.md or memory/YYYY-MM-DD.md. Leave it out."
            )
        try:
            for text, note in _items(content):
                if path.upper() == "MEMORY.MD":
                    parts = [text] if len(text) <= 4000 else [text[start:end] for start, end in pieces(text, 1000)]
                    facts += [validate_arguments(NewFact, **{**note, "text": part}) for part in parts]
                elif not note.get("report"):
                    id = f"md_{hashlib.sha256(f'{path} {text}'.encode()).hexdigest()[:24]}"
                    at = daily and datetime.combine(date.fromisoformat(daily[1]), time(12), zone)
                    fields = {"id": id, "role": "user" if daily else "assistant", "at": at, **note, "content": text}
                    sessions.setdefault(str(fields.pop("session_id", path)), []).append(
                        validate_arguments(NewMessage, **fields)
                    )
        except (ValueError, InvalidInput) as error:
            raise InvalidInput(f"{path}: {storable(str(error))}. Nothing was imported.") from None
    return facts, sessions


def portions(messages: Sequence[NewMessage]) -> Iterator[list[NewMessage]]:
    """Each is small enough for one transaction not to keep other writers waiting."""
    portion, size = list[NewMessage](), 0
    for message in messages:
        if size >= _PORTION:
            yield portion
            portion, size = [], 0
        portion.append(message)
        size += len(message.content) + 500
    yield portion


def _item(text: str, note: dict[str, Any]) -> str:
    visible = text.replace("&", "&amp;").replace("<", "&lt;").replace("\r", "&#13;").replace("\n", "\n  ")
    hidden = json.dumps(note, ensure_ascii=False).replace("<", "\\u003c").replace(">", "\\u003e")
    return f"- {visible} <!-- mishu {hidden} -->"


def _items(content: str) -> Iterator[tuple[str, dict[str, Any]]]:
    items: list[list[str]] = [[]]
    content = re.sub(r"\A---\n.*?\n---\n", "", re.sub(r"\r\n?", "\n", content.removeprefix("\ufeff")), flags=re.DOTALL)
    for line in content.split("\n"):
        if bullet := _BULLET.match(line):
            items.append([line[bullet.end() :]])
        elif not line or re.match(r"#+ |---+$", line):
            items.append([])
        else:
            items[-1].append(line.removeprefix("  "))
    for text in map("\n".join, items):
        if note := _NOTE.search(text.rstrip()):
            yield (
                text[: note.start()].replace("&#13;", "\r").replace("&lt;", "<").replace("&amp;", "&"),
                json.loads(note[1]),
            )
        elif plain := re.sub(r"<!--(?:(?!<!--).)*?-->", "", text, flags=re.DOTALL).strip():
            yield plain, {}
