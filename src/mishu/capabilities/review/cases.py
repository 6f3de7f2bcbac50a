"""Handing a question or an answer to a person, whose verdict comes back into the asker's session."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Protocol

from pydantic import Field, JsonValue

from mishu.auth import Users
from mishu.capabilities.knowledge import Knowledge, stands_alone
from mishu.capabilities.memory import Transcript
from mishu.core import (
    ADMIN,
    Name,
    Principal,
    Reply,
    Value,
    Withdrawn,
    document_grants,
    new_id,
    permissions_among,
    version_grants,
)
from mishu.i18n import Localizer
from mishu.runtime import Flow, Run, RunState, Runtime, digest, run_source
from mishu.text import language_of

Reason = Literal["doubtful_answer", "disputed_figure", "moderation", "handover", "feedback"]

_EARLIER = 3


class ReviewSettings(Value):
    role: Name = Field(default=ADMIN, description="Who reviews moderation, feedback and handovers.")
    hand_over: bool = Field(default=False, description="Queue what gets no answer while the model is down.")


class AskedTurn(Protocol):
    @property
    def run(self) -> Run: ...
    @property
    def text(self) -> str: ...
    @property
    def localizer(self) -> Localizer: ...
    @property
    def asked_before(self) -> list[str]: ...


class ReviewCase(Value):
    """`correction` is the asker's proposal. A `hidden` draft is kept from the reviewer."""

    session_id: str
    question: str
    role: str
    draft: Reply | None
    reason: Reason = "doubtful_answer"
    note: str = ""
    correction: str = ""
    hidden: bool = False
    asker: Principal | None = None
    earlier: list[str] = []

    def keeps_draft(self, approved: bool, comment: str) -> bool:
        """A reviewer's words take the place of a reply that its asker has called wrong."""
        return bool(approved and self.draft and not self.correction and not (comment and self.reason == "feedback"))

    def verdict(self, approved: bool, comment: str) -> str:
        """What the asker is told, if anything."""
        if self.draft and self.keeps_draft(approved, comment):
            return f"{self.draft.answer}\n{comment}" if comment else self.draft.answer
        return comment or (self.correction if approved else "")


def leaned_on(question: str, before: Sequence[str]) -> list[str]:
    """The asker's messages that a follow-up needs, back to a whole question. A reviewer is shown no others."""
    earlier: list[str] = []
    for message in reversed(before[-_EARLIER:]):
        if stands_alone(earlier[0] if earlier else question, after_others=True):
            break
        earlier.insert(0, message[:500])
    return earlier


