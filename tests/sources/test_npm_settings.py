"""With the same registry and settings, piplug installs what npm installs, and refuses what it refuses."""

import base64
import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from kit import Cli, Plugin, Registry, Reply, Server, Tree, tarball
from kit.pi_program import npm
from kit.server import basic
from kit.tls import Authority

REFUSED = None


@pytest.fixture(autouse=True)
def _one_global_file(cli):
    """Both programs look for the global settings here, and not beside this machine's Node."""
    cli.env["PREFIX"] = str(cli.root / "prefix")


def package(version="1.0.0", name="notes"):
    return Plugin(name, version).json("package.json", {"name": name, "version": version})


def run_npm(cli: Cli, folder, *args: str) -> bool:
    quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--fetch-retries=0"]
    env = cli.env | {"TMPDIR": str(cli.root.parents[1])}  # for Node's compile cache, which the tests then share
    return not subprocess.run([*npm(), *args, *quiet], cwd=folder, env=env, capture_output=True).returncode


def version_in(folder, name):
    return json.loads((folder / "node_modules" / name / "package.json").read_text())["version"]


def by_npm(cli: Cli, spec="notes"):
    """The version that npm installs."""
    folder = Tree().json("package.json", {}).write(cli.root / "control")
    return version_in(folder, spec.partition("@")[0]) if run_npm(cli, folder, "install", spec) else REFUSED


def by_piplug(cli: Cli, spec="notes"):
    answer = json.loads(cli.run("add", f"npm:{spec}", "--json").stdout)
    return answer["plugins"][0]["version"] if answer["ok"] else REFUSED


def assert_both(cli: Cli, expected, spec="notes"):
    assert {"npm": by_npm(cli, spec), "piplug": by_piplug(cli, spec)} == {"npm": expected, "piplug": expected}


def configure(cli: Cli, *lines: str):
    with (cli.home / ".npmrc").open("a") as file:
        file.writelines(f"{line}\n" for line in lines)


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days)).strftime("%Y-%m-%dT%H:%M:%S.000Z")


@pytest.fixture
def history(registry: Registry):
    """The registry's document for `notes`. Each row is a version, its dist-tag and its age in days."""
    rows = [("1.0.0", "stable", 90), ("1.1.0", "", 30), ("2.0.0", "latest", 2), ("3.0.0", "next", 20)]
    for version, tag, _ in rows:
        registry.publish(package(version), tag=tag)
    registry.packages["notes"]["time"] = {version: days_ago(age) for version, _, age in rows}
    return registry.packages["notes"]


SELECTIONS = {
    "a young latest gives way to the highest old enough": (["min-release-age=7"], "notes", "3.0.0"),
    "a young dist-tag gives way to a lower version": (["min-release-age=7"], "notes@latest", "1.1.0"),
    "a young exact version": (["min-release-age=7"], "notes@2.0.0", REFUSED),
    "a range with only young versions": (["min-release-age=2.5"], "notes@^2", REFUSED),
    "an exempt package": (
        ["min-release-age=7", "min-release-age-exclude[]=other, no*", "min-release-age-exclude[]=third"],
        "notes",
        "2.0.0",
    ),
    "a negation exempts nothing": (["min-release-age=7", "min-release-age-exclude=!other"], "notes@2.0.0", REFUSED),
    "before a date": ([f"before={days_ago(60)[:10]}"], "notes", "1.0.0"),
    "before beats an age in one file": ([f"before={days_ago(25)}", "min-release-age=60"], "notes", "1.1.0"),
    "an empty date beside an age": (["min-release-age=7", "before="], "notes", REFUSED),
    "an empty date": (["before="], "notes", REFUSED),
    "tag": (["tag=stable"], "notes", "1.0.0"),
    "tag within a range": (["tag=stable"], "notes@^1", "1.0.0"),
    "a tag that the package lacks": (["tag=absent"], "notes", "3.0.0"),
}


