"""The command line: arguments in, text out. It holds no rules."""