class ReviewService:
    def __init__(
        self,
        runtime: Runtime,
        transcript: Transcript,
        knowledge: Knowledge,
        users: Users,
        localizer: Localizer,
        settings: ReviewSettings,
    ) -> None:
        self.role, self.hands_over = settings.role, settings.hand_over
        self._runtime = runtime
        self._transcript = transcript
        self._knowledge = knowledge
        self._users = users
        self._localizer = localizer
        runtime.register(Flow("review", "1", self._review, question_for=self._question_for))

    async def doubt(self, turn: AskedTurn, draft: Reply) -> None:
        bases = (self._knowledge.settings.of(cited.kb) for cited in draft.citations)
        role = next(base.reviewer for base in bases if base.on_doubt == "review" and base.reviewer)
        await self.send(turn, "doubtful_answer", role, draft)

    async def send(
        self,
        turn: AskedTurn,
        reason: Reason,
        role: str,
        draft: Reply | None = None,
        note: str = "",
        question: str = "",
    ) -> None:
        """Unless the asker sent it, reviewers see a draft only if their role may read all that it rests on."""
        run, hidden = turn.run, False
        if draft and reason != "feedback":
            reviewer = Principal(tenant=run.principal.tenant, user_id=run.id, roles=(role,))
            hidden = not await draft_is_readable(self._runtime.withdrawn, reviewer, draft)
        before = turn.asked_before
        case = ReviewCase(
            session_id=str(run.session_id),
            question=question or turn.text,
            role=role,
            draft=draft,
            reason=reason,
            note=f"{note} {turn.localizer.say('draft_hidden')}".strip() if hidden else note,
            hidden=hidden,
            asker=run.principal,
            earlier=leaned_on(question or turn.text, before[:-1] if question else before),
        )
        # A run's owner can read it, so a reply that is withheld from the asker waits in a run that is nobody's.
        nobody = Principal(tenant=run.principal.tenant, user_id=new_id("review"))
        await self.start(nobody if draft and reason == "moderation" else run.principal, run.id, case)

    async def start(self, principal: Principal, about_run: str, case: ReviewCase, after: Sequence[str] = ()) -> str:
        """The same case is one review, unless it comes `after` reviews that have ended."""
        id = f"run_{digest([about_run, case.reason, case.question, case.correction, *after])[:27]}"
        return await self._runtime.start(
            "review",
            principal,
            case.model_dump(mode="json"),
            id=id,
            sources=[run_source(about_run)],
            grants=_grants(case.draft) if case.draft else (),
        )

    async def _review(self, run: Run, input: Any) -> JsonValue:
        case = ReviewCase.model_validate(input)
        localizer = replace(self._localizer, language=language_of(case.question))
        # From the stored input, since a review that waits must put the very same question after an upgrade.
        asker, kept_back = case.asker or run.principal, ("session_id", "role", "hidden", "asker")
        question = {name: value for name, value in input.items() if name not in kept_back}
        verdict = await run.ask(
            "review", "review", question | {"draft": None} if case.hidden else question, case.role, asker.user_id
        )
        assert isinstance(verdict.value, dict)

        async def still_stands() -> bool:
            grants = [*_grants(case.draft), *version_grants(case.draft.citations)] if case.draft else []
            return not await self._runtime.withdrawn(await self._as_now(asker, run.principal), grants)

        holds, comment = bool(verdict.value["approved"]), str(verdict.value["comment"]).strip()
        if case.keeps_draft(holds, comment):
            holds = await run.step("standing", still_stands, bool)
        kept = case.draft if case.keeps_draft(holds, comment) else None
        reply, words = kept or Reply(business_type="text", answer=""), case.verdict(holds, comment)
        if case.draft and words and not kept:
            dispute = partial(self._knowledge.curated.dispute, asker, case.question, case.draft.citations)
            await run.step("dispute", dispute, bool)
        answer = localizer.say(
            "reviewed", by=verdict.by, question=case.question[:80], answer=words or localizer.say("review_empty")
        )
        reply = reply.model_copy(update={"answer": answer, "pause": None})
        await self._transcript.deliver(run, "deliver", asker, case.session_id, reply)
        return {"answer": answer, "verdict": "" if case.hidden and kept else words, "approved": holds}

    async def _as_now(self, asker: Principal, owner: Principal) -> Principal:
        """The directory keeps a run's owner up to date. The asker of a withheld reply is not its owner."""
        return owner if owner.user_id == asker.user_id else await self._users.find(asker.tenant, asker.user_id) or asker

    async def _question_for(self, viewer: Principal, state: RunState, question: JsonValue) -> JsonValue:
        """A draft is shown while the viewer may read its sources or, if the asker passed it on, while they may."""
        if not isinstance(question, dict) or not question.get("draft"):
            return question
        reader = state.principal if question["reason"] == "feedback" else viewer
        if not await self._runtime.withdrawn(reader, _grants(Reply.model_validate(question["draft"]))):
            return question
        note = self._localizer.translations.say("draft_hidden", language_of(str(question["question"])))
        return question | {"draft": None, "note": note}


def _grants(draft: Reply) -> list[str]:
    return permissions_among([*(draft.rests_on or ()), *document_grants(draft.citations)])


async def draft_is_readable(withdrawn: Withdrawn, reader: Principal, draft: Reply) -> bool:
    """Whether someone other than the asker may read all that the draft rests on."""
    is_personal = draft.memories or draft.table or draft.agent_run_id or any(one.kb == "@" for one in draft.citations)
    return not is_personal and not await withdrawn(reader, _grants(draft))