@pytest.mark.parametrize(("lines", "spec", "expected"), SELECTIONS.values(), ids=SELECTIONS)
def test_selection(cli, history, lines, spec, expected):
    configure(cli, *lines)
    assert_both(cli, expected, spec)


def test_an_age_of_zero_in_the_environment_lifts_a_files_date(cli, history):
    configure(cli, f"before={days_ago(60)}")
    cli.env["npm_config_min_release_age"] = "0"
    assert_both(cli, "2.0.0")


def test_an_expired_token_gives_one_error_after_a_few_tries(cli, registry):
    names = [f"notes-{number}" for number in range(8)]
    for name in names:
        registry.publish(package(name=name))
    registry.authorization = "Bearer dummy-token"
    configure(cli, f"{registry.url.removeprefix('http:')}/:_authToken=expired")
    assert by_npm(cli, names[0]) is REFUSED
    registry.log.clear()

    result = cli.run("add", *(f"npm:{name}" for name in names))

    assert result.stderr.splitlines() == [
        f"error: `127.0.0.1:{registry.port}` denied access to the login from npm's settings (HTTP 401)",
        "hint: Check that the login has not expired, and that it has access",
    ]
    assert len(registry.log) == 5


def test_the_global_file_can_set_an_age(cli, history):
    Tree().file("etc/npmrc", "min-release-age=60\n").write(cli.root / "prefix")
    assert_both(cli, "1.0.0")


def test_npms_own_file_can_move_the_global_one_as_homebrews_does(cli, history):
    brewed = Tree().file("npm/npmrc", f"prefix = {cli.root}/brew\n").script("npm/bin/npm-cli.js")
    brewed.file("etc/npmrc", "min-release-age=60\n").write(cli.root / "brew")
    (cli.bin / "npm").symlink_to(cli.root / "brew/npm/bin/npm-cli.js")

    assert by_piplug(cli) == "1.0.0"


def test_a_version_without_a_date_passes_and_one_with_a_garbled_date_does_not(cli, history):
    history["time"] = {"2.0.0": "soon", "3.0.0": "soon"}
    configure(cli, "min-release-age=60")
    assert_both(cli, "1.1.0")


def test_a_version_that_the_registry_restricts_is_passed_over(cli, history):
    history["policyRestrictions"] = {"message": "Blocked", "versions": {"1.1.0": history["versions"]["1.1.0"]}}
    assert_both(cli, "1.0.0", "notes@^1")


def test_a_version_that_is_too_young_names_the_setting(cli, history):
    configure(cli, "min-release-age=7")

    assert cli.refused("add", "npm:notes@^2") == {
        "code": "not-found",
        "message": "`notes@2.0.0` is newer than npm's setting `min-release-age=7` allows",
        "hint": "Choose an older version, or exempt it with `min-release-age-exclude[]=notes` in `~/.npmrc`",
    }


@pytest.mark.parametrize(
    ("line", "problem"), [("min-release-age=7d", "is not a number of days"), ("before=last week", "is not an ISO date")]
)
def test_a_limit_that_cannot_be_read_is_an_error_and_not_no_limit(cli, history, line, problem):
    configure(cli, line)
    assert cli.refused("add", "npm:notes")["message"] == f"npm's setting `{line}` {problem}"


def test_update_waits_until_a_version_is_old_enough(cli, history):
    configure(cli, "min-release-age=7")
    cli.ok("add", "npm:notes@latest")
    assert cli.statuses("update") == {"notes": "current"}

    history["time"]["2.0.0"] = days_ago(8)

    assert cli.plugin("update")["version"] == "2.0.0"


def test_update_goes_back_from_a_version_that_is_now_too_young_as_npm_update_does(cli, history):
    history["time"]["1.1.0"] = days_ago(1)
    assert_both(cli, "1.1.0", "notes@^1")
    configure(cli, "min-release-age=7")
    control = Tree().json("package.json", {"dependencies": {"notes": "^1"}}).write(cli.root / "control")

    assert run_npm(cli, control, "update")
    assert version_in(control, "notes") == cli.plugin("update")["version"] == "1.0.0"


