"""One evaluation, from the sets to the result."""

import asyncio
from collections.abc import Callable, Sequence

from mishu.app import Services
from mishu.core import DEFAULT_TENANT, cancel_all, now
from mishu.evals.asking import CaseRunner, resolve_asker
from mishu.evals.cases import EvalSet
from mishu.evals.conversations import ConversationJob, run_conversation
from mishu.evals.judging import Judge
from mishu.evals.live import live_usage
from mishu.evals.results import ConversationResult, EvalConditions, EvalResult, EvalSetInfo, means
from mishu.evals.sandbox import sandbox
from mishu.evals.scoring import Scorer


async def evaluate(
    services: Services,
    sets: Sequence[EvalSet],
    *,
    judge: bool = True,
    tenant: str = DEFAULT_TENANT,
    days: int = 30,
    concurrency: int = 4,
    progress: Callable[[int], None] = lambda _: None,
) -> EvalResult:
    """`tenant` and `days` choose the live use that is counted. Conversations are left out if there is no model."""
    placed = [(one.place(at), case) for one in sets for at, case in enumerate(one.cases)]
    askers = [await resolve_asker(services.users, case, place) for place, case in placed]
    scripts = [
        ConversationJob(
            place := one.conversation_place(at), talk, await resolve_asker(services.users, talk, place), one.stand_ins
        )
        for one in (sets if services.model else ())
        for at, talk in enumerate(one.conversations)
    ]
    if services.embedder:  # one that is down must stop the evaluation, or it would pass for a regression
        await services.embedder.identity()
    await services.read_folders()
    outcomes = []
    async with sandbox(services) as twin:
        await twin.index.embed_now(None)
        runner = CaseRunner(twin.chat, twin.memory, twin.runtime, twin.database)
        scorer = Scorer(twin.wording, Judge(twin.model, twin.wording) if judge and twin.model else None)
        for (place, case), principal in zip(placed, askers, strict=True):
            outcomes.append(await scorer.outcome(place, case, await runner.run(principal, case)))
            progress(1)
        limit, opening = asyncio.Semaphore(concurrency), asyncio.Lock()

        async def run_limited(script: ConversationJob) -> ConversationResult:
            async with limit:
                outcome = await run_conversation(twin, script, judge, opening)
            progress(1)
            return outcome

        tasks = [asyncio.create_task(run_limited(script)) for script in scripts]
        try:
            conversations = await asyncio.gather(*tasks)
        finally:
            await cancel_all(tasks)
    model = services.settings.llm.model or None
    return EvalResult(
        at=now(),
        conditions=EvalConditions(
            configuration=services.observer.configuration,
            model=model,
            judge=model if scorer.judge else None,
            embedder=services.settings.embedder.model if services.embedder else None,
        ),
        sets=[
            EvalSetInfo(
                name=one.name,
                about=one.about,
                written_by=one.written_by,
                cases=len(one.cases),
                conversations=len(one.conversations),
            )
            for one in sets
        ],
        metrics=means(outcomes),
        live=await live_usage(services.database, tenant, days),
        outcomes=outcomes,
        conversations=conversations,
    )
