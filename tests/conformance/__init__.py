"""Plays the same scripted conversations to Claude Code and to pi with piplug. README.md says how."""
