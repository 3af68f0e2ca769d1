"""Claude Code's settings, installs and folders. They are only ever read."""
