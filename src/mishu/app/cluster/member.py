"""Joining a cluster, as a server or as a worker."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mishu.app.cluster import schema
from mishu.app.cluster.news import News
from mishu.app.cluster.queues import Queues
from mishu.core import cancel_all

if TYPE_CHECKING:
    from mishu.app.wiring import Services

_SERVING = "serving "


@dataclass(frozen=True)
class Member:
    """`place` is psycopg's arguments for a connection."""

    place: dict[str, Any]
    news: News

    def announce(self, queue: str) -> None:
        self.news.tell(_SERVING + queue)


async def join(services: "Services", stack: AsyncExitStack) -> Member:
    database, runtime = services.database, services.runtime
    await database.write(schema.install)
    queues = Queues(database, services.settings.cluster)

    def hear(topic: str) -> None:
        if topic.startswith(_SERVING):
            queues.served(topic.removeprefix(_SERVING))
        else:
            runtime.signals.hear(topic)

    place = dict(database.engine.dialect.create_connect_args(database.engine.url)[1])
    place.pop("context", None)
    news = News(place, hear, queues.listening)
    stack.push_async_callback(cancel_all, [asyncio.create_task(news.run())])
    runtime.dispatcher, runtime.signals.broadcast = queues, news.tell
    services.knowledge.ingestion.hand_over = queues.offer_file
    return Member(place, news)
