"""A form's run as a reply."""

from pydantic import JsonValue

from mishu.core import Pause, Reply
from mishu.processes import PREFIX, Form, Outcome
from mishu.runtime import RunState
from mishu.wording import Voice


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
