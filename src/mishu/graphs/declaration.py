"""A workspace's `graphs/` folder. What a file offers is read without running it."""

import ast
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mishu.agents import Agents
from mishu.core import Offer, SettingsError
from mishu.declarations import imported, python_files, python_package, require_name, validated
from mishu.graphs.flow import GraphFlow
from mishu.runtime import Flow
from mishu.tools import Toolbox
from mishu.wording import Wording


@contextmanager
def load_graphs(folder: Path, agents: Agents, toolbox: Toolbox, wording: Wording) -> Iterator[None]:
    with python_package(folder) as package:
        for file in python_files(folder):
            require_name(file)
            body = GraphFlow(file, partial(imported, package, file), toolbox, wording)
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
        return validated(Offer, ast.literal_eval(value), lambda _: f"{file}: offer")
    except (ValueError, TypeError):
        raise SettingsError(
            f'{file} needs one `offer = {{"description": "..."}}`, of plain text and lists. '
            "If it is no graph, start its name with _."
        ) from None
