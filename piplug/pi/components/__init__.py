"""Skills, commands, agents, styles and servers in pi."""
