"""Handing a doubtful answer to a person, whose verdict comes back into the asker's session."""

from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from mishu.chat.telling import deliver
from mishu.chat.voice import Voice
from mishu.core import Principal, Reply, Value
from mishu.knowledge import Knowledge
from mishu.memory import Memory
from mishu.runtime import Flow, Run, Runtime, digest, run_source
from mishu.text import language_of


class Case(Value):
    session_id: str
    question: str
    role: str
    draft: Reply | None
    note: str = ""


class Reviews:
    def __init__(self, runtime: Runtime, memory: Memory, knowledge: Knowledge, voice: Voice) -> None:
        self._runtime = runtime
        self._transcript = memory.transcript
        self._knowledge = knowledge
        self._voice = voice
        runtime.register(Flow("review", "1", self._review))

    async def open(self, run: Run, question: str, draft: Reply) -> None:
        """Reviewers see the draft only if their role may read all that it rests on."""
        bases = (self._knowledge.settings.of(cited.kb) for cited in draft.citations)
        role = next(base.reviewer for base in bases if base.on_doubt == "review" and base.reviewer)
        reviewer, ids = (
            Principal(tenant=run.principal.tenant, user_id=run.id, roles=(role,)),
            {c.document_id for c in draft.citations},
        )
        may_see = len(await self._knowledge.catalogue.standing(reviewer, ids)) == len(ids) and not draft.memories
        await self.send(run, question, role, draft if may_see else None)

    async def send(self, run: Run, question: str, role: str, draft: Reply | None, note: str = "") -> None:
        case = Case(session_id=str(run.session_id), question=question, role=role, draft=draft, note=note)
        id = f"run_{digest([run.id, 'review'])[:27]}"
        await self._runtime.start(
            "review", run.principal, case.model_dump(mode="json"), id=id, sources=[run_source(run.id)]
        )

    async def _review(self, run: Run, input: Any) -> JsonValue:
        case = Case.model_validate(input)
        voice = replace(self._voice, language=language_of(case.question))
        verdict = await run.ask(
            "review", "review", case.model_dump(mode="json", include={"question", "draft", "note"}), case.role
        )
        assert isinstance(verdict.value, dict)
        cited = {(one.document_id, one.version) for one in (case.draft.citations if case.draft else ())}

        async def still_stands() -> bool:
            return cited <= await self._knowledge.catalogue.standing(run.principal, {id for id, _ in cited})

        holds = verdict.value["approved"] and await run.step("standing", still_stands, bool)
        reply = case.draft if holds and case.draft else Reply(business_type="text", answer="")
        words = "\n".join(filter(None, [reply.answer, str(verdict.value["comment"])])) or voice.say("review_empty")
        answer = voice.say("reviewed", by=verdict.by, question=case.question[:80], answer=words)
        await deliver(self._transcript, run, "deliver", case.session_id, reply.model_copy(update={"answer": answer}))
        return {"answer": answer}
