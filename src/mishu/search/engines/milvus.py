"""Vectors in Milvus, a collection for each embedder."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np

from mishu.core import SettingsError
from mishu.search.engines.engine import WRITE_SECONDS, EngineRecord, EngineRequest, SearchEngine
from mishu.search.types import SearchSettings

T = TypeVar("T")

_THREADS = 8
_MOST_TAGS = 4096  # Milvus's limit for an array; a document's metadata gives at most 2,502


class Milvus(SearchEngine):
    """Its client blocks, so it has threads of its own, and a server that hangs holds up nothing else."""

    kind = "vectors"
    title = "Milvus"

    def __init__(self, url: str, settings: SearchSettings) -> None:
        if not find_spec("pymilvus"):
            raise SettingsError("`search.milvus_url` needs the extra `milvus`. Install it with: pip install pymilvus")
        super().__init__(url, settings)
        self._threads = ThreadPoolExecutor(_THREADS, "mishu-milvus")
        self._connecting = threading.Lock()
        self._client: Any = None

    async def close(self) -> None:
        def close() -> None:
            with self._connecting:
                if self._client:
                    self._client.close()

        self._threads.shutdown(wait=False, cancel_futures=True)
        await asyncio.to_thread(close)

    async def exists(self, name: str) -> bool:
        return bool(await self._call(lambda client: client.has_collection(name, timeout=self._settings.engine_timeout)))

    async def open(self, name: str, embedder: str) -> None:
        def open(client: Any) -> None:
            if not client.has_collection(name, timeout=WRITE_SECONDS):
                schema = _schema(client, int(embedder.rpartition("/")[2]))
                client.create_collection(name, schema=schema, consistency_level="Strong", timeout=WRITE_SECONDS)
            if "vector" not in client.list_indexes(name, timeout=WRITE_SECONDS):
                with suppress(_libraries()[0].MilvusException):  # Milvus Lite cannot index an array, and scans it
                    _add_index(client, name, "tags", index_type="INVERTED")
                _add_index(client, name, "vector", index_type="AUTOINDEX", metric_type="COSINE")
            client.load_collection(name, timeout=WRITE_SECONDS)

        await self._call(open)

    async def drop(self, name: str) -> None:
        if await self.exists(name):
            await self._call(lambda client: client.drop_collection(name, timeout=WRITE_SECONDS))

    async def write(self, name: str, records: Sequence[EngineRecord], gone: Sequence[int], version: int) -> None:
        def write(client: Any) -> None:
            if gone:
                client.delete(name, ids=list(gone), timeout=WRITE_SECONDS)
            if records:
                client.upsert(name, list(map(_row, records)), timeout=WRITE_SECONDS)

        await self._call(write)

    async def propose(self, name: str, request: EngineRequest) -> list[int]:
        query = request.query
        conditions = [f"partition_id in {_numbers(request.partition_ids)}"]
        conditions += [f"array_contains_any(tags, {_numbers(group)})" for group in query.tags]
        conditions += [f"id not in {_numbers(request.left_out)}"] if request.left_out else []
        [found] = await self._call(
            lambda client: client.search(
                name,
                [np.asarray(query.vector, np.float32).tolist()],
                filter=" and ".join(conditions),
                limit=query.depth,
                output_fields=["id"],
                anns_field="vector",
                consistency_level="Strong",
                timeout=self._settings.engine_timeout,
            )
        )
        return [hit["id"] for hit in found]

    async def _call(self, work: Callable[[Any], T]) -> T:
        def call() -> T:
            pymilvus, grpc = _libraries()
            try:
                with self._connecting:
                    token, patience = self._settings.milvus_token.get_secret_value(), self._settings.engine_timeout
                    self._client = self._client or pymilvus.MilvusClient(
                        self.url, token=token, timeout=patience, dedicated=True
                    )
                return work(self._client)
            # Only the code is repeated, since the client's messages may hold the token or a whole request.
            except pymilvus.MilvusException as error:
                raise self._failure(
                    f"cannot be reached, or refused (code {getattr(error.code, 'name', error.code)})"
                ) from None
            except grpc.RpcError as error:
                raise self._failure(f"failed ({error.code().name})") from None

        return await asyncio.get_running_loop().run_in_executor(self._threads, call)


def _libraries() -> tuple[Any, Any]:
    os.environ.setdefault("PYTHON_DOTENV_DISABLED", "1")  # or pymilvus loads any .env above it into the environment
    import pymilvus

    logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # it logs a traceback for each failure that we report
    return pymilvus, import_module("grpc")


def _schema(client: Any, width: int) -> Any:
    types, schema = _libraries()[0].DataType, client.create_schema(auto_id=False)
    schema.add_field("id", types.INT64, is_primary=True)
    schema.add_field("partition_id", types.INT64, is_partition_key=True)
    schema.add_field("tags", types.ARRAY, element_type=types.INT64, max_capacity=_MOST_TAGS)
    schema.add_field("vector", types.FLOAT_VECTOR, dim=width)
    return schema


def _add_index(client: Any, name: str, field: str, **options: str) -> None:
    indexes = client.prepare_index_params()
    indexes.add_index(field, index_name=field, **options)
    client.create_index(name, indexes, timeout=WRITE_SECONDS)


def _row(record: EngineRecord) -> dict[str, Any]:
    vector = np.frombuffer(record.vector or b"", np.int8).astype(np.float32).tolist()
    return {"id": record.id, "partition_id": record.partition_id, "tags": record.tags, "vector": vector}


def _numbers(numbers: Iterable[Any]) -> str:
    """Nothing else ever enters an expression."""
    return str([int(number) for number in numbers])
