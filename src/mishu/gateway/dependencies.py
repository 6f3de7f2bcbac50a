"""The services that a route can ask for, by naming one of these as a parameter's type."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from mishu.agents import Agents
from mishu.analytics import Analytics
from mishu.app import Limits
from mishu.chat import Chat, Contexts, Destinations
from mishu.directory import AuditLog, Keys, Users
from mishu.knowledge import Knowledge
from mishu.memory import Memory
from mishu.models import Accounts, OwnModels
from mishu.review import FeedbackService
from mishu.runtime import Desk
from mishu.store import Database
from mishu.telemetry import Observer


def injected(name: str) -> Any:
    """The object that `create_app` has put on the application's state under this name."""

    async def provide(request: Request) -> Any:  # FastAPI would run a plain function on a thread
        return getattr(request.app.state, name)

    return Depends(provide)


AccountsDep = Annotated[Accounts, injected("accounts")]
AgentsDep = Annotated[Agents, injected("agents")]
AnalyticsDep = Annotated[Analytics, injected("analytics")]
AuditLogDep = Annotated[AuditLog, injected("audit_log")]
ChatDep = Annotated[Chat, injected("chat")]
ContextsDep = Annotated[Contexts, injected("contexts")]
DatabaseDep = Annotated[Database, injected("database")]
DeskDep = Annotated[Desk, injected("desk")]
DestinationsDep = Annotated[Destinations, injected("destinations")]
FeedbackDep = Annotated[FeedbackService, injected("feedback")]
KeysDep = Annotated[Keys, injected("keys")]
KnowledgeDep = Annotated[Knowledge, injected("knowledge")]
LimitsDep = Annotated[Limits, injected("limits")]
MemoryDep = Annotated[Memory, injected("memory")]
ObserverDep = Annotated[Observer, injected("observer")]
OwnModelsDep = Annotated[OwnModels, injected("own_models")]
ReadFoldersDep = Annotated[Callable[[], Awaitable[dict[str, str]]], injected("read_folders")]
UsersDep = Annotated[Users, injected("users")]
WorkspaceDep = Annotated[Path, injected("workspace")]
