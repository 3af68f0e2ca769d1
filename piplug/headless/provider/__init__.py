"""The provider `claude` in pi, which Claude Code answers. The starter plugin `claude-provider` turns it on."""
