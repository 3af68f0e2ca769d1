"""One module for each group of scenarios, in the order of the report."""

from benchmarks.groups import (
    audit,
    bump,
    everyday,
    folders,
    headless,
    install,
    interfaces,
    lsp,
    packages,
    pi,
    provider,
    real,
    real_pi,
    scale,
    search,
    sync,
)

NEED_REPOS = [real_pi.GROUP, real.GROUP]
GROUPS = [
    *NEED_REPOS,
    install.GROUP,
    packages.GROUP,
    everyday.GROUP,
    sync.GROUP,
    scale.GROUP,
    interfaces.GROUP,
    search.GROUP,
    pi.GROUP,
    folders.GROUP,
    lsp.GROUP,
    headless.GROUP,
    provider.GROUP,
    audit.GROUP,
    bump.GROUP,
]
