"""Documents on their way in, and once stored."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field, StrictBool

from mishu.core import Name, Text, Value

Names = Annotated[list[Name], Field(max_length=100)]
Scalar = StrictBool | int | float | Name
Metadata = Annotated[dict[Name, Scalar | Annotated[list[Scalar], Field(max_length=50)]], Field(max_length=50)]
State = Literal["reading", "failed", "pending", "rejected", "published"]


class Terms(Value):
    """What is absent stays as it was. With no roles and no users, everyone who may read the base can."""

    roles: Names | None = None
    users: Names | None = None
    metadata: Metadata | None = None

    def over(self, old: Any) -> dict[str, Any]:
        kept = (
            {"roles": old.roles, "users": old.users, "metadata": old.metadata}
            if old
            else {"roles": [], "users": [], "metadata": {}}
        )
        given = self.model_dump(include=set(kept), exclude_none=True)
        return kept | {name: sorted(set(value)) if isinstance(value, list) else value for name, value in given.items()}


class Amendment(Terms):
    enabled: bool | None = None
    pinned: bool | None = Field(default=None, description="Its best passage goes with every question to the model.")


class NewDocument(Terms):
    name: Name
    title: Annotated[str, Field(max_length=2000)] | None = None
    text: Annotated[Text, Field(max_length=5_000_000)]


class NewDocuments(Value):
    documents: list[NewDocument] = Field(min_length=1, max_length=1000)
    wait: bool = Field(default=False, description="Return only when the documents can be found by meaning too.")


class Upload(Terms):
    """A file, whose name's suffix gives its format."""

    name: Name
    data: bytes = Field(repr=False)


class Document(Value):
    id: str
    kb: str
    name: str
    title: str | None
    version: int = Field(description="The latest, whose `status` this is.")
    active_version: int | None = Field(description="The one that is searched.")
    roles: list[str]
    users: list[str]
    metadata: dict[str, Any]
    enabled: bool
    pinned: bool
    chunks: int
    status: Literal["reading", "failed", "pending", "rejected", "indexing", "ready", "disabled"] = Field(
        description="While `indexing` it is already found by keywords. `pending` waits for approval."
    )
    progress: float = Field(description="The share of its passages that can be found by meaning.")
    notice: str | None = Field(default=None, description="Why it failed, or can be found by keywords only for now.")
    updated_at: datetime


class Version(Value):
    version: int
    state: State
    active: bool
    chunks: int
    created_by: str
    created_at: datetime


class Base(Value):
    name: str
    writable: bool


@dataclass(frozen=True)
class Origin:
    """`request_id` makes a repeated request harmless. `synced` documents follow a file in the workspace."""

    request_id: str | None = None
    skip_unchanged: bool = False
    synced: bool = False
    record: Callable[[sa.Connection, str, int], None] | None = None
    """Gets the document's id and its new version, in the transaction that stores them and before they are published."""


def collection_of(kb: str) -> str:
    return f"kb:{kb}"
