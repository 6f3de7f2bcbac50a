"""memory."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from mishu.cli.common import HERE, CommandGroup, Tenant, Workspace, run_in_workspace, show

if TYPE_CHECKING:
    from mishu.sdk import UserMemory

T = TypeVar("T")

memory = CommandGroup(help="Inspect, move and erase a person's memory.")

MemoryOwner = Annotated[str, typer.Option("--user", help="Whose memory.")]


@memory.command("list")
def list_facts(user: MemoryOwner = "local", tenant: Tenant = "default", workspace: Workspace = HERE) -> None:
    """List the facts, with the words that each rests on."""
    for fact in _with_memory(workspace, tenant, user, lambda theirs: theirs.facts()):
        show(f"{fact.id}  {fact.at:%Y-%m-%d}  {fact.status:10}  {fact.text}")
        for source in (source for source in fact.sources if source.quote != fact.text):
            show(f"    {source.said_at:%Y-%m-%d}: “{source.quote}”")


@memory.command()
def search(query: str, user: MemoryOwner = "local", tenant: Tenant = "default", workspace: Workspace = HERE) -> None:
    """Search messages and facts."""
    for hit in _with_memory(workspace, tenant, user, lambda theirs: theirs.search(query)):
        show(f"{hit.id}  {hit.at:%Y-%m-%d}  {hit.score:.2f}  {' '.join(hit.text.split())[:200]}")


@memory.command()
def erase(
    id: Annotated[str | None, typer.Option(help="A message's or a fact's.")] = None,
    session: Annotated[str | None, typer.Option(help="A whole conversation.")] = None,
    containing: Annotated[str | None, typer.Option(help="Whatever holds these words.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Everything about the person.")] = False,
    user: MemoryOwner = "local",
    tenant: Tenant = "default",
    workspace: Workspace = HERE,
) -> None:
    """Erase memories for good."""
    gone = _with_memory(
        workspace, tenant, user, lambda m: m.erase(id=id, session_id=session, containing=containing, all=everything)
    )
    show(f"Erased {len(gone.messages)} messages, {len(gone.facts)} facts and the content of {gone.runs} runs.")


@memory.command()
def export(folder: Path, user: MemoryOwner = "local", tenant: Tenant = "default", workspace: Workspace = HERE) -> None:
    """Write MEMORY.md, memory/YYYY-MM-DD.md and DREAMS.md into a folder."""
    from mishu.core import InvalidInput

    files = _with_memory(workspace, tenant, user, lambda theirs: theirs.export())
    if taken := next((folder / name for name in files if (folder / name).exists()), None):
        raise InvalidInput(f"{taken} exists. Export into an empty folder.")
    try:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
    except OSError as error:
        raise InvalidInput(f"{folder} cannot be written: {error.strerror}. Choose another folder.") from None
    show(f"Wrote {len(files)} files into {folder}.")


@memory.command("import")
def load(folder: Path, user: MemoryOwner = "local", tenant: Tenant = "default", workspace: Workspace = HERE) -> None:
    """Read such files from a folder. Importing again adds only what is new."""
    from mishu.core import InvalidInput
    from mishu.declarations import read_text

    paths = [path for path in folder.glob("*") if path.name.upper() in ("MEMORY.MD", "DREAMS.MD")]
    paths += folder.glob("memory/[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*.[mM][dD]")
    if not (files := {path.relative_to(folder).as_posix(): read_text(path) for path in paths}):
        raise InvalidInput(f"{folder} has no MEMORY.md, DREAMS.md or memory/YYYY-MM-DD.md. Check the path.")
    loaded = _with_memory(workspace, tenant, user, lambda theirs: theirs.load(files))
    show(f"Read {loaded.facts} facts and {loaded.messages} messages.")


@memory.command()
def consolidate(user: MemoryOwner = "local", tenant: Tenant = "default", workspace: Workspace = HERE) -> None:
    """Merge repeats, mark contradictions and retire faded events, now."""
    report = _with_memory(workspace, tenant, user, lambda theirs: theirs.consolidate())
    show("\n".join(f"{change.what}: {' / '.join(change.texts)}" for change in report.changes) or "Nothing to change.")


def _with_memory(workspace: Path, tenant: str, user: str, work: Callable[["UserMemory"], Awaitable[T]]) -> T:
    from mishu.sdk import Mishu

    return run_in_workspace(workspace, lambda services: work(Mishu(services).user(user, tenant=tenant).memory))
