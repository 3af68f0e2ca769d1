"""The tools that piplug gives pi's model, and pi's own tools in Claude Code's terms."""
