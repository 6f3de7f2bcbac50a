"""worker."""

from typing import TYPE_CHECKING, Annotated

import typer

from mishu.cli.common import HERE, Workspace, run_in_workspace, show

if TYPE_CHECKING:
    from mishu.app import Services

Queues = Annotated[
    list[str] | None,
    typer.Option("--queue", metavar="NAME", help="turns, runs, documents, memory or upkeep. Repeat it; all if absent."),
]


def worker(
    workspace: Workspace = HERE,
    queues: Queues = None,
    metrics_port: Annotated[int | None, typer.Option(min=0, max=65535, help="For Prometheus; it takes no key.")] = None,
    host: Annotated[str, typer.Option(help="Where the metrics are served.")] = "127.0.0.1",
) -> None:
    """Do a cluster's runs, ingestion, memory work and scheduled jobs."""
    import asyncio
    import signal

    from mishu.app.background import work
    from mishu.telemetry import stamp_logs

    async def run(services: "Services") -> None:
        stamp_logs(services.observer)
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        if metrics_port is not None:
            show(f"Metrics are at http://{host}:{services.observer.serve(host, metrics_port)}/metrics")
        served = ", ".join(queues) if queues else "every queue"
        await work(services, queues or (), lambda: show(f"Mishu is working for {services.workspace} on {served}"), stop)

    run_in_workspace(workspace, run)
