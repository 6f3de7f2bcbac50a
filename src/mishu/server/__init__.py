"""HTTP: authentication, limits, idempotency and the routes."""

from mishu.server.application import create_app
from mishu.server.serve import bind, serve

__all__ = ["bind", "create_app", "serve"]
