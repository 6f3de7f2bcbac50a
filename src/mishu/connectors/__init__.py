"""Other systems as tools: OpenAPI documents and MCP servers."""

from mishu.connectors.connector import open_connector
from mishu.connectors.settings import ConnectorSettings
from mishu.connectors.webhook import webhook

__all__ = ["ConnectorSettings", "open_connector", "webhook"]
