"""Getting a connector's document, and the address of the API that it describes."""

import asyncio
from pathlib import Path
from urllib.parse import urljoin

import httpx

from mishu.connectors.openapi.document import MAX_BYTES, Document, Unsupported
from mishu.connectors.openapi.exchange import receive
from mishu.connectors.settings import ConnectorSettings, check_base_url, is_url, shown
from mishu.core import ServiceUnavailable, SettingsError


async def load_document(client: httpx.AsyncClient, name: str, settings: ConnectorSettings, workspace: Path) -> Document:
    place = settings.openapi
    assert place
    if not is_url(place):
        return await asyncio.to_thread(_from_file, name, workspace, place)
    # The keys are the API's, and a document kept elsewhere is not owed them.
    headers = settings.plain_headers() if _origin(settings.base_url or place) == _origin(place) else {}
    failure = f"The connector '{name}' cannot fetch {shown(place)}"
    try:
        received = await receive(client, httpx.Request("GET", place, headers=headers), settings.timeout, MAX_BYTES)
    except (httpx.RequestError, TimeoutError) as error:
        raise ServiceUnavailable(
            f"{failure} ({type(error).__name__}). Check `openapi`, and that the server is up."
        ) from None
    if not received.response.is_success:
        status = received.response.status_code
        raise ServiceUnavailable(
            f"{failure}: it answered {status}. Check `headers`, and that `openapi` is the final address."
        )
    return await asyncio.to_thread(Document, received.body, shown(place))


def base_url_of(document: Document, name: str, settings: ConnectorSettings) -> str:
    if settings.base_url:
        return settings.base_url
    fetched_from = shown(settings.openapi) if settings.openapi and is_url(settings.openapi) else ""
    try:
        url = check_base_url(urljoin(fetched_from, document.server()))
    except (Unsupported, ValueError):
        raise SettingsError(f"The document of the connector '{name}' gives no full address. Set `base_url`.") from None
    if fetched_from and _origin(url) != _origin(fetched_from):
        raise SettingsError(
            f"The document of the connector '{name}' sends calls to another server, {url}. Set `base_url` to agree."
        )
    return url


def _from_file(name: str, workspace: Path, place: str) -> Document:
    path = workspace / place
    if not path.resolve().is_relative_to(workspace.resolve()):
        raise SettingsError(f"The connector '{name}' names {place}, which is outside the workspace. Copy it in.")
    try:
        with path.open("rb") as file:
            return Document(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise SettingsError(
            f"The connector '{name}' cannot read {path}: {error.strerror}. Give `openapi` as a path from the workspace."
        ) from None


def _origin(text: str) -> tuple[str, str, int | None]:
    url = httpx.URL(text)
    return url.scheme, url.host, url.port
