"""ingest, sync and parse."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mishu.cli.common import HERE, AsJson, Roles, Tenant, Workspace, local_admin, note, progress, run_in_workspace, show

if TYPE_CHECKING:
    from mishu.capabilities.knowledge import FileResult
    from mishu.workspace import Services


def ingest(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")],
    kb: Annotated[str, typer.Option(help="The knowledge base; it is created if new.")],
    roles: Roles = None,
    tenant: Tenant = "default",
    workspace: Workspace = HERE,
) -> None:
    """Add documents, skipping unchanged files. With --role, only people who have one of the roles may read them."""
    from mishu.capabilities.knowledge import FileResult, check_base_name
    from mishu.core import Conflict, InvalidInput

    async def run(services: "Services") -> bool:
        operator = local_admin(tenant, roles or ())
        check_base_name(kb)
        files, results, seen = _files(paths), list[FileResult](), dict[str, Path]()
        if not files:
            raise InvalidInput("There are no documents at these paths. Check them.")
        with progress("Reading", len(files)) as advance:
            for number, (name, path) in enumerate(files, 1):
                try:
                    if seen.setdefault(name, path) != path:
                        raise InvalidInput(f"{path} has the same name as {seen[name]}. Ingest a folder above both.")
                    if roles and path.resolve().is_relative_to((services.workspace / "knowledge").resolve()):
                        raise InvalidInput(
                            f"{path} is in knowledge/, whose files get their base's roles. Move it out, or set "
                            "`knowledge.bases.<base>.roles`."
                        )
                    added = await services.knowledge.folders.add_file(operator, kb, name, path, roles or None)
                except (InvalidInput, Conflict) as error:
                    added = [FileResult(name, error=error)]
                for result in added:
                    note(f"[{number}/{len(files)}] {_outcome(result)}")
                results += added
                advance(1)
        ids = [result.document.id for result in results if result.document]
        if waiting := await services.index.waiting(ids):
            with progress("Indexing", sum(waiting.values())) as advance:
                await services.index.embed_now(waiting, advance)
        show(f"{len(ids)} of {len(results)} documents are in the base '{kb}'.")
        return len(ids) == len(results)

    if not run_in_workspace(workspace, run):
        raise typer.Exit(1)


def _outcome(result: "FileResult") -> str:
    if not (document := result.document):
        return f"Error: {result.error}"
    passages = f"{document.chunks} passage{'s' * (document.chunks != 1)}" if result.changed else "unchanged"
    return f"{result.name}: version {document.version}, {passages}" + ", waiting for approval" * (
        document.status == "pending"
    )


def sync(
    delete_missing: Annotated[
        str | None, typer.Option(metavar="BASE", help="Then delete its documents whose files have gone, for good.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Delete them without asking.")] = False,
    tenant: Tenant = "default",
    workspace: Workspace = HERE,
) -> None:
    """Read what has changed in the workspace's knowledge/ folder."""

    async def run(services: "Services") -> None:
        operator, folders = local_admin(tenant), services.knowledge.folders
        await services.read_folders()
        show("The folders have been read.")
        if delete_missing is None:
            return
        if not (names := await folders.missing(operator, delete_missing)):
            show(f"The base '{delete_missing}' has no missing documents.")
            return
        show("\n".join(names))
        if not yes:
            typer.confirm(f"Delete these {len(names)} from '{delete_missing}', with every version?", abort=True)
        deleted = await folders.delete_missing(services.workspace / "knowledge", operator, delete_missing, len(names))
        show(f"Deleted: {len(deleted)}.")

    run_in_workspace(workspace, run)


def _files(paths: list[Path]) -> list[tuple[str, Path]]:
    from mishu.capabilities.knowledge import files_in
    from mishu.documents import SUFFIXES

    files = []
    for given in dict.fromkeys(paths):
        for name, path in files_in(given):
            if path == given or path.suffix.lower() in SUFFIXES:
                files.append((name, path))
            else:
                note(f"Skipped {path}: files with its suffix are not read.")
    return files


def parse(file: Path, as_json: AsJson = False, workspace: Workspace = HERE) -> None:
    """Show how a file is read."""
    import asyncio
    import json
    import os

    from mishu import documents
    from mishu.capabilities.knowledge import read_file
    from mishu.workspace import load_settings

    async def by_service(parser: documents.Parser) -> list[documents.Block]:
        try:
            return await parser.parse(file.name, data)
        finally:
            await parser.close()

    settings, data = load_settings(workspace, os.environ).knowledge.parser, read_file(file)
    is_builtin = settings.provider == "builtin"
    blocks = documents.parse(file.name, data) if is_builtin else asyncio.run(by_service(documents.Parser(settings)))
    if as_json:
        print(json.dumps({"blocks": [block.model_dump(mode="json") for block in blocks]}, ensure_ascii=False, indent=2))
        return
    for block in blocks:
        show(f"[{block.type}{f', page {block.page}' if block.page else ''}]\n{block.text}\n")
