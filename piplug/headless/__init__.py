"""Claude Code's headless protocol, and `piplug-claude`, which answers it with pi."""
