"""Channels: MCP servers that push messages into the session, such as those of a chat."""
