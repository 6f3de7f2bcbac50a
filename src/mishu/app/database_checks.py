"""What the doctor asks of Mishu's own database."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from mishu.app.settings import Settings
from mishu.app.workspace import require_restored
from mishu.core import Unavailable
from mishu.retention.stuck_runs import stuck_runs
from mishu.store import open_database
from mishu.store.snapshots import embedded_file
from mishu.store.tables import document_versions as versions
from mishu.store.tables import documents, extractions


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "broken", "skipped"]
    subject: str
    text: str


async def check_database(workspace: Path, settings: Settings) -> list[Finding]:
    url = settings.database.url.get_secret_value()
    require_restored(workspace, url)
    file = embedded_file(url, workspace)
    if file and not file.exists():
        opened = Finding(
            "warning", "database", f"{file} was absent and is now empty. If it had data, restore a backup."
        )
    else:
        opened = Finding("ok", "database", f"{file or 'PostgreSQL'} answers, and its format is current.")
    database = await open_database(url, workspace)
    try:
        if file:
            await database.read(_require_whole)
        minutes = settings.retention.stuck_minutes
        found = await database.read(lambda c: [_documents(c), _extractions(c), _runs(c, minutes)])
        return [opened, *found, *([await database.read(_workers)] if settings.cluster.enabled and not file else [])]
    finally:
        await database.close()


def _require_whole(connection: sa.Connection) -> None:
    try:
        verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
    except sa.exc.DatabaseError as error:
        verdict = error.orig
    if verdict != "ok":
        raise Unavailable(f"The file is damaged: {verdict}. Put a backup in its place with `mishu restore --replace`.")


def _documents(connection: sa.Connection) -> Finding:
    later = versions.alias()
    mended = sa.exists().where(later.c.document_id == versions.c.document_id, later.c.version > versions.c.version)
    query = sa.select(documents.c.kb, documents.c.name, versions.c.problem).join(versions)
    failed = connection.execute(query.where(versions.c.state == "failed", ~mended).order_by(documents.c.id)).all()
    if not failed:
        return Finding("ok", "documents", "None has failed.")
    kb, name, problem = failed[0]
    text = f"{len(failed)} could not be read. Upload each again, or delete it. The first is {kb}/{name}: {problem}"
    return Finding("warning", "documents", text)


def _extractions(connection: sa.Connection) -> Finding:
    failed = extractions.c.problem.is_not(None)
    count, retried = connection.execute(
        sa.select(sa.func.count(), sa.func.count(extractions.c.due_at)).where(failed)
    ).one()
    if not count:
        return Finding("ok", "extractions", "None has failed.")
    problem = connection.scalar(
        sa.select(extractions.c.problem).where(failed).order_by(extractions.c.seq.desc()).limit(1)
    )
    return Finding(
        "warning",
        "extractions",
        f"{count} failed, and {count - retried} of them were given up. Mend the model, then retry with "
        f"POST /v1/memory/extraction as each person. The latest cause: {problem}",
    )


def _runs(connection: sa.Connection, minutes: float) -> Finding:
    if not (stuck := stuck_runs(connection, minutes)):
        return Finding("ok", "runs", "None is stuck.")
    return Finding(
        "broken",
        "runs",
        f"{len(stuck)} stuck, with no event for {minutes:g} minutes: {', '.join(run.id for run in stuck[:3])}. "
        "If no server is running, `mishu serve` resumes them. Otherwise see `mishu runs show`, or cancel them.",
    )


def _workers(connection: sa.Connection) -> Finding:
    beating = sa.text("SELECT count(*) FROM procrastinate_workers WHERE last_heartbeat > now() - interval '30 seconds'")
    if sa.inspect(connection).has_table("procrastinate_workers") and connection.scalar(beating):
        return Finding("ok", "workers", "At least one is running.")
    return Finding("warning", "workers", "None is running, so no message can be answered. Start `mishu worker`.")
