"""An HTTP API that an OpenAPI document describes."""

from mishu.connectors.openapi.api import Api

__all__ = ["Api"]
