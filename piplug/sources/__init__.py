"""Sources: each turns a request into one exact version, and that into entries. None writes a plugin file."""
