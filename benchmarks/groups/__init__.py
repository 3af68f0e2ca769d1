"""One module for each group of scenarios, in the order of the report."""

from benchmarks.groups import everyday, install, scale, sync

GROUPS = [install.GROUP, everyday.GROUP, sync.GROUP, scale.GROUP]
