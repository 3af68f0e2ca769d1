"""Builders, loopback servers and a runner for the real command. Importing this needs only the standard library."""

from kit.archives import tarball, zipped
from kit.cli import Cli, Result
from kit.githost import GitHost
from kit.marketplace import Marketplace
from kit.messages import stable
from kit.plugin import Plugin, Tree, read_tree
from kit.proxy import Proxy
from kit.registry import Registry
from kit.repo import Repo
from kit.server import Reply, Server

__all__ = [
    "Cli",
    "GitHost",
    "Marketplace",
    "Plugin",
    "Proxy",
    "Registry",
    "Reply",
    "Repo",
    "Result",
    "Server",
    "Tree",
    "read_tree",
    "stable",
    "tarball",
    "zipped",
]
