"""The hook engine."""
