"""What a search server must do."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from mishu.core import ServiceUnavailable
from mishu.search.backend import BackendQuery
from mishu.search.bm25 import Statistics
from mishu.search.types import SearchSettings

WRITE_SECONDS = 60


class EngineUnavailable(ServiceUnavailable):
    pass


@dataclass(frozen=True)
class EngineRecord:
    """All that an engine may learn of an entry. Terms and tags are hashes."""

    id: int
    partition_id: int
    tags: list[int]
    terms: bytes
    length: int
    average_length: float
    vector: bytes | None


@dataclass(frozen=True)
class EngineRequest:
    query: BackendQuery
    statistics: Statistics
    partition_ids: Sequence[int]
    left_out: Collection[int]


class SearchEngine(ABC):
    """Each method takes the name of one index, may be repeated, and fails with `EngineUnavailable`."""

    kind: ClassVar[Literal["keywords", "vectors"]]
    title: ClassVar[str]

    def __init__(self, url: str, settings: SearchSettings) -> None:
        self.url = url
        self._settings = settings

    @abstractmethod
    async def exists(self, name: str) -> bool: ...

    @abstractmethod
    async def open(self, name: str, embedder: str) -> None:
        """Creates the index if need be, and readies it for searches."""

    @abstractmethod
    async def write(self, name: str, records: Sequence[EngineRecord], gone: Sequence[int], version: int) -> None:
        """Returns once searches see the change. A later batch has a higher `version`."""

    @abstractmethod
    async def propose(self, name: str, request: EngineRequest) -> list[int]: ...

    @abstractmethod
    async def drop(self, name: str) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    def _failure(self, what: str) -> EngineUnavailable:
        return EngineUnavailable(
            f"{self.title} at {self.url} {what}. Check it, and the settings `search.{self.title.lower()}_*`."
        )
