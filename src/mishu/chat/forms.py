"""Forms in a conversation. A form's run is its own, so the person can ask something else and come back."""

import re
from dataclasses import dataclass
from datetime import datetime

from pydantic import JsonValue

from mishu.chat.cues import cue_of, is_editing, is_personal
from mishu.chat.situation import Moment
from mishu.chat.voice import Voice
from mishu.core import Conflict, InvalidInput, ModelUnavailable, Notice, Pause, Reply, Value, storable
from mishu.memory import Memory
from mishu.models import ChatModel
from mishu.processes import PREFIX, Application, Form, Outcome, Processes, ask_model, read_values
from mishu.runtime import AlreadyAnswered, Desk, RunState, Runtime, digest, run_source
from mishu.text import asks, normalise, terms

_LOOK_BACK = 60
_RESUMING = re.compile(r"继续|接着|回到|刚才的|\b(?:continue|resume|back to|finish)\b")
_BARE_CHARACTERS = 60


class OpenForm(Value):
    """`is_last` if nothing else has been said since it was shown."""

    run_id: str
    pause_id: str
    form: Form
    is_last: bool


class Filled(Value):
    """The run that a message started or changed."""

    run_id: str
    notices: list[Notice] = []


@dataclass(frozen=True)
class FormTalk:
    processes: Processes
    runtime: Runtime
    desk: Desk
    memory: Memory

    async def open_form(self, moment: Moment) -> OpenForm | None:
        """The one that `pause_id` names, or this session's latest, or one that the person asks to go on with."""
        run, request = moment.run, moment.request
        if not self.processes.definitions:
            return None
        if request.pause_id:
            ids = [await self.runtime.run_asking(run.principal, request.pause_id)]
        else:
            turns = await self.memory.sessions.history(run.principal, str(run.session_id), _LOOK_BACK)
            ids = [
                turn.reply.agent_run_id
                for turn in turns
                if turn.reply and turn.reply.process_id and turn.reply.agent_run_id
            ][-1:]
        if not request.pause_id and self.is_resuming(moment.text):
            ids += [
                one.id
                for one in await self.desk.all(run.principal, "paused", 50)
                if one.user_id == run.principal.user_id
            ]
        for id in ids:
            state = await self.runtime.wait(id)
            if pause := next((pause for pause in state.pauses if pause.kind == "form"), None):
                form, is_last = Form.model_validate(pause.question), bool(moment.last and moment.last.pause == pause)
                if form.process_id in self.processes.available(run.principal):
                    return OpenForm(run_id=id, pause_id=request.pause_id or pause.id, form=form, is_last=is_last)
        if request.pause_id:
            raise Conflict(f"The pause '{request.pause_id}' is not an open form's. Use the id in the latest reply.")
        return None

    def is_resuming(self, text: str) -> bool:
        return len(text) < _BARE_CHARACTERS and bool(_RESUMING.search(normalise(text))) and not asks(text)

    def by_rules(self, moment: Moment, name: str, opened: OpenForm | None, bare: bool = True) -> dict[str, JsonValue]:
        """A question changes nothing unless it asks for a change. A bare answer counts only straight after the form."""
        text, form = moment.request.content and moment.text, opened.form if opened else Form(process_id=name)
        if not text or (opened and asks(text) and not is_editing(text)):
            return {}
        fields = self.processes.definitions[name].fields
        wants_prose = any(
            fields[one].type == "string" and re.search("reason|事由|原因|说明|desc", f"{one} {fields[one].label}")
            for one in form.missing_params[:1]
        )
        is_bare = (
            cue_of(text) in ("keywords", "statement", "trouble")
            and (wants_prose or not is_personal(text))
            and len(text) < _BARE_CHARACTERS
        )
        asked = (
            form.missing_params if bare and opened and opened.is_last and is_bare and not self.is_resuming(text) else []
        )
        return read_values(self.processes.definitions[name], text, self._now(moment), form.form_data, asked)

    async def fill(self, moment: Moment, name: str, opened: OpenForm | None, model: ChatModel | None) -> Filled:
        run, voice, process = moment.run, moment.voice, self.processes.definitions[name]
        given = moment.request.form_data or {}
        if unknown := given.keys() - process.fields.keys():
            raise InvalidInput(f"form_data: '{storable(min(unknown)[:80])}' is not one of {', '.join(process.fields)}.")
        edits, old = self.by_rules(moment, name, opened), opened.form if opened else Form(process_id=name)
        notices = [] if model else [voice.notice("no_model")]
        lacking = [
            one
            for one, field in process.fields.items()
            if not field.is_derived and one not in edits | old.form_data | given
        ]
        if model and moment.request.content and (lacking or not edits):
            try:
                drawn = await ask_model(
                    model,
                    voice.wording,
                    voice.language,
                    process,
                    moment.text,
                    self._now(moment),
                    old.form_data,
                    old.missing_params,
                )
                # Code reads times and numbers better than a model, and a model reads prose better.
                edits = drawn | {
                    one: value
                    for one, value in edits.items()
                    if one not in drawn or process.fields[one].type != "string"
                }
            except ModelUnavailable as error:
                notices = [voice.notice("model_unavailable", problem=error)]
        if not opened:
            application = Application(form_data=edits | given, language=voice.language, session_id=run.session_id)
            id = f"run_{digest([run.id, name])[:27]}"
            return Filled(
                run_id=await self.processes.start(run.principal, name, application, id, [run_source(run.id)]),
                notices=notices,
            )
        if edits or given:
            language = (
                voice.language if len(terms(moment.request.content or "")) > 2 else None
            )  # a bare name has no language
            try:
                await self.runtime.answer(
                    opened.run_id, opened.pause_id, run.principal, {"form_data": edits | given, "language": language}
                )
            except Conflict as error:
                if moment.request.pause_id and not (isinstance(error, AlreadyAnswered) and error.alike and run.resumed):
                    raise
        return Filled(run_id=opened.run_id, notices=notices)

    def _now(self, moment: Moment) -> datetime:
        return moment.now.astimezone(self.processes.zone_of(moment.run.principal))


