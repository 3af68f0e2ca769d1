"""Seeded inputs, given to piplug and to the libraries inside npm."""

import json
import random
import subprocess

from kit.pi_program import node, npm

from piplug.sources.npm_versions import choose, parse_time, read_packument
from piplug.sources.npmrc import BETWEEN_ITEMS, parse_npmrc


def in_npm(function: str, cases: list) -> list:
    """What a JavaScript function, which may `require` npm's libraries, returns for each case."""
    script = f"console.log(JSON.stringify(JSON.parse(require('fs').readFileSync(0, 'utf8')).map({function})))"
    options = {"cwd": npm()[1].parents[1], "input": json.dumps(cases), "text": True}
    return json.loads(subprocess.check_output([node(), "-e", script], **options))


VERSIONS = ("0.9.0", "1.0.0", "1.1.0-rc.1", "1.1.0", "1.2.0", "2.0.0-beta.1", "2.0.0-beta.2", "2.0.0", "2.1.0")
WANTED = ("*", "latest", "next", "absent", "^1", "~1.1.0-rc.0", ">=1.1.0", "<2", "1.1.0", "v2.0.0", "1 || 2", "x")
DATES = ("2020-01-01T00:00:00.000Z", "2021-06-01T12:00:00+02:00", "2022-01-01", "2023-01-01T00:00:00Z")


def test_the_same_version_is_chosen():
    chance = random.Random(0)
    cases = []
    for _ in range(2000):
        versions = chance.sample(VERSIONS, chance.randint(1, 6))
        document = {
            "name": "notes",
            "versions": {v: {"version": v, "deprecated": chance.choice(["", "", "Old"])} for v in versions},
            "dist-tags": {tag: chance.choice(versions) for tag in ("latest", "next") if chance.random() < 0.9},
            "time": {version: chance.choice(DATES) for version in versions if chance.random() < 0.9},
        }
        cases.append((document, chance.choice(WANTED), chance.choice(["latest", "next"]), chance.choice(DATES)))
    pick = """([document, wanted, defaultTag, before]) => {
        try { return require('npm-pick-manifest')(document, wanted, {defaultTag, before}).version }
        catch (error) { if (!['ETARGET', 'ENOVERSIONS'].includes(error.code)) throw error }
    }"""

    for (document, wanted, tag, before), expected in zip(cases, in_npm(pick, cases), strict=True):
        assert choose(read_packument(document), wanted, tag, parse_time(before)) == expected, (document, wanted, before)


KEYS = ("ca", "ca[]", " ca ", '"ca"', "; ca", "#ca", "//npm.test/:_authToken")
PIECES = ("a", "b c", "=", ";", "#", "\\", "\\n", '"', "'", "${SET}", "${UNSET}", "${UNSET?}", "é")


def test_a_file_is_read_the_same():
    chance = random.Random(0)

    def line():
        quote = chance.choice(["", "", '"', "'"])
        return f"{chance.choice(KEYS)}={quote}x{''.join(chance.choices(PIECES, k=chance.randint(0, 4)))}y{quote}"

    files = [chance.choice(["\n", "\r\n"]).join(line() for _ in range(3)) for _ in range(2000)]
    read = """file => Object.entries(require('ini').parse(file)).map(([key, value]) =>
        [key, [value].flat().map(item => require('@npmcli/config/lib/env-replace')(item, {SET: 'set'}))])"""

    for file, expected in zip(files, in_npm(read, files), strict=True):
        assert parse_npmrc(file, {"SET": "set"}) == {key: BETWEEN_ITEMS.join(items) for key, items in expected}, file
