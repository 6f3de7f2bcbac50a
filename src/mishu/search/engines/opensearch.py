"""Keywords in OpenSearch or Elasticsearch.

Their own BM25 would count rarity over every tenant. So an entry's saturated counts are stored as `rank_features`, and
the query brings each term's rarity among what the asker may read.
"""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

import httpx
import numpy as np

from mishu.search.bm25 import saturation, unpack
from mishu.search.engines.engine import WRITE_SECONDS, EngineRecord, EngineRequest, SearchEngine
from mishu.search.types import SearchSettings

_MAPPINGS = {
    "dynamic": "strict",
    "_source": {"enabled": False},
    "properties": {
        "entry": {"type": "long", "index": False},
        "partition": {"type": "keyword", "doc_values": False},
        "tags": {"type": "keyword", "doc_values": False},
        "terms": {"type": "rank_features"},
    },
}
# So long is a deletion remembered, and outranks an older write that arrives late.
_SETTINGS = {"index.gc_deletes": "10m"}


class OpenSearch(SearchEngine):
    """Writes go through an alias, since a write to a lost index would quietly create an empty one."""

    kind = "keywords"
    title = "OpenSearch"

    def __init__(self, url: str, settings: SearchSettings) -> None:
        super().__init__(url, settings)
        user = settings.opensearch_user
        self._client = httpx.AsyncClient(
            base_url=url,
            auth=(user, settings.opensearch_password.get_secret_value()) if user else None,
            timeout=httpx.Timeout(WRITE_SECONDS, connect=settings.engine_timeout),
        )

    async def close(self) -> None:
        await self._client.aclose()

    async def exists(self, name: str) -> bool:
        found = await self._ask("GET", f"/{name}/_alias", ["index_not_found_exception"])
        return name in found

    async def open(self, name: str, embedder: str) -> None:
        if not await self.exists(name):
            await self._delete(_alias(name))
            index = {"settings": _SETTINGS, "mappings": _MAPPINGS, "aliases": {_alias(name): {}}}
            await self._ask("PUT", f"/{name}", ["resource_already_exists_exception"], json=index)

    async def drop(self, name: str) -> None:
        await self._delete(name)
        await self._delete(_alias(name))

    async def write(self, name: str, records: Sequence[EngineRecord], gone: Sequence[int], version: int) -> None:
        order = {"version": version, "version_type": "external_gte"}
        lines: list[dict[str, Any]] = [{"delete": {"_id": str(id), **order}} for id in gone]
        for record in records:
            lines += [{"index": {"_id": str(record.id), "require_alias": True, **order}}, _document(record)]
        done = await self._ask(
            "POST",
            f"/{_alias(name)}/_bulk?refresh=true&filter_path=errors,items.*.error.type",
            content="".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines),
            headers={"Content-Type": "application/x-ndjson"},
        )
        refusals = {_cause(outcome) for item in done.get("items", ()) for outcome in item.values()}
        if done.get("errors", True):
            raise self._failure(f"refused a write ({', '.join(sorted(refusals))})")

    async def propose(self, name: str, request: EngineRequest) -> list[int]:
        query, statistics = request.query, request.statistics
        used = statistics.only(np.flatnonzero(statistics.frequencies))
        if not len(used.terms) and not query.tags:
            return []
        wanted = {
            "filter": [
                {"terms": {"partition": list(map(str, request.partition_ids))}},
                *({"terms": {"tags": list(map(str, group.tolist()))}} for group in query.tags),
            ],
            "must_not": {"ids": {"values": list(map(str, request.left_out))}},
            "should": [
                {"rank_feature": {"field": f"terms.{term}", "linear": {}, "boost": rarity}}
                for term, rarity in zip(used.terms.tolist(), used.rarity.tolist(), strict=True)
            ],
            # A narrow scope's entries may be wanted although they share no term with the query.
            "minimum_should_match": 0 if query.tags else 1,
        }
        body = {"query": {"bool": wanted}, "sort": ["_score", {"entry": "desc"}], "size": query.depth}
        found = await self._ask(
            "POST",
            f"/{name}/_search?allow_partial_search_results=false",
            json={**body, "track_total_hits": False},
            timeout=self._settings.engine_timeout,
        )
        try:
            return [int(hit["_id"]) for hit in found["hits"]["hits"]]
        except (LookupError, TypeError, ValueError):
            raise self._failure("did not answer as a search server does") from None

    async def _delete(self, name: str) -> None:
        await self._ask("DELETE", f"/{name}", ["index_not_found_exception"])

    async def _ask(self, method: str, path: str, harmless: Collection[str] = (), **options: Any) -> dict[str, Any]:
        try:
            response = await self._client.request(method, path, **options)
        except httpx.HTTPError as error:
            raise self._failure(f"cannot be reached ({type(error).__name__})") from None
        try:
            body = response.json()
        except ValueError:
            body = None
        if isinstance(body, dict) and (response.is_success or _cause(body) in harmless):
            return body
        raise self._failure(f"answered HTTP {response.status_code} ({_cause(body)})")


def _alias(name: str) -> str:
    return f"{name}_write"


def _document(record: EngineRecord) -> dict[str, Any]:
    terms, counts = unpack(record.terms)
    weights = saturation(counts, record.length, record.average_length).tolist()
    return {
        "entry": record.id,
        "partition": str(record.partition_id),
        "tags": list(map(str, record.tags)),
        "terms": {term: float(f"{weight:.3g}") for term, weight in zip(terms.tolist(), weights, strict=True)},
    }


def _cause(body: Any) -> str:
    """Only the error's type, since its reason may repeat the request's credentials."""
    error = body.get("error") if isinstance(body, dict) else None
    kind = str(error.get("type")) if isinstance(error, dict) else ""
    return kind if re.fullmatch(r"\w{1,80}", kind) else "no cause given"
