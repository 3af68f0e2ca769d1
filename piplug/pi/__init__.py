"""The bridge to pi: `js/` forwards pi's events to one Python child, and applies its answers."""
