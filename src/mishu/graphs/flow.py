"""A graph's file as a flow."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import JsonValue

from mishu.agents import Assignment
from mishu.core import SettingsError
from mishu.graphs.caller import GraphCaller
from mishu.runtime import Run
from mishu.text import language_of
from mishu.tools import Toolbox, as_json, as_text
from mishu.wording import Wording


class GraphFlow:
    """The file, and LangGraph with it, is imported by the first run."""

    def __init__(self, file: Path, load: Callable[[], ModuleType], toolbox: Toolbox, wording: Wording) -> None:
        self._file = file
        self._load = load
        self._toolbox = toolbox
        self._wording = wording
        self._builder: Any = None

    async def __call__(self, run: Run, input: Any) -> JsonValue:
        self._builder = self._builder or await asyncio.to_thread(self._loaded)
        from mishu.graphs.walk import GraphExecutor

        assignment = Assignment.model_validate(input)
        task, caller = assignment.task, GraphCaller(run, self._toolbox, assignment.tainted)
        state = await GraphExecutor(self._builder, caller).final_state({**self._fields(task), "task": task})

        async def output() -> dict[str, JsonValue]:
            answer = as_json(state.get("answer"))
            text = self._wording.say("graph_done", language_of(task)) if answer in (None, "") else as_text(answer)
            return {"answer": text, "state": as_json(state)}

        return await run.step("output", output, dict[str, JsonValue])

    def _fields(self, task: str) -> dict[str, Any]:
        """Only a graph that names its inputs gets them, or a caller could fill in `confirmed` or `price`."""
        if self._builder.input_schema is not self._builder.state_schema:
            with suppress(ValueError, RecursionError):
                if isinstance(fields := as_json(json.loads(task)), dict):
                    return fields
        return {}

    def _loaded(self) -> Any:
        if not find_spec("langgraph"):
            raise SettingsError(f"The graph '{self._file.stem}' needs LangGraph. Run: pip install 'mishu[langgraph]'")
        from mishu.graphs.walk import checked

        builder = checked(getattr(self._load(), "graph", None), self._file)
        if "answer" not in builder.schemas[builder.output_schema]:
            raise SettingsError(f"{self._file}: add `answer: str` to the graph's state, for what the person is told.")
        return builder
