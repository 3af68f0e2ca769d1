"""`audit`: the installer's pipeline stopped before consent, rules over what it staged, and report formats."""
