"""Calling a flow over its log with everything else refused."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from pydantic import Field, JsonValue

from mishu.core import ERASED, Value
from mishu.runtime.effects import describe_error
from mishu.runtime.journal import EndOfLog, FlowChanged, Journal, Paused
from mishu.runtime.reading import read_progress
from mishu.runtime.run import Host, Run
from mishu.runtime.types import Event
from mishu.store import Database
from mishu.telemetry import activity_scope

_SHOWN = ("step", "effect", "asked")


class ReplayedStep(Value):
    key: str
    kind: str
    prompts: list[JsonValue] = Field(description="Exactly what the model was sent during this step.")
    input: JsonValue = Field(description="An effect's arguments, or a question.")
    result: JsonValue


class Replay(Value):
    run_id: str
    verdict: Literal["matches", "unfinished", "differs", "erased"]
    detail: str
    steps: list[ReplayedStep]
    output: JsonValue = None

    def shown_by(self, show: Callable[[JsonValue], JsonValue]) -> "Replay":
        steps = [
            step.model_copy(
                update={
                    "prompts": list(map(show, step.prompts)),
                    "input": show(step.input),
                    "result": show(step.result),
                }
            )
            for step in self.steps
        ]
        return self.model_copy(update={"steps": steps, "output": show(self.output), "detail": show(self.detail)})


async def replay(database: Database, host: Host, run_id: str) -> Replay:
    state, history = await database.read(partial(read_progress, run_id=run_id))
    journal = Journal(database, None, state, history, lambda: None)
    steps = [_step(journal, event) for event in history if event.kind in _SHOWN]
    report = partial(Replay, run_id=run_id, steps=steps)
    if state.erased:
        return report(verdict="erased", detail="The run's content has been erased.", output=ERASED)
    flow, run, output = host.flow(state.flow), Run(journal, host), None
    try:
        with activity_scope(state.trace or "", observer=None):  # an output may name its trace
            output = await flow.body(run, history[0].content)
        agrees, detail = state.status != "done" or output == state.output, "The flow gave its output."
    except FlowChanged as error:
        agrees, detail = False, str(error)
    except Paused:
        agrees, detail = state.status != "done", "The flow waits for an answer."
    except EndOfLog as end:
        agrees, detail = state.status != "done", f"The log ends before '{end}'."
    except Exception as error:  # noqa: BLE001 (it is the replay's result)
        agrees, detail = state.status == "failed", f"The flow failed: {describe_error(error)}"
    if missed := [step.key for step in steps if step.key not in run.used and step.kind != "asked"]:
        agrees, detail = False, f"The flow did not reach '{missed[0]}', which is in the log."
    if not agrees and any(ERASED in str(event.content) for event in history):
        return report(verdict="erased", detail="A part of the run's content has been erased.", output=state.output)
    if not agrees:
        versions = f"The run was recorded by version {state.flow_version} of the flow; this is {flow.version}."
        return report(verdict="differs", detail=f"{detail} {versions}", output=output)
    return report(verdict="matches" if state.status == "done" else "unfinished", detail=detail, output=output)


def _step(journal: Journal, event: Event) -> ReplayedStep:
    other = journal.last("answered" if event.kind == "asked" else "intent", event.key)
    content = other.content if other else None
    return ReplayedStep(
        key=str(event.key),
        kind=event.kind,
        prompts=[prompt.content for prompt in journal.all("prompt", event.key)],
        input=event.content if event.kind == "asked" else content,
        result=content if event.kind == "asked" else event.content,
    )