def test_a_locked_version_installs_whatever_its_age_as_with_npm_ci(cli, registry, history):
    cli.ok("add", "--project", "npm:notes")
    assert by_npm(cli) == "2.0.0"
    other = cli.another()
    other.npmrc(f"registry={registry.url}/", "min-release-age=7")

    assert run_npm(other, cli.root / "control", "ci")
    assert other.plugin("sync", "--yes", cwd=cli.cwd)["version"] == "2.0.0"


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("stranger"))


@pytest.fixture
def secure(cli, serve, authority):
    """`cli`'s registry, over HTTPS, with `notes` on it."""
    registry = serve(Registry(tls=authority.context))
    registry.publish(package())
    cli.npmrc(f"registry={registry.url}/")
    return registry


def inline(path):
    return json.dumps(path.read_text())


TRUST = {
    "nothing": ([], REFUSED),
    "inline": (["ca={ours}"], "1.0.0"),
    "a list": (["ca[]={ours}", "ca[]={theirs}"], "1.0.0"),
    "a later ca replaces cafile": (["cafile={our_file}", "ca={theirs}"], REFUSED),
    "a later cafile replaces ca": (["ca={theirs}", "cafile={our_file}"], "1.0.0"),
    "a missing cafile is passed over": (["ca={ours}", "cafile=~/absent.pem"], "1.0.0"),
}


@pytest.mark.parametrize(("lines", "expected"), TRUST.values(), ids=TRUST)
def test_authorities(cli, secure, authority, stranger, lines, expected):
    values = {"ours": inline(authority.file), "theirs": inline(stranger.file), "our_file": authority.file}
    configure(cli, *(line.format(**values) for line in lines))
    assert_both(cli, expected)


def test_nodes_extra_authorities_are_trusted(cli, secure, authority):
    cli.env["NODE_EXTRA_CA_CERTS"] = str(authority.file)
    assert_both(cli, "1.0.0")


def test_ca_replaces_nodes_extra_authorities(cli, secure, authority, stranger):
    cli.env |= {"NODE_EXTRA_CA_CERTS": str(authority.file), "npm_config_ca": stranger.file.read_text()}
    assert_both(cli, REFUSED)


def test_unlike_npm_piplug_verifies_a_certificate_whatever_strict_ssl_says(cli, secure):
    configure(cli, "strict-ssl=false")
    assert (by_npm(cli), by_piplug(cli)) == ("1.0.0", REFUSED)


CERTIFICATES = {
    "files": (["//{host}/:certfile={cert_file}", "//{host}/:keyfile={key_file}"], "1.0.0"),
    "inline": (["cert={cert}", "key={key}"], "1.0.0"),
    "files for another host": (["//npm.test/:certfile={cert_file}", "//npm.test/:keyfile={key_file}"], REFUSED),
}


@pytest.mark.parametrize(("lines", "expected"), CERTIFICATES.values(), ids=CERTIFICATES)
def test_verdaccio_behind_nginx_that_wants_a_client_certificate(cli, verdaccio, nginx, authority, lines, expected):
    name = cli.root.parent.name.lower()
    verdaccio.publish(Plugin(name))
    front = nginx(verdaccio, directives="ssl_verify_client on;")
    values = {"host": f"127.0.0.1:{front.port}", "cert_file": authority.client_cert, "key_file": authority.client_key}
    values |= {"cert": inline(authority.client_cert), "key": inline(authority.client_key)}
    cli.npmrc(f"registry={front.url}/", f"cafile={authority.file}", f"//{values['host']}/:_authToken={verdaccio.token}")
    configure(cli, *(line.format(**values) for line in lines))

    assert_both(cli, expected, name)


