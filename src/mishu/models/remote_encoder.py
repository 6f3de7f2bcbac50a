"""An OpenAI-compatible `/embeddings` endpoint."""

import httpx
import numpy as np

from mishu.core import ModelUnavailable
from mishu.models.settings import EmbedderSettings, shown
from mishu.models.values import Vectors

_BATCH = 10  # the most that Qwen's endpoint takes


class RemoteEncoder:
    def __init__(self, settings: EmbedderSettings) -> None:
        key = settings.api_key.get_secret_value()
        self._model = settings.model
        self._url = f"{settings.base_url}/embeddings"
        self._width: int | None = None
        self._client = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=httpx.Timeout(30, connect=5)
        )

    async def close(self) -> None:
        await self._client.aclose()

    async def encode(self, texts: list[str]) -> Vectors:
        try:
            return np.concatenate([await self._ask(texts[at : at + _BATCH]) for at in range(0, len(texts), _BATCH)])
        except httpx.HTTPStatusError as error:
            problem = f"answered HTTP {error.response.status_code}"
        except httpx.HTTPError as error:
            problem = f"cannot be reached ({type(error).__name__})"
        except (ValueError, LookupError, TypeError):
            problem = "did not send one vector of the usual width for each text"
        raise ModelUnavailable(
            f"The embedder at {shown(self._url)} {problem}. "
            "Check `embedder.base_url`, `embedder.model` and `embedder.api_key`."
        )

    async def _ask(self, texts: list[str]) -> Vectors:
        response = await self._client.post(self._url, json={"model": self._model, "input": texts})
        rows = sorted(response.raise_for_status().json()["data"], key=lambda row: row.get("index", 0))
        vectors = np.array([row["embedding"] for row in rows], np.float32)
        self._width = self._width or vectors.shape[1]
        if vectors.shape != (len(texts), self._width) or not vectors.size or not np.isfinite(vectors).all():
            raise ValueError
        return vectors
