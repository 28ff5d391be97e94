"""Tools from MCP servers. Needs the `mcp` extra."""
