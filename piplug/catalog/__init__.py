"""Marketplaces, their entries, and what Claude Code has installed."""
