"""Joining a cluster, as a server or as a worker."""

import asyncio
import logging
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mishu.cluster.pubsub import PubSub
from mishu.cluster.queues import Queues, install
from mishu.cluster.settings import ClusterSettings
from mishu.core import cancel_all
from mishu.runtime import Runtime, digest
from mishu.store import Database

_SERVING = "serving "
_DECLARATIONS = (
    "mishu.yaml",
    "tools/*.py",
    "graphs/*.py",
    *(f"{kind}/*.yaml" for kind in ("agents", "connectors", "datasources", "processes", "teams")),
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClusterMember:
    """`place` is psycopg's arguments for a connection."""

    settings: ClusterSettings
    place: dict[str, Any]
    pubsub: PubSub
    queues: Queues
    declared: str

    def announce(self, queue: str) -> None:
        self.pubsub.tell(f"{_SERVING}{queue} {self.declared}")


def _digest_of(workspace: Path) -> str:
    """Of the files that say what may be done, and by whom."""
    files = sorted(file for pattern in _DECLARATIONS for file in workspace.glob(pattern) if file.is_file())
    return digest([[file.relative_to(workspace).as_posix(), file.read_bytes().hex()] for file in files])


async def join(
    settings: ClusterSettings, workspace: Path, database: Database, runtime: Runtime, stack: AsyncExitStack
) -> ClusterMember:
    await database.write(install)
    queues = Queues(database, settings)
    known = {declared := await asyncio.to_thread(_digest_of, workspace)}

    def receive(topic: str) -> None:
        if topic.startswith(_SERVING):
            queue, _, theirs = topic.removeprefix(_SERVING).partition(" ")
            queues.served(queue)
            if theirs not in known:
                known.add(theirs)
                logger.warning("A worker's workspace differs from this one. Deploy the same files, and restart each.")
        else:
            runtime.signals.receive(topic)

    place = dict(database.engine.dialect.create_connect_args(database.engine.url)[1])
    place.pop("context", None)
    pubsub = PubSub(place, receive, queues.listening)
    stack.push_async_callback(cancel_all, [asyncio.create_task(pubsub.run())])
    runtime.dispatcher, runtime.signals.broadcast = queues, pubsub.tell
    return ClusterMember(settings, place, pubsub, queues, declared)
