"""doctor, backup, restore, migrate, storage and reindex."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mishu.cli.common import HERE, CommandGroup, Workspace, note, progress, run_in_workspace, show, warn

if TYPE_CHECKING:
    from mishu.workspace import Services


Archive = Annotated[Path, typer.Argument(metavar="FILE", help="The backup, a ZIP file.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]

_GRACE_SECONDS = 1

storage = CommandGroup(help="Look after the originals and the engines' indexes.")


def doctor(
    workspace: Workspace = HERE,
    timeout: Annotated[float, typer.Option(min=0.1, metavar="SECONDS", help="For each check.")] = 30,
) -> None:
    """Check the settings, models, database, disk, Redis, storage, data sources, connectors and runs."""
    import asyncio
    import logging
    import os
    import threading

    from mishu.ops.doctor import Doctor

    async def report() -> int:
        examiner = Doctor(workspace, timeout)
        findings = await examiner.examine()
        for finding in findings:
            show(f"{finding.level:8} {finding.subject}: {finding.text}")
        if examiner.gave_up:
            # Python waits for its threads before it exits, and one that hangs cannot be stopped.
            leave = threading.Timer(_GRACE_SECONDS, os._exit, [1])
            leave.daemon = True
            leave.start()
        return int(any(finding.level == "broken" for finding in findings))

    # Log lines would repeat the report, without its care for secrets.
    logging.disable()
    try:
        raise typer.Exit(asyncio.run(report()))
    finally:
        logging.disable(logging.NOTSET)


def backup(file: Archive, workspace: Workspace = HERE) -> None:
    """Write the database, the originals and the workspace's files to one archive. A server may be running."""
    from mishu.ops.backup import back_up

    done = back_up(workspace, file)
    warn(done.warnings)
    show(f"Wrote {file}, with {len(done.manifest.files)} files. It is not encrypted, so keep it safe.")


def restore(
    file: Archive,
    workspace: Workspace = HERE,
    replace: Annotated[bool, typer.Option("--replace", help="Replace what is there, and keep it aside.")] = False,
) -> None:
    """Verify a backup and put it in a workspace that is not being served."""
    from mishu.ops.restore import restore as restore_backup

    done = restore_backup(workspace, file, replace)
    warn(done.warnings)
    show(f"Restored the backup of {done.manifest.created_at:%Y-%m-%d %H:%M} UTC to {workspace.resolve()}.")
    if done.aside:
        show(f"What it replaced is in {done.aside}. Delete that when you no longer need it.")


def migrate(
    to: Annotated[
        str | None, typer.Option(metavar="URL", help="An empty database: postgresql://USER:PASSWORD@HOST/NAME.")
    ] = None,
    workspace: Workspace = HERE,
    back: Annotated[bool, typer.Option("--back", help="Return to the SQLite file, as it was when migrated.")] = False,
) -> None:
    """Copy the embedded database to PostgreSQL, and verify the copy. Stop the server first."""
    import asyncio

    from mishu.ops.migrate import migrate as move
    from mishu.ops.migrate import migrate_back

    if back == bool(to):
        raise typer.BadParameter("Give either --to or --back.")
    if not to:
        file = asyncio.run(migrate_back(workspace))
        show(
            f"{file} can be served again. It lacks what PostgreSQL has stored since, and holds what was erased there.\n"
            "Once the store in PostgreSQL is gone for good, run `mishu storage take-over`."
        )
        return

    def stage(label: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
        note(f"{label}: {total:,}")
        return progress(label, total)

    # Not `asyncio.run`, under which Ctrl-C would wait until the copy had been committed.
    with closing(asyncio.new_event_loop()) as loop:
        done = loop.run_until_complete(move(workspace, to, stage))
    warn(done.warnings)
    show(f"Copied and verified {sum(done.rows.values()):,} rows in {len(done.rows)} tables.")
    if done.originals is None:
        show("The originals stay in .mishu/files, which every server must be able to reach.")
    else:
        show(f"The bucket has {done.originals:,} originals, so .mishu/files is no longer needed.")
    show(
        "Now set `database.url` (MISHU_DATABASE_URL) to the new address, and serve.\n"
        f"{done.source} is closed. Erasure will not reach it, so delete it once you no longer need it."
    )


@storage.command("take-over")
def take_over(workspace: Workspace = HERE, yes: Yes = False) -> None:
    """Let a restored or copied store delete the originals and indexes that it came with."""
    from mishu.workspace.storage import take_over as take_over_store

    if not yes:
        typer.confirm(
            "If the store that this one was copied from is still in use, it will lose data. Is it gone for good?",
            abort=True,
        )
    warn(
        run_in_workspace(
            workspace, lambda services: take_over_store(services.settings, services.database, services.files)
        )
    )
    show("This store has taken over, and deletion and erasure reach all of its originals.")


@storage.command()
def prune(workspace: Workspace = HERE, yes: Yes = False) -> None:
    """Delete the originals that belong to nothing in this database."""

    async def remove(services: "Services") -> int:
        if strays := await services.files.strays():
            if not yes:
                show("\n".join(strays))
                typer.confirm(
                    f"Another store that uses the same place may need them. Delete these {len(strays):,}?", abort=True
                )
            await services.files.prune(strays)
        return len(strays)

    show(f"Originals deleted: {run_in_workspace(workspace, remove):,}.")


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
        while await services.knowledge.rereader.next_document():
            pass
        await rebuild.run(_Progress())
        show("The indexes are rebuilt.")
        if await rebuild.unused():
            show(
                "Those of other settings are still kept. Once every server and worker runs with these settings, "
                "drop them with `mishu reindex --prune`."
            )

    run_in_workspace(workspace, run)
