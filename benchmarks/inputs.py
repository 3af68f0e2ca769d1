"""Generated plugins, repositories and catalogs on the loopback host. Each is made on first use, from a fixed seed."""

from __future__ import annotations

import io
import random
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kit import GitHost, Marketplace, Plugin, Tree
from kit.plugin import File
from kit.repo import GIT_ENV

from benchmarks.repos import OFFICIAL

OLD_TAG, TAG = "v1.0.0", "v1.1.0"

_letters = random.Random(0)
WORDS = ["".join(_letters.choices("etaoinshrdlucmfw", k=_letters.randint(2, 9))) for _ in range(2000)]


@dataclass(frozen=True)
class Hosted:
    """A plugin at one commit. `files` is what an install must produce."""

    name: str
    repo: str
    commit: str
    files: Tree
    tag: str = TAG
    folder: str = ""

    @property
    def url(self) -> str:
        return f"https://git.test/{self.repo}.git"

    @property
    def source(self) -> dict[str, str]:
        kind = {"source": "git-subdir", "path": self.folder} if self.folder else {"source": "url"}
        return {**kind, "url": self.url, "sha": self.commit}


@dataclass(frozen=True)
class Catalog:
    """A marketplace, and those of its plugins that a scenario installs."""

    name: str
    url: str
    plugins: Sequence[Hosted]

    @property
    def ids(self) -> list[str]:
        return [f"{plugin.name}@{self.name}" for plugin in self.plugins]


