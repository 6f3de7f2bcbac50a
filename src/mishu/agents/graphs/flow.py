"""A workspace's graphs as flows. What a file offers is read without running it."""

import ast
import asyncio
import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import JsonValue

from mishu.agents import AgentService, TaskInput
from mishu.agents.graphs.calls import GraphCaller
from mishu.core import Offer, SettingsError
from mishu.declarations import import_file, python_files, python_package, require_name, validate_declaration
from mishu.i18n import Translations
from mishu.runtime import Flow, Run
from mishu.text import language_of
from mishu.tools import Toolbox, as_json, as_text


class GraphFlow:
    """The file, and LangGraph with it, is imported by the first run."""

    def __init__(
        self, file: Path, load: Callable[[], ModuleType], toolbox: Toolbox, translations: Translations
    ) -> None:
        self._file = file
        self._load = load
        self._toolbox = toolbox
        self._translations = translations
        self._builder: Any = None

    async def __call__(self, run: Run, input: Any) -> JsonValue:
        self._builder = self._builder or await asyncio.to_thread(self._loaded)
        from mishu.agents.graphs.executor import GraphExecutor

        assignment = TaskInput.model_validate(input)
        task, caller = assignment.task, GraphCaller(run, self._toolbox, assignment.tainted)
        state = await GraphExecutor(self._builder, caller).final_state({**self._fields(task), "task": task})

        async def output() -> dict[str, JsonValue]:
            answer = as_json(state.get("answer"))
            text = self._translations.say("graph_done", language_of(task)) if answer in (None, "") else as_text(answer)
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
        from mishu.agents.graphs.executor import validate_graph

        builder = validate_graph(getattr(self._load(), "graph", None), self._file)
        if "answer" not in builder.schemas[builder.output_schema]:
            raise SettingsError(f"{self._file}: add `answer: str` to the graph's state, for what the person is told.")
        return builder


@contextmanager
def load_graphs(folder: Path, agents: AgentService, toolbox: Toolbox, translations: Translations) -> Iterator[None]:
    with python_package(folder) as package:
        for file in python_files(folder):
            require_name(file)
            body = GraphFlow(file, partial(import_file, package, file), toolbox, translations)
            version = hashlib.sha256(file.read_bytes()).hexdigest()[:12]
            agents.add(_read_offer(file), Flow(f"graph:{file.stem}", version, body))
        yield


def _read_offer(file: Path) -> Offer:
    """Running the file would import LangGraph, which takes seconds and may not be installed."""
    try:
        module = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise SettingsError(f"{file}: {error}. Correct the file.") from None
    try:
        [value] = [
            line.value
            for line in module.body
            if isinstance(line, ast.Assign) and ast.unparse(line.targets[0]) == "offer"
        ]
        return validate_declaration(Offer, ast.literal_eval(value), lambda _: f"{file}: offer")
    except (ValueError, TypeError):
        raise SettingsError(
            f'{file} needs one `offer = {{"description": "..."}}`, of plain text and lists. '
            "If it is no graph, start its name with _."
        ) from None
