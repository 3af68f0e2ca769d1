"""The checks. Each yields faults, and none runs or changes what it reads."""
