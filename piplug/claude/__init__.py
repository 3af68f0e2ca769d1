"""Claude Code's settings and installs. Its folder is only ever read."""
