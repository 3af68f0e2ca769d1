"""SARIF 2.1.0, for code scanning."""

import gzip
import json
import posixpath
import re
from urllib.parse import quote

from piplug.audit.formats import wording
from piplug.audit.report import Finding, Report, plugins_of
from piplug.audit.rules import RULES
from piplug.util import text
from piplug.util.documents import fingerprint
from piplug.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# GitHub refuses a file beyond either limit.
MAX_RESULTS = 25_000
MAX_COMPRESSED = 9_500_000  # bytes; under 10 MB, to leave room for the fingerprints that the upload adds


def _message(content: str) -> dict[str, str]:
    """In SARIF's plain text, brackets make a link and braces a placeholder."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", content).replace("{", "{{").replace("}", "}}")}


def _result(finding: Finding, root: str) -> dict[str, object]:
    # A viewer can show only files of the checkout, so what is wrong elsewhere is pinned to its entry.
    position = finding["entry"] or finding
    plugins = text.first_few(plugins_of(finding), 5)
    message = f"{plugins}: {finding['message']}" if plugins else finding["message"]
    if finding["entry"]:
        message += f" (at {wording.location(finding)})"
    region: dict[str, object] = {"startLine": position["line"]}
    if finding["evidence"] and not finding["entry"]:
        region["snippet"] = {"text": finding["evidence"]}
    uri = quote(posixpath.normpath(posixpath.join(root, position["file"])))
    identity = fingerprint(finding["rule"], finding["plugin"], finding["file"], finding["message"])
    return {
        "ruleId": finding["rule"],
        "ruleIndex": list(RULES).index(finding["rule"]),
        "level": finding["severity"],
        "message": _message(f"{message.rstrip('.')}. Fix: {finding['fix']}"),
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        "partialFingerprints": {"piplug/v1": identity[:32]},
    }


def _log(result: Report, kept: int) -> str:
    rules = [
        {
            "id": name,
            "shortDescription": _message(rule.summary),
            "fullDescription": _message(rule.reason),
            "help": _message(rule.fix),
            "defaultConfiguration": {"level": rule.severity},
        }
        for name, rule in RULES.items()
    ]
    warnings = [f"Skipped {line}" for line in wording.skipped(result)]
    if cut := len(result["findings"]) - kept:
        warnings.append(f"{text.count(cut, 'finding')} did not fit; the JSON and HTML reports have them all")
    notifications = [{"level": "warning", "message": _message(warning)} for warning in warnings]
    run = {
        "tool": {"driver": {"name": "piplug", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(finding, result["root"]) for finding in result["findings"][:kept]],
        "properties": {"summary": result["summary"], "changes": result["changes"]},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def render(result: Report) -> str:
    """The mildest findings are cut first. Suppressed ones are left out, since GitHub opens an alert for any result."""
    kept = min(len(result["findings"]), MAX_RESULTS)
    log = _log(result, kept)
    while kept and len(gzip.compress(log.encode(), compresslevel=6)) > MAX_COMPRESSED:
        kept //= 2
        log = _log(result, kept)
    return log
