"""A project's `piplug.toml` and `piplug.lock`. Both may come from a clone, so both are outside input."""
