"""What can be had without a credential."""

import re

from starlette.types import Scope

# Everything else needs a key, so a new route cannot be left open by mistake.
_OPEN = re.compile(
    r"/(healthz|docs|openapi\.json|favicon\.ico|(static-offline-docs|console)/[\w.-]+|\.well-known/agent-card\.json)?"
)


def requires_auth(scope: Scope) -> bool:
    return scope["type"] == "http" and not _OPEN.fullmatch(scope["path"])
