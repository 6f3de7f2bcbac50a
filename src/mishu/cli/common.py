"""Options and helpers that the commands share."""

import re
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand

if TYPE_CHECKING:
    import asyncio

    from pydantic import BaseModel

    from mishu.core import Principal
    from mishu.workspace import Services

T = TypeVar("T")
Command = TypeVar("Command", bound=Callable[..., Any])

Workspace = Annotated[Path, typer.Option("--workspace", "-w", metavar="DIR", help="The workspace's folder.")]
Tenant = Annotated[str, typer.Option(help="The organisation, if the server has several.")]
Roles = Annotated[list[str] | None, typer.Option("--role", metavar="ROLE", help="Repeat it for several.")]
UserId = Annotated[str, typer.Option("--user", help="Whose memory and roles to use.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

HERE = Path()
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: str, end: str = "\n") -> None:
    """A document's text may hold escape codes, which must not reach the terminal."""
    print(_CONTROL.sub("", text), end=end, flush=True)


def note(text: str) -> None:
    print(_CONTROL.sub("", text), file=sys.stderr, flush=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"Warning: {warning}")


def show_json(value: "BaseModel") -> None:
    print(value.model_dump_json(indent=2))


class CommandGroup(typer.Typer):
    """Its commands print Mishu's own errors without a traceback, since each names its cause and fix."""

    def __init__(self, **options: Any) -> None:
        super().__init__(no_args_is_help=True, rich_markup_mode=None, **options)

    def command(self, name: str | None = None, **options: Any) -> Callable[[Command], Command]:
        return super().command(name, cls=_Command, **options)


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        import logging

        from mishu.core import MishuError

        logging.basicConfig(format="%(levelname)s: %(message)s")
        for chatty in ("pdfminer", "huggingface_hub", "python_multipart", "mcp", "procrastinate", "psycopg"):
            logging.getLogger(chatty).setLevel(logging.CRITICAL)
        try:
            return super().invoke(ctx)
        except MishuError as error:
            note(f"Error: {error}")
            raise typer.Exit(1) from None


def local_admin(tenant: str, roles: Iterable[str] = ()) -> "Principal":
    """Whoever can run a command can read the workspace's files anyway."""
    from mishu.core import ADMIN, Principal, validate_arguments

    return validate_arguments(Principal, tenant=tenant, user_id="local", roles=[ADMIN, *roles])


def run_in_workspace(workspace: Path, work: Callable[["Services"], Awaitable[T]], recover: bool = False) -> T:
    """Open the workspace for as long as `work` takes."""
    import asyncio

    from mishu.workspace import open_services

    async def run() -> T:
        async with open_services(workspace, recover) as services:
            return await work(services)

    with asyncio.Runner(loop_factory=_loop_factory()) as runner:
        return runner.run(run())


def _loop_factory() -> "Callable[[], asyncio.AbstractEventLoop] | None":
    if sys.platform == "win32":
        return None
    import uvloop

    return uvloop.new_event_loop


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, from the first step on, so that it does not draw over a download's."""
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task = bar.add_task(label, total=total)

    def advance(steps: int) -> None:
        bar.start()
        bar.advance(task, steps)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