def test_verdaccio_takes_an_unpadded_password(cli, verdaccio):
    verdaccio.publish(Plugin("unpadded"))
    padded = base64.b64encode(verdaccio.password.encode()).decode()
    assert padded.endswith("=")
    host = f"//127.0.0.1:{verdaccio.port}/"
    cli.npmrc(f"registry={verdaccio.url}", f"{host}:username={verdaccio.user}", f"{host}:_password={padded.strip('=')}")

    assert_both(cli, "1.0.0", "unpadded")


def test_what_was_just_published_on_verdaccio_is_too_young(cli, verdaccio):
    verdaccio.publish(Plugin("fresh"))
    cli.npmrc(f"registry={verdaccio.url}", f"//127.0.0.1:{verdaccio.port}/:_authToken={verdaccio.token}")
    configure(cli, "min-release-age=1")

    assert by_npm(cli, "fresh") is REFUSED
    message = "`fresh@1.0.0` is newer than npm's setting `min-release-age=1` allows"
    assert cli.refused("add", "npm:fresh")["message"] == message


def test_a_password_in_the_url_safe_alphabet(cli, registry):
    registry.authorization = basic("reader:???>>>?")
    registry.publish(package())
    configure(
        cli, f"//127.0.0.1:{registry.port}/:username=reader", f"//127.0.0.1:{registry.port}/:_password=Pz8_Pj4-Pw"
    )
    assert_both(cli, "1.0.0")


@pytest.fixture
def cdn(registry, serve):
    """The registry has the tarball of `notes`, but names this server's copy, on the host `localhost`."""
    cdn, data = serve(Server()), tarball(package())
    url = cdn.put("notes/-/notes-1.0.0.tgz", data).replace("127.0.0.1", "localhost")
    registry.publish(package(), data=data)["dist"]["tarball"] = url
    return cdn


@pytest.mark.parametrize("reply", [Reply(403), Reply(400), Reply(200, b"<html>")], ids=lambda reply: reply.status)
def test_a_tarball_on_a_cdn_installs_whatever_the_registry_answers_for_it(cli, registry, cdn, reply):
    cli.stub("npm", "echo https://npm.test/")
    registry.fail(reply, ".tgz")
    configure(cli, f"//127.0.0.1:{registry.port}/:_authToken=dummy-token")

    assert_both(cli, "1.0.0")
    assert cdn.credentials_seen() == set()


@pytest.mark.parametrize("replaced", ["always", "localhost"])
def test_a_replaced_host_is_not_asked_when_the_registry_blocks_a_tarball(cli, registry, cdn, replaced):
    registry.fail(Reply(403), ".tgz")
    configure(cli, f"replace-registry-host={replaced}")

    assert_both(cli, REFUSED)
    assert cdn.log == []


def test_a_host_that_is_never_replaced_is_asked_at_once(cli, registry, cdn):
    configure(cli, "replace-registry-host=never")

    assert_both(cli, "1.0.0")
    assert {request.path for request in registry.log} == {"/notes"}


def test_npms_default_registry_is_not_asked_when_a_mirror_blocks_its_tarball(cli, registry, cdn):
    cli.stub("npm", f"echo http://localhost:{cdn.port}/")
    registry.fail(Reply(403), ".tgz")

    assert cli.refused("add", "npm:notes")["message"] == f"`{registry.url}/notes/-/notes-1.0.0.tgz` answered HTTP 403"
    assert cdn.log == []


def test_the_real_npm_tells_its_default_registry_from_the_configured_one(cli, registry, cdn):
    cli.stub("npm", f'exec {" ".join(map(str, npm()))} "$@"')
    registry.fail(Reply(403), ".tgz")
    # Were the configured registry taken for the default, the tarball's host would be the default's.
    address = f"http://localhost:{registry.port}/"
    cli.npmrc(f"registry={address}")
    cli.env["NPM_CONFIG_REGISTRY"] = address

    assert by_piplug(cli) == "1.0.0"
