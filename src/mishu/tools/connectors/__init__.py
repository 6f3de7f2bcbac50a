"""Other systems as tools: OpenAPI documents and MCP servers."""

from mishu.tools.connectors.connector import load_connectors, open_connector
from mishu.tools.connectors.http import webhook
from mishu.tools.connectors.settings import ConnectorSettings

__all__ = ["ConnectorSettings", "load_connectors", "open_connector", "webhook"]
