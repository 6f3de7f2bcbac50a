"""Other systems as tools: OpenAPI documents and MCP servers."""
