"""What a plugin provides and runs, read from its files."""
