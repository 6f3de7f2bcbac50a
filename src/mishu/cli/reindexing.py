"""reindex."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from mishu.cli.common import HERE, Workspace, note, run_in_workspace, show

if TYPE_CHECKING:
    from mishu.app import Services

_LINE_SECONDS = 5


class _Progress:
    """Lines and not a bar, since a rebuild may run for days with its output in a log."""

    def __init__(self) -> None:
        self._last = ("", 0)
        self._due = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if (stage, done) != self._last and (stage != self._last[0] or done == total or time.monotonic() > self._due):
            note(f"{stage}: {done:,} of {total:,}")
            self._last, self._due = (stage, done), time.monotonic() + _LINE_SECONDS


def reindex(
    workspace: Workspace = HERE,
    prune: Annotated[
        bool, typer.Option("--prune", help="Instead, drop the vectors and indexes that these settings do not use.")
    ] = False,
) -> None:
    """Rebuild the search indexes, with the embedder in the settings. Servers go on answering meanwhile."""

    async def run(services: "Services") -> None:
        rebuild = services.index.rebuild()
        if prune:
            for feed in await rebuild.prune(_Progress()):
                note(f"Warning: {feed.name} at {feed.place} is no longer kept up. Delete it there.")
            show("Only what these settings use is left.")
            return
        await rebuild.run(_Progress())
        show("The indexes are rebuilt.")
        if await rebuild.unused():
            show(
                "Those of other settings are still kept. Once every server and worker runs with these settings, "
                "drop them with `mishu reindex --prune`."
            )

    run_in_workspace(workspace, run)
