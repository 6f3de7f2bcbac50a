"""Scoring how well a passage answers a query, by reading both at once."""

import asyncio
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import httpx

from mishu.core import ModelUnavailable
from mishu.core.addresses import redacted_url
from mishu.models.model_files import silence_libraries
from mishu.models.settings import RerankerSettings

if TYPE_CHECKING:
    from mishu.models.local_encoder import LocalEncoder

_RETRY_SECONDS = 60

logger = logging.getLogger(__name__)


class Reranker:
    """Loads on first use. After a failure it refuses at once for a minute."""

    def __init__(self, settings: RerankerSettings, workspace: Path) -> None:
        self._settings = settings
        self._workspace = workspace
        self._local: LocalEncoder | None = None
        self._loading = asyncio.Lock()
        self._problem = ""
        self._retry_at = 0.0

    async def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """From 0 to 1."""
        if self._settings.provider == "none":
            raise ModelUnavailable("There is no reranker. Set `reranker.provider`.")
        if time.monotonic() < self._retry_at:
            raise ModelUnavailable(self._problem)
        try:
            return await (self._here if self._settings.provider == "local" else self._remote)(query, list(texts))
        except ModelUnavailable as error:
            logger.warning("Searching without the reranker. %s", error)
            self._problem, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
            raise

    async def _here(self, query: str, texts: list[str]) -> list[float]:
        def load() -> "LocalEncoder":
            silence_libraries()
            from mishu.models.local_encoder import LocalEncoder

            return LocalEncoder(self._settings.model, self._workspace, "reranker")

        async with self._loading:
            local = self._local = self._local or await asyncio.to_thread(load)
        return await asyncio.to_thread(local.judge, query, texts)

    async def _remote(self, query: str, texts: list[str]) -> list[float]:
        settings, key = self._settings, self._settings.api_key.get_secret_value()
        body = {"model": settings.model, "query": query, "documents": texts}
        try:
            async with httpx.AsyncClient(
                headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=30
            ) as client:
                rows = (
                    (await client.post(f"{settings.base_url}/rerank", json=body)).raise_for_status().json()["results"]
                )
            scores = {row["index"]: min(1.0, max(0.0, float(row["relevance_score"]))) for row in rows}
            return [scores[at] for at in range(len(texts))]
        except (httpx.HTTPError, ValueError, LookupError, TypeError) as error:
            raise ModelUnavailable(
                f"The reranker at {redacted_url(str(settings.base_url))} failed ({type(error).__name__}). "
                "Check `reranker.base_url`, `reranker.model` and `reranker.api_key`."
            ) from error