def prose(seed: str, size: int) -> str:
    return " ".join(random.Random(seed).choices(WORDS, k=size // 6 + 1))[:size]


def typical_plugin(name: str, version: str = TAG[1:]) -> Plugin:
    """The median real plugin has 11 files and 43 KiB. This one also has a hook, so that it goes through consent."""
    option = {"type": "string", "title": "Tone", "description": "How to word replies", "default": "plain"}
    plugin = Plugin(name, version, author={"name": "Benchmarks"}, userConfig={"tone": option})
    for topic in ("plan", "review", "ship"):
        path = f"skills/{name}-{topic}/SKILL.md"
        plugin.markdown(path, prose(path + version, 6000), name=f"{name}-{topic}")
    plugin.file(f"skills/{name}-plan/reference.md", prose(f"{name} reference", 9000))
    plugin.command("start", prose(f"{name} start", 3000)).command("finish", prose(f"{name} finish", 3000))
    plugin.agent("checker", prose(f"{name} checker", 4000)).file("README.md", prose(f"{name} readme", 6000))
    return plugin.script("hooks/check.sh").hook('"${CLAUDE_PLUGIN_ROOT}/hooks/check.sh"', matcher="Write")


def git(folder: Path, *args: str, stdin: bytes = b"") -> bytes:
    return subprocess.run(["git", *args], cwd=folder, env=GIT_ENV, input=stdin, capture_output=True, check=True).stdout


class Inputs:
    def __init__(self, host: GitHost, real_repos: Path | None) -> None:
        self.host = host
        self.real_repos = real_repos
        self.notes: list[str] = []  # What the report should say about the inputs that were used.
        self._typical: list[Hosted] = []
        self._catalogs: dict[str, Catalog] = {}
        self._tagged: dict[int, Hosted] = {}

    def publish(self, repo: str, releases: dict[str, Tree]) -> str:
        """Make a packed repository with one commit for each tag, and return the last commit."""
        stream = io.BytesIO()
        for tag, tree in releases.items():
            stream.write(b"commit refs/heads/main\nmark :1\ncommitter Benchmarks <> 1700000000 +0000\n")
            stream.write(b"data 8\nRelease\ndeleteall\n")
            for path, file in tree.entries.items():
                assert isinstance(file, File)
                mode = 755 if file.executable else 644
                stream.write(b"M 100%d inline %s\ndata %d\n%s\n" % (mode, path.encode(), len(file.data), file.data))
            stream.write(b"reset refs/tags/%s\nfrom :1\n" % tag.encode())
        folder = self.host.root / repo
        folder.mkdir(parents=True)
        git(folder, "init", "--bare", "--template=", "--initial-branch=main")
        fast_import = ("-c", "fastimport.unpackLimit=0", "fast-import", "--quiet")
        return git(folder, *fast_import, stdin=stream.getvalue() + b"get-mark :1\n").decode().strip()

    def real(self, repo: str) -> Path | None:
        """Serve the clone `<owner>/<name>` from the folder of real repositories, if it is there."""
        if not self.real_repos or not (self.real_repos / repo).exists():
            return None
        link = self.host.root / repo
        if not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to((self.real_repos / repo).resolve())
        return link

    def typical(self, count: int) -> list[Hosted]:
        """Typical plugins, each in a repository of its own with the releases OLD_TAG and TAG."""
        for number in range(len(self._typical), count):
            name = f"tool-{number:04}"
            releases: dict[str, Tree] = {tag: typical_plugin(name, tag[1:]) for tag in (OLD_TAG, TAG)}
            self._typical.append(Hosted(name, f"acme/{name}", self.publish(f"acme/{name}", releases), releases[TAG]))
        return self._typical[:count]

    def catalog(self, name: str, plugins: Sequence[Hosted], entries: int = 0) -> Catalog:
        """A marketplace that pins these plugins, padded to `entries` with others that nothing fetches."""
        if name not in self._catalogs:
            listed = [{"name": p.name, "description": prose(p.name, 250), "source": p.source} for p in plugins]
            tree = Marketplace(name, description="For benchmarks")
            tree.catalog["plugins"] = listed + _padding(entries - len(listed))
            self.publish(f"catalogs/{name}", {TAG: tree.json(".claude-plugin/marketplace.json", tree.catalog)})
            self._catalogs[name] = Catalog(name, f"https://git.test/catalogs/{name}.git", plugins)
        return self._catalogs[name]

    def pinned(self, count: int) -> Catalog:
        return self.catalog(f"pinned-{count}", self.typical(count))

    def long_catalog(self, entries: int) -> Catalog:
        return self.catalog(f"long-{entries}", self.typical(1), entries)

    def tagged(self, tags: int) -> Hosted:
        """A plugin whose repository has this many tags. Most belong to other packages, as in a monorepo."""
        if tags not in self._tagged:
            name = f"tagged-{tags}"
            repo = f"acme/{name}"
            releases: dict[str, Tree] = {tag: typical_plugin(name, tag[1:]) for tag in (OLD_TAG, TAG)}
            commit = self.publish(repo, releases)
            old = git(self.host.root / repo, "rev-parse", OLD_TAG).decode().strip()
            names = [f"package-{n % 90}@1.{n}.0" if n % 10 else f"v0.{n}.0" for n in range(tags - len(releases))]
            lines = "".join(f"{old} refs/tags/{tag}\n" for tag in sorted(names))
            (self.host.root / repo / "packed-refs").write_text(
                f"# pack-refs with: peeled fully-peeled sorted \n{lines}"
            )
            self._tagged[tags] = Hosted(name, repo, commit, releases[TAG])
        return self._tagged[tags]

    @cached_property
    def many_files(self) -> Catalog:
        plugin = typical_plugin("many-files")
        for number in range(19_000 - len(plugin.entries)):
            plugin.file(f"data/{number // 100}/{number}.txt", prose(str(number), 300))
        commit = self.publish("acme/many-files", {TAG: plugin})
        return self.catalog("many", [Hosted(plugin.name, "acme/many-files", commit, plugin)])

    @cached_property
    def monorepo(self) -> Catalog:
        """A typical plugin beside 100 MiB that does not compress."""
        plugin, noise = typical_plugin("small"), random.Random(0)
        tree = Tree().include("plugins/small", plugin)
        for number in range(2048):
            tree.file(f"packages/{number // 16}/{number}.bin", noise.randbytes(50 * 1024))
        commit = self.publish("acme/monorepo", {TAG: tree})
        return self.catalog("mono", [Hosted(plugin.name, "acme/monorepo", commit, plugin, folder="plugins/small")])

    @cached_property
    def official(self) -> Catalog:
        """The official marketplace, or one of its shape, with `code-review` as the plugin to install."""
        name, folder = OFFICIAL.partition("/")[2], "plugins/code-review"
        if clone := self.real(OFFICIAL):
            commit = git(clone, "rev-parse", "HEAD").decode().strip()
            files = read_folder(clone, commit, folder)
            self.notes.append(f"The official catalog is a real clone of {OFFICIAL} at {commit[:12]}.")
        else:
            files = typical_plugin("code-review")
            tree = Marketplace(name, files, *(typical_plugin(f"inside-{number}") for number in range(52)))
            tree.catalog["plugins"] += _padding(233)
            commit = self.publish(OFFICIAL, {TAG: tree.json(".claude-plugin/marketplace.json", tree.catalog)})
            self.notes.append("The official catalog is generated: 286 entries, 53 of them in its repository.")
        plugin = Hosted("code-review", OFFICIAL, commit, files, folder=folder)
        return Catalog(name, f"https://github.com/{OFFICIAL}.git", [plugin])


def _padding(count: int) -> list[dict[str, object]]:
    others = (Hosted(f"other-{n}", f"others/{n}", random.Random(n).randbytes(20).hex(), Tree()) for n in range(count))
    return [{"name": other.name, "description": prose(other.name, 250), "source": other.source} for other in others]


def read_folder(repo: Path, commit: str, folder: str) -> Tree:
    """Its files and links as they are committed, which `git archive` would filter."""
    listing = git(repo, "ls-tree", "-r", "-z", f"{commit}:{folder}").decode().split("\0")[:-1]
    rows = [(*facts.split(), path) for facts, _, path in (line.partition("\t") for line in listing)]
    blobs = [(mode, name, path) for mode, kind, name, path in rows if kind == "blob"]
    names = "".join(f"{name}\n" for _, name, _ in blobs)
    contents = io.BytesIO(git(repo, "cat-file", "--batch", stdin=names.encode()))
    tree = Tree()
    for mode, _, path in blobs:
        data = contents.read(int(contents.readline().split()[2]) + 1)[:-1]
        if mode == "120000":
            tree.link(path, data.decode())
        else:
            tree.file(path, data, executable=mode == "100755")
    return tree
