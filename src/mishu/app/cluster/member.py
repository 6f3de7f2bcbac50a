"""Joining a cluster, as a server or as a worker."""

import asyncio
import logging
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mishu.app.cluster import schema
from mishu.app.cluster.news import News
from mishu.app.cluster.queues import Queues
from mishu.core import cancel_all
from mishu.runtime import digest

if TYPE_CHECKING:
    from mishu.app.wiring import Services

_SERVING = "serving "
_DECLARATIONS = (
    "mishu.yaml",
    "tools/*.py",
    "graphs/*.py",
    *(f"{kind}/*.yaml" for kind in ("agents", "connectors", "datasources", "processes", "teams")),
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Member:
    """`place` is psycopg's arguments for a connection."""

    place: dict[str, Any]
    news: News
    declared: str

    def announce(self, queue: str) -> None:
        self.news.tell(f"{_SERVING}{queue} {self.declared}")


def _digest_of(workspace: Path) -> str:
    """Of the files that say what may be done, and by whom."""
    files = sorted(file for pattern in _DECLARATIONS for file in workspace.glob(pattern) if file.is_file())
    return digest([[file.relative_to(workspace).as_posix(), file.read_bytes().hex()] for file in files])


async def join(services: "Services", stack: AsyncExitStack) -> Member:
    database, runtime = services.database, services.runtime
    await database.write(schema.install)
    queues = Queues(database, services.settings.cluster)
    known = {declared := await asyncio.to_thread(_digest_of, services.workspace)}

    def hear(topic: str) -> None:
        if topic.startswith(_SERVING):
            queue, _, theirs = topic.removeprefix(_SERVING).partition(" ")
            queues.served(queue)
            if theirs not in known:
                known.add(theirs)
                logger.warning("A worker's workspace differs from this one. Deploy the same files, and restart each.")
        else:
            runtime.signals.hear(topic)

    place = dict(database.engine.dialect.create_connect_args(database.engine.url)[1])
    place.pop("context", None)
    news = News(place, hear, queues.listening)
    stack.push_async_callback(cancel_all, [asyncio.create_task(news.run())])
    runtime.dispatcher, runtime.signals.broadcast = queues, news.tell
    services.knowledge.ingestion.hand_over = queues.offer_file
    return Member(place, news, declared)
