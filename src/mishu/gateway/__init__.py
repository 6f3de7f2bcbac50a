"""HTTP: authentication, limits, idempotency and the routes."""

from mishu.gateway.application import create_app
from mishu.gateway.server import bind, serve

__all__ = ["bind", "create_app", "serve"]
