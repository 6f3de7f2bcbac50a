"""The work that goes on between requests."""

from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from mishu.app.retention import start_upkeep
from mishu.telemetry import acting

if TYPE_CHECKING:
    from mishu.app.wiring import Services


async def start_background(services: "Services", stack: AsyncExitStack, recover: bool) -> None:
    stack.push_async_callback(services.runtime.close)
    services.runtime.open(recover)
    if recover:
        await services.analytics.check()
        with acting(observer=services.observer):
            services.memory.open()
            services.knowledge.open()
            start_upkeep(services, stack)
