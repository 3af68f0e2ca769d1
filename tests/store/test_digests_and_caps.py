"""Every source gives one digest for the same files, under the same caps, in bounded memory."""

import gzip
import struct
import tarfile
from pathlib import Path

from kit import Cli, GitHost, Marketplace, Plugin, Registry, Tree, zipped
from kit.archives import tar_member, zip_member

MIB = 1 << 20


def offer_everywhere(cli: Cli, host: GitHost, registry: Registry, plugin: Plugin) -> list[str]:
    """Publish the plugin by each kind of source, and return the names of their entries."""
    repo = host.publish(plugin)
    registry.publish(plugin)
    shop = Marketplace("shop").include("plugin", plugin).entry("folder", "./plugin")
    shop.entry("git", {"source": "url", "url": repo.url})
    shop.entry("npm", {"source": "npm", "package": plugin.name})
    shop.entry("zip", {"source": "archive", "url": host.put("plugin.zip", zipped(plugin, "top"))})
    shop.entry("command", {"source": "command", "command": f"echo '{cli.cwd}/shop/plugin'"})
    cli.ok("marketplace", "add", shop.write(cli.cwd / "shop"))
    return [entry["name"] for entry in shop.catalog["plugins"]]


def test_the_same_files_have_one_digest_from_every_source(cli: Cli, host: GitHost, registry: Registry) -> None:
    plugin = Plugin("notes").skill().script("hooks/run.sh").file("a.b").file("a/b").file("a-é", b"\r\n").file("e", "")

    rows = cli.json("add", *offer_everywhere(cli, host, registry, plugin), "--yes")["plugins"]

    assert len(rows) == 5
    assert len({row["digest"] for row in rows}) == 1


def test_the_digest_covers_paths_kinds_executable_bits_and_contents(cli: Cli) -> None:
    trees = [
        Tree().file("a", "b"),
        Tree().file("a", "b", executable=True),
        Tree().link("a", "b"),
        Tree().file("a", "c"),
        Tree().file("ab", ""),
    ]
    skill = Plugin("x", manifest=False).skill()
    folders = [tree.include("", skill).write(cli.cwd / f"p{number}") for number, tree in enumerate(trees)]

    rows = cli.json("add", *folders, "--yes")["plugins"]

    assert len({row["digest"] for row in rows}) == len(trees)


def test_a_250_mib_plugin_installs_from_each_source_in_150_mib(cli: Cli, host: GitHost, registry: Registry) -> None:
    names = offer_everywhere(cli, host, registry, Plugin("large").file("zeros.bin", bytes(250 * MIB)))
    cli.at_exit("import shutil; shutil.copyfile('/proc/self/status', 'status')")

    for name in names:
        stored = Path(cli.plugin("add", name, "--yes")["path"], "zeros.bin")
        assert stored.stat().st_size == 250 * MIB
        stored.unlink()
        peak_kib = int((cli.cwd / "status").read_text().partition("VmHWM:")[2].split()[0])
        assert peak_kib < 150 * 1024, name


def limit_memory(cli: Cli) -> None:
    cli.inject(f"import resource; resource.setrlimit(resource.RLIMIT_AS, ({512 * MIB}, {512 * MIB}))")


def gzipped_zeros(header: tarfile.TarInfo) -> bytes:
    """A tarball whose only member is zeros. Concatenated gzip streams are one stream, and cost nothing to make."""
    return gzip.compress(header.tobuf(tarfile.USTAR_FORMAT)) + gzip.compress(bytes(MIB)) * (header.size // MIB + 1)


def test_tarballs_over_a_cap_are_refused_in_bounded_memory(cli: Cli, registry: Registry) -> None:
    blocks = (tar_member(f"package/{number}").tobuf(tarfile.USTAR_FORMAT) for number in range(20_001))
    cases = [
        (gzipped_zeros(tar_member("package/big", size=257 * MIB)), "The plugin is over the limit of 256 MiB"),
        (gzip.compress(b"".join(blocks) + bytes(1024), 1), "The plugin is over the limit of 20,000 files"),
        (
            gzipped_zeros(tar_member("header", type=tarfile.XHDTYPE, size=250 * MIB)),
            "The archive's headers are larger than those of 20,000 files can be",
        ),
    ]
    limit_memory(cli)

    for data, message in cases:
        registry.publish(Plugin("notes"), data=data)
        error = cli.refused("add", "npm:notes")
        assert error["code"] == "too-large"
        assert error["message"] == message


def test_zips_over_a_cap_or_with_false_sizes_are_refused_in_bounded_memory(cli: Cli) -> None:
    big = zipped(Tree().file("big", bytes(257 * MIB)))
    understated = big.replace(struct.pack("<I", 257 * MIB), struct.pack("<I", 1000))
    many = zipped(Tree(), extra=((zip_member(str(number), method=0), b"") for number in range(20_001)))
    limit_memory(cli)

    for data, code in ((big, "too-large"), (many, "too-large"), (understated, "bad-archive")):
        (cli.cwd / "notes.zip").write_bytes(data)
        assert cli.refused("add", "./notes.zip")["code"] == code


def test_a_small_git_tree_that_expands_past_the_cap_is_refused_but_its_neighbour_installs(
    cli: Cli, host: GitHost
) -> None:
    repo = host.repo("acme/mono")
    repo.commit(Tree().include("small", Plugin("small").skill()).file("blob", bytes(MIB)))

    def repeated(mode: str, item: str, times: int) -> str:
        return repo.git("mktree", input="".join(f"{mode} {item}\tn{number}\n" for number in range(times)).encode())

    heavy = repeated("100644 blob", repo.git("rev-parse", "HEAD:blob"), 257)
    top = f"{repo.git('ls-tree', 'HEAD')}\n040000 tree {heavy}\theavy\n"
    repo.tag("v1.0.0", repo.git("commit-tree", "-m", "Expand", repo.git("mktree", input=top.encode())))

    error = cli.refused("add", "acme/mono", "--path", "heavy")
    assert (error["code"], error["message"]) == ("too-large", "The plugin is over the limit of 256 MiB")
    host.filters = False
    assert cli.statuses("add", "acme/mono", "--path", "small") == {"small": "added"}
