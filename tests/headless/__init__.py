"""The tests of `piplug-claude`, and what those of any stream-json client can share."""
