"""Documents on their way in, and once stored."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from mishu.core import Name, Text, Value

Roles = Annotated[list[Name], Field(max_length=100)]


class NewDocument(Value):
    name: Name
    title: Annotated[str, Field(max_length=2000)] | None = None
    text: Annotated[Text, Field(max_length=5_000_000)]
    roles: Roles | None = Field(default=None, description="Who may read it. Absent: as before; empty: everyone.")


class NewDocuments(Value):
    documents: list[NewDocument] = Field(min_length=1, max_length=1000)
    wait: bool = Field(default=False, description="Return only when the documents can be found by meaning too.")


class Upload(Value):
    """A file, whose name's suffix gives its format."""

    name: Name
    data: bytes = Field(repr=False)
    roles: Roles | None = None


class Document(Value):
    id: str
    kb: str
    name: str
    title: str | None
    version: int
    roles: list[str]
    chunks: int
    status: Literal["indexing", "ready"] = Field(description="While `indexing` it is already found by keywords.")
    notice: str | None = Field(default=None, description="Why it can be found by keywords only, for now.")
    updated_at: datetime


class Base(Value):
    name: str
    writable: bool


@dataclass(frozen=True)
class Origin:
    """`request_id` makes a repeated request harmless. `synced` documents follow a file in the workspace."""

    request_id: str | None = None
    skip_unchanged: bool = False
    synced: bool = False


def collection_of(kb: str) -> str:
    return f"kb:{kb}"
