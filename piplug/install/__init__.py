"""The commands: each plans changes, gets consent for them, and commits them in one step."""
