"""Other systems as tools: OpenAPI documents and MCP servers."""

from mishu.connectors.connector import load_connectors, open_connector
from mishu.connectors.settings import ConnectorSettings
from mishu.connectors.webhook import webhook

__all__ = ["ConnectorSettings", "load_connectors", "open_connector", "webhook"]