def form_reply(state: RunState, voice: Voice) -> Reply | None:
    """None unless it is a process's run that has a form to show."""
    if not state.flow.startswith(PREFIX):
        return None
    pause: Pause | None = state.pauses[0] if state.pauses else None
    if pause and pause.kind == "form":
        form = Form.model_validate(pause.question)
        return _reply(state, form, form.message, pause=pause)
    if pause and pause.kind == "approval" and isinstance(pause.question, dict):
        form = Form.model_validate(
            {**{k: v for k, v in pause.question.items() if k != "applicant"}, "is_complete": True}
        )
        return _reply(state, form, voice.say("process_awaits", role=pause.role), pause=pause)
    if pause and isinstance(pause.question, dict) and isinstance(sent := pause.question["arguments"], dict):
        form = Form.model_validate({"process_id": sent["process"], "form_data": sent["fields"], "is_complete": True})
        return _reply(state, form, voice.say("process_in_doubt", run=state.id), pause=pause)
    if state.status != "done":
        return None
    outcome = Outcome.model_validate(state.result())
    if outcome.status == "cancelled":
        return Reply(business_type="text", answer=outcome.answer, agent_run_id=state.id)
    return _reply(state, outcome.form, outcome.answer, receipt=outcome.receipt)


def _reply(state: RunState, form: Form, answer: str, pause: Pause | None = None, receipt: JsonValue = None) -> Reply:
    return Reply(
        business_type="process_form",
        answer=answer,
        agent_run_id=state.id,
        process_id=form.process_id,
        form_data={name: value for name, value in form.form_data.items() if value is not None},
        form_schema=form.form_schema,
        missing_params=form.missing_params,
        problems=form.problems,
        is_complete="1" if form.is_complete else "0",
        pause=pause,
        receipt=receipt,
    )
