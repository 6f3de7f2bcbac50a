"""One evaluation, from the sets to the result."""

from collections.abc import Callable, Sequence

from mishu.app import Services
from mishu.core import DEFAULT_TENANT, now
from mishu.evals.asking import ask, asker
from mishu.evals.cases import CaseSet
from mishu.evals.judging import Judge
from mishu.evals.live import live_use
from mishu.evals.results import Conditions, Result, SetNote, means
from mishu.evals.sandbox import sandbox
from mishu.evals.scoring import Scorer


async def evaluate(
    services: Services,
    sets: Sequence[CaseSet],
    *,
    judge: bool = True,
    tenant: str = DEFAULT_TENANT,
    days: int = 30,
    progress: Callable[[int], None] = lambda _: None,
) -> Result:
    """`tenant` and `days` choose the live use that is counted."""
    placed = [(one.place(at), case) for one in sets for at, case in enumerate(one.cases)]
    askers = [await asker(services, case, place) for place, case in placed]
    if services.embedder:  # one that is down must stop the evaluation, or it would pass for a regression
        await services.embedder.identity()
    await services.read_folders()
    outcomes = []
    async with sandbox(services) as twin:
        await twin.index.embed_now(None)
        scorer = Scorer(twin.wording, Judge(twin.model, twin.wording) if judge and twin.model else None)
        for (place, case), principal in zip(placed, askers, strict=True):
            outcomes.append(await scorer.outcome(place, case, await ask(twin, principal, case)))
            progress(1)
    model = services.settings.llm.model or None
    return Result(
        at=now(),
        conditions=Conditions(
            configuration=services.observer.configuration,
            model=model,
            judge=model if scorer.judge else None,
            embedder=services.settings.embedder.model if services.embedder else None,
        ),
        sets=[SetNote(name=one.name, about=one.about, written_by=one.written_by, cases=len(one.cases)) for one in sets],
        metrics=means(outcomes),
        live=await live_use(services.database, tenant, days),
        outcomes=outcomes,
    )
