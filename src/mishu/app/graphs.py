"""Loading a workspace's graphs."""

import hashlib
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING

from mishu.app.extensions import imported, python_package, require_name
from mishu.graphs import GraphFlow, read_offer
from mishu.runtime import Flow

if TYPE_CHECKING:
    from mishu.app.wiring import Services


def add_graphs(services: "Services", stack: AsyncExitStack) -> None:
    folder = services.workspace / "graphs"
    package = stack.enter_context(python_package(folder))
    for file in sorted(folder.glob("[!._]*.py")):
        require_name(file)
        body = GraphFlow(file, partial(imported, package, file), services.toolbox, services.wording)
        version = hashlib.sha256(file.read_bytes()).hexdigest()[:12]
        services.agents.add(read_offer(file), Flow(f"graph:{file.stem}", version, body))
