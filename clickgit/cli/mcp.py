"""`mcp`."""


def mcp() -> None:
    """Serve status, why, check and UI facts as MCP tools, on standard input and output."""
    from clickgit.mcp.server import server  # its library would slow down help and completion

    server.run()
