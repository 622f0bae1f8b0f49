"""The MCP face of the operations."""
