"""Plumbing that knows nothing of plugins: text, JSON, validation, threads, processes, paths and versions."""
