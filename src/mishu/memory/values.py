"""Messages, and the names under which a person's memories are indexed."""

from datetime import datetime, timedelta, timezone, tzinfo
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field, JsonValue

from mishu.core import Name, Principal, Reply, Text, Time, Value
from mishu.search import Passage
from mishu.text import pieces

MAX_CHARACTERS = 100_000
_PASSAGE_TOKENS = 450


class NewMessage(Value):
    id: Name | None = Field(default=None, description="Unique within a user. Sending a message again changes nothing.")
    role: Literal["user", "assistant", "tool"]
    name: Name | None = Field(default=None, description="The speaker.")
    content: Annotated[Text, Field(max_length=MAX_CHARACTERS)]
    at: Time | None = Field(default=None, description="Now if absent; in the workspace's time zone if it has none.")
    task: Name | None = Field(default=None, description="The piece of work that it belongs to.")
    workspace: Name | None = Field(default=None, description="The project or application that it belongs to.")


class NewMessages(Value):
    session_id: Name
    messages: list[NewMessage] = Field(min_length=1, max_length=1000)
    wait: bool = Field(
        default=False, description="Return only when the messages can be found by meaning and have been extracted."
    )


class StoredMessage(Value):
    seq: int = Field(description="Orders a session's messages.")
    id: str
    session_id: str
    role: str
    name: str | None
    content: str
    tokens: int
    at: datetime
    run_id: str | None
    reply: Reply | None = Field(description="The whole reply, with its own sources, if Mishu wrote this message.")
    task: str | None = None
    workspace: str | None = None
    medium: str | None = Field(default=None, description="`image` or `audio`, if the text was made from a file.")

    @classmethod
    def of(cls, row: Any) -> "StoredMessage":
        known = cls.model_fields
        fields = {name: value for name, value in zip(row._fields, row, strict=True) if name in known}
        at = row.at.astimezone(timezone(timedelta(seconds=row.utc_offset)))
        return cls(**{**fields, "at": at, "reply": row.details})

    @property
    def source(self) -> str:
        return message_source(self.seq)


def message_source(seq: int) -> str:
    """A message's name in the index and in runs. A fact's is its id."""
    return f"message:{seq}"


def said(principal: Principal) -> str:
    return f"said:{principal.user_id}"


def asked(principal: Principal) -> str:
    """Bare questions are indexed apart, because the best match for a question is the last time it was asked."""
    return f"asked:{principal.user_id}"


def shared(role: str) -> str:
    return f"shared:{role}"


def own(table: sa.Table, principal: Principal) -> sa.ColumnElement[bool]:
    return (table.c.tenant == principal.tenant) & (table.c.user_id == principal.user_id)


def whose(principal: Principal, **more: object) -> dict[str, object]:
    """The parameters for `by(table, "tenant", "user_id", ...)`."""
    return {"_tenant": principal.tenant, "_user_id": principal.user_id, **more}


def aware(time: datetime, zone: tzinfo) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=zone)


def passages_of(text: str, heading: str, owner: str = "", **details: JsonValue) -> list[Passage]:
    return [
        Passage(owner=owner, position=position, heading=heading, text=text[start:end], details=details)
        for position, (start, end) in enumerate(pieces(text, _PASSAGE_TOKENS))
    ]
