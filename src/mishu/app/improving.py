"""Feedback, the review queue, and what a reviewer's answer can become."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import sqlalchemy as sa
import yaml
from pydantic import Field, JsonValue

from mishu.chat import Case, draft_is_readable
from mishu.core import InvalidInput, Name, NotFound, Principal, Reply, Text, Value, now
from mishu.guards import without_personal_details
from mishu.knowledge import Access, Upload
from mishu.runtime import RunView
from mishu.store import lock
from mishu.store.tables import ratings, runs

if TYPE_CHECKING:
    from mishu.app.wiring import Services


class Feedback(Value):
    rating: Literal["up", "down"]
    correction: Annotated[Text, Field(max_length=10_000)] | None = None
    review: bool = Field(
        default=False, description="Show the question and its reply to a reviewer. A correction does too."
    )


class Thanks(Value):
    rating: str
    review_run_id: str | None


class Verdict(Value):
    answer: JsonValue = Field(description='`{"approved", "comment"}`; for a doubt, "done", "retry" or "failed".')
    curate: Name | None = Field(default=None, description="A base in which to keep the answer as a curated one.")
    roles: list[Name] | None = Field(default=None, description="Who may read that curated answer.")
    test_case: bool = Field(default=False, description="Keep it in evals/reviewed/. For `admin`.")


async def give_feedback(services: "Services", principal: Principal, run_id: str, feedback: Feedback) -> Thanks:
    run, reviews = await services.desk.get(principal, run_id), services.reviews
    if run.flow != "chat" or not run.details:
        raise NotFound(f"The run '{run_id}' is not a reply to you.")
    reply, review = Reply.model_validate({**run.details, "answer": run.output}), None

    correction = services.oversight.checked("correction", feedback.correction or "")

    def store(connection: sa.Connection) -> None:
        lock(connection, "rating", run_id)
        connection.execute(ratings.delete().where(ratings.c.run_id == run_id))
        row = {
            "run_id": run_id,
            "tenant": principal.tenant,
            "rating": 1 if feedback.rating == "up" else -1,
            "at": now(),
        }
        connection.execute(ratings.insert(), row)

    await services.database.write(store)
    if feedback.correction or feedback.review:
        request: Any = (await services.runtime.events(run_id))[0].content
        said: dict[str, Any] = {
            "question": request["content"] or "-",
            "draft": reply,
            "correction": correction,
        }
        case = Case(session_id=reply.session_id, role=reviews.role, reason="feedback", **said)
        review = await reviews.start(principal, run_id, case)
        await services.runtime.wait(review)
    return Thanks(rating=feedback.rating, review_run_id=review)


async def decide(services: "Services", reviewer: Principal, pause_id: str, verdict: Verdict) -> RunView:
    """Whatever could be refused is checked before the verdict is taken."""
    if not (found := await services.desk.awaiting(reviewer, pause_id=pause_id)):
        raise NotFound(f"'{pause_id}' is not waiting for you. GET /v1/reviews lists what is.")
    [pause] = found
    if (verdict.curate or verdict.test_case) and not (isinstance(pause.question, dict) and "reason" in pause.question):
        raise InvalidInput("Only the review of an answer can be kept as a curated answer or a test case.")
    if verdict.curate:
        Access(services.settings.knowledge).require_writer(reviewer, verdict.curate)
        if verdict.roles is None and not await _is_for_everyone(services, pause.run_id):
            raise InvalidInput(
                "roles: the reply drew on something that not everyone may read. Say who may read the answer."
            )
    if verdict.test_case:
        reviewer.require_admin("add a test case")
    await services.runtime.answer(pause.run_id, pause.id, reviewer, verdict.answer)
    output: Any = (await services.runtime.wait(pause.run_id)).output
    if (verdict.curate or verdict.test_case) and output and output["verdict"]:
        asked: Any = pause.question
        case = {"question": asked["question"], "answer": _unmarked(output["verdict"])}
        if verdict.curate:
            upload = Upload(name=f"reviewed/{pause.run_id}.json", data=json.dumps([case]).encode(), roles=verdict.roles)
            await services.knowledge.ingestion.add(reviewer, verdict.curate, [upload], wait=True)
        if verdict.test_case:
            # The review of a withheld reply is a run that is nobody's.
            asker = (await _case_of(services, pause.run_id)).asker
            roles = (asker or (await services.runtime.state(pause.run_id)).principal).roles
            text = yaml.safe_dump(
                {"about": "From a review.", "cases": [{**case, "roles": list(roles)}]},
                allow_unicode=True,
                sort_keys=False,
            )
            (folder := services.workspace / "evals" / "reviewed").mkdir(parents=True, exist_ok=True)
            await asyncio.to_thread((folder / f"{pause.run_id}.yaml").write_text, text, "utf-8")
    return await services.desk.get(reviewer, pause.run_id)


async def training_examples(
    services: "Services", tenant: str, form: Literal["chat", "preference"]
) -> AsyncIterator[dict[str, Any]]:
    """One for each review that gave an answer. A preference needs a draft that the reviewer replaced."""
    c = runs.c
    query = (
        sa.select(c.id)
        .where(c.tenant == tenant, c.flow == "review", c.status == "done", ~c.erased)
        .order_by(c.created_at)
    )
    people = await services.users.all(tenant)
    names = [
        str(name)
        for one in people
        for name in (one.attributes.get("name"), any(map(str.isdigit, one.user_id)) and one.user_id)
        if name
    ]

    def turn(role: str, text: str) -> list[dict[str, str]]:
        return [{"role": role, "content": without_personal_details(_unmarked(text), names)}]

    for id in await services.database.read(lambda connection: connection.scalars(query).all()):
        output: Any = (await services.runtime.state(id)).output
        if not output or not output.get("verdict"):
            continue
        case = await _case_of(services, id)
        asked, chosen = turn("user", case.question), turn("assistant", output["verdict"])
        if form == "chat":
            yield {"messages": asked + chosen}
        elif case.draft and not case.hidden and not output["verdict"].startswith(case.draft.answer):
            yield {"prompt": asked, "chosen": chosen, "rejected": turn("assistant", case.draft.answer)}


async def _case_of(services: "Services", review_id: str) -> Case:
    return Case.model_validate((await services.runtime.events(review_id))[0].content)


async def _is_for_everyone(services: "Services", review_id: str) -> bool:
    state = await services.runtime.state(review_id)
    if not (draft := (await _case_of(services, review_id)).draft):
        return True
    anyone = Principal(tenant=state.principal.tenant, user_id=review_id)
    return await draft_is_readable(services.runtime.withdrawn, anyone, draft)


def _unmarked(text: str) -> str:
    """Without its sources, a citation's number means nothing."""
    return re.sub(r" ?\[\d{1,2}\]", "", text)
