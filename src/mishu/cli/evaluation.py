"""eval."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mishu.cli.common import HERE, Roles, Tenant, Workspace, note, progress, run_in_workspace, show

if TYPE_CHECKING:
    from mishu.workspace import Services

_REGRESSION = 3


def evaluate(
    sets: Annotated[list[Path] | None, typer.Argument(help="Files or folders; the workspace's evals/ if none.")] = None,
    workspace: Workspace = HERE,
    baseline: Annotated[Path | None, typer.Option(metavar="FILE", help="evals/baseline.json if absent.")] = None,
    save_baseline: Annotated[bool, typer.Option("--save-baseline", help="Make this result the baseline.")] = False,
    tolerance: Annotated[float, typer.Option(min=0, max=1, help="How far a metric may worsen.")] = 0.02,
    out: Annotated[Path | None, typer.Option(metavar="PATH", help="The report's folder, or the draft's file.")] = None,
    judge: Annotated[bool, typer.Option(help="Ask the model for what code cannot measure.")] = True,
    only: Annotated[list[str] | None, typer.Option(metavar="ID", help="Run just these; * matches anything.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, help="How many conversations are held at once.")] = 4,
    language: Annotated[Literal["en", "zh"], typer.Option(help="Of the report.")] = "en",
    days: Annotated[int, typer.Option(min=1, max=36500, help="How much live use is counted.")] = 30,
    tenant: Tenant = "default",
    draft: Annotated[str | None, typer.Option(metavar="BASE", help="Have the model write a set instead.")] = None,
    count: Annotated[int, typer.Option(min=1, help="The most cases to draft.")] = 20,
    roles: Roles = None,
) -> None:
    """Run test sets, and compare the scores with a baseline. Exits with 3 on a regression."""
    from mishu import evals
    from mishu.core import InvalidInput, SettingsError

    if draft:
        return _draft(workspace, draft, count, tenant, roles or [], out)
    if roles:
        raise InvalidInput("--role goes with --draft. In a test set, give each case its `roles`.")
    found = evals.read_sets(sets or [workspace / "evals"])
    if only:
        found = [one.only(only) for one in found]
        if not any(one.cases or one.conversations for one in found):
            raise InvalidInput(f"No case or conversation has the id {', '.join(only)}. Check --only.")
    has_cases = any(one.cases for one in found)
    if (baseline or save_baseline) and not has_cases:
        raise InvalidInput("A baseline holds cases, and these sets have only conversations. Run them without one.")
    file = baseline or workspace / "evals" / "baseline.json"
    if baseline and not save_baseline and not file.exists():
        raise SettingsError(f"There is no baseline at {file}. Write it with --save-baseline.")
    saved = evals.read_baseline(file) if has_cases and file.exists() and not save_baseline else None

    async def run(services: "Services") -> bool:
        total = sum(len(one.cases) + len(one.conversations) * bool(services.model) for one in found)
        with progress("Asking", total) as advance:
            result = await evals.evaluate(
                services, found, judge=judge, tenant=tenant, days=days, concurrency=concurrency, progress=advance
            )
        comparison = evals.compare(result, saved, tolerance) if saved else None
        show(evals.text_summary(result, comparison, services.translations, language))
        if not total:
            return False
        folder = out or workspace / ".mishu" / "evals" / f"{result.at:%Y%m%d-%H%M%S}"
        evals.write_file(folder / "result.json", result.model_dump_json(indent=1))
        evals.write_file(folder / "report.html", evals.html_report(result, comparison, services.translations, language))
        note(f"The report is {folder / 'report.html'}")
        if save_baseline:
            evals.write_file(file, evals.build_baseline(result).as_json())
            note(f"The baseline is now {file}")
        if baseline and comparison and not comparison.shared:
            raise SettingsError(f"{file} has none of these cases. Name another, or write it with --save-baseline.")
        return bool(comparison and comparison.regressed)

    if run_in_workspace(workspace, run):
        raise typer.Exit(_REGRESSION)


def _draft(workspace: Path, kb: str, count: int, tenant: str, roles: list[str], out: Path | None) -> None:
    from mishu import evals
    from mishu.capabilities.knowledge import check_base_name
    from mishu.core import Conflict, Principal, SettingsError, validate_arguments

    principal = validate_arguments(Principal, tenant=tenant, user_id="evaluation", roles=roles)
    file = out or workspace / "evals" / "drafts" / f"{check_base_name(kb)}.yaml"
    if file.exists():
        raise Conflict(f"{file} is there already. Name another file with --out.")

    async def run(services: "Services") -> tuple[str, int]:
        if not services.model:
            raise SettingsError("Drafting needs a language model. Set MISHU_LLM_BASE_URL and MISHU_LLM_MODEL.")
        await services.read_folders()
        passages = await evals.readable_passages(services.knowledge, services.index, services.database, principal, kb)
        drafter = evals.Drafter(services.model, services.settings.llm.model, services.translations)
        with progress("Drafting", count) as advance:
            return await drafter.draft(principal, kb, passages, count, advance)

    text, written = run_in_workspace(workspace, run)
    evals.write_file(file, text)
    show(f"Wrote {written} of the {count} cases asked for to {file}. A model wrote them, so read them over.")
