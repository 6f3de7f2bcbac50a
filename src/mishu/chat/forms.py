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
from mishu.processes import PREFIX, Application, Drawn, Form, Outcome, Processes, ask_model, read_values
from mishu.runtime import AlreadyAnswered, Desk, RunState, Runtime, digest, run_source
from mishu.text import asks, estimate_tokens, normalise, terms

_LOOK_BACK = 60
_RESUMING = re.compile(
    r"\W*(?:好的?,?)?(?:继续|接着|回到)[^,去]{0,8}"
    r"|\W*(?:let['’]s |please )?(?:continue|resume|(?:go )?back to)\b.{0,30}"
)
_PROSE = re.compile("reason|desc|事由|原因|说明")
_NO_ANSWER = re.compile(
    r"[不没]|等[一等会]|稍等|随便|算了|\b(?:wait|hold on|whatever|no|not|never|dunno|sure)\b|n['’]t"
)
_NAME_TOKENS = 10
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
        return bool(_RESUMING.fullmatch(normalise(text[:_BARE_CHARACTERS])))

    def by_rules(self, moment: Moment, name: str, opened: OpenForm | None, bare: bool = True) -> Drawn:
        """A bare answer counts only straight after the form."""
        text, form = moment.request.content and moment.text, opened.form if opened else Form(process_id=name)
        process, first = self.processes.definitions[name], form.missing_params[:1]
        if not text or (opened and asks(text) and not is_editing(text)):
            return Drawn({}, 0)
        is_prose = any(_PROSE.search(f"{one} {process.fields[one].label}") for one in first if one in process.fields)
        is_short = (
            len(text) < _BARE_CHARACTERS
            if is_prose
            else estimate_tokens(text) <= _NAME_TOKENS and not is_personal(text)
        )
        is_bare = (
            bare
            and is_short
            and cue_of(text) in ("keywords", "statement", "trouble")
            and not _NO_ANSWER.search(normalise(text))
        )
        asked = (
            [one for one in form.missing_params if one in process.fields]
            if opened and opened.is_last and is_bare
            else []
        )
        return read_values(process, text, self._now(moment), form.form_data, [] if self.is_resuming(text) else asked)

    def is_an_edit(self, moment: Moment, opened: OpenForm, bare: bool) -> bool:
        """A remark that happens to hold a date is none. It must ask for a change, or be little more than its values."""
        drawn = self.by_rules(moment, opened.form.process_id, opened, bare)
        only_adds = drawn.values.keys() <= set(opened.form.missing_params)
        is_bare = (only_adds or opened.is_last) and drawn.spare <= 2 * (only_adds and opened.is_last)
        return bool(drawn.values) and (is_editing(moment.text) or is_bare)

    async def fill(self, moment: Moment, name: str, opened: OpenForm | None, model: ChatModel | None) -> Filled:
        run, voice, process = moment.run, moment.voice, self.processes.definitions[name]
        given = moment.request.form_data or {}
        if unknown := given.keys() - process.fields.keys():
            raise InvalidInput(f"form_data: '{storable(min(unknown)[:80])}' is not one of {', '.join(process.fields)}.")
        edits, old = self.by_rules(moment, name, opened).values, opened.form if opened else Form(process_id=name)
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
                    if one not in drawn or process.fields[one].type != "string" or process.fields[one].enum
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
