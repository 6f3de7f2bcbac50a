"""An MCP server, over stdio or streamable HTTP. Importing this loads the SDK."""

from mishu.connectors.mcp.server import Server

__all__ = ["Server"]
