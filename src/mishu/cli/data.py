"""datasource add, check and sql."""

import sys
from collections.abc import Sized
from typing import TYPE_CHECKING, Annotated

import typer

from mishu.cli.common import HERE, AsJson, CommandGroup, Tenant, Workspace, note, run_in_workspace, show, show_json

if TYPE_CHECKING:
    from mishu.core import Rows
    from mishu.workspace import Services

datasource = CommandGroup(help="Business databases that people can ask about.")

_SHOWN_ROWS = 50


@datasource.command()
def add(
    url: Annotated[str, typer.Argument(help="A database URL, or the path of a SQLite file.")],
    name: Annotated[str | None, typer.Option(help="The database's own if absent.")] = None,
    workspace: Workspace = HERE,
) -> None:
    """Draft datasources/NAME.yaml from a database."""
    import asyncio

    from mishu.capabilities.data import add_datasource

    if not workspace.is_dir():
        raise typer.BadParameter(f"there is no workspace at {workspace}")
    file, drafted, variable = asyncio.run(add_datasource(workspace, url, name))
    columns = {
        f"{table}.{own}": said
        for table, one in drafted["tables"].items()
        for own, said in one.get("columns", {}).items()
    }
    show(f"Wrote {file}: " + ", ".join(f"{len(drafted[part])} {part}" for part in ("tables", "joins", "dimensions")))
    for key, label in (("mask", "Masked"), ("hidden", "Hidden")):
        if chosen := [path for path, said in columns.items() if key in said]:
            show(f"{label}: {', '.join(chosen)}")
    if variable:
        show(f"The password was not written down. Set {variable} to the URL wherever Mishu runs.")
    show("Only the role admin may use it. To open it, name other roles under `roles` in that file.")
    show("Read it over first, add metrics, and run `mishu datasource check`.")


@datasource.command()
def check(workspace: Workspace = HERE) -> None:
    """Check every dictionary against its database, and show who may use it."""
    from mishu.capabilities.data import inherited_in

    async def run(services: "Services") -> None:
        if not services.data_service.sources:
            show("This workspace has no data sources. Add one with `mishu datasource add`.")
        for name, source in services.data_service.sources.items():
            tables, metrics = _count(await source.check(), "table"), _count(source.dictionary.metrics, "metric")
            show(f"{name}: {tables} and {metrics} are in order")
            show(f"  for {', '.join(source.dictionary.roles) or 'everyone'}")
            for table, inherited in inherited_in(source).items():
                for setting, origins in inherited:
                    if origins:
                        show(f"  {table} follows the {setting} of {', '.join(origins)}")

    run_in_workspace(workspace, run)


@datasource.command()
def sql(
    source: str,
    query: str,
    user: Annotated[str, typer.Option(help="Whose row rules and masks apply.")] = "local",
    as_json: AsJson = False,
    tenant: Tenant = "default",
    workspace: Workspace = HERE,
) -> None:
    """Run a SELECT through the guard, to see what a person would get."""

    async def run(services: "Services") -> "Rows":
        return await services.data_service.sql(await services.users.principal(tenant, user), source, query)

    rows = run_in_workspace(workspace, run)
    if as_json:
        show_json(rows)
    else:
        show_table(rows)


def show_table(rows: "Rows") -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(name), overflow="fold") for name in rows.columns))
    for row in rows.rows[:_SHOWN_ROWS]:
        table.add_row(*(Text("" if value is None else str(value)) for value in row))
    console = Console(color_system=None, width=None if sys.stdout.isatty() else 200)
    with console.capture() as drawn:
        console.print(table)
    show(drawn.get(), end="")
    if rows.truncated or len(rows.rows) > _SHOWN_ROWS:
        note("There are more rows than are shown.")


def _count(things: Sized, noun: str) -> str:
    return f"{len(things)} {noun}{'s' * (len(things) != 1)}"
