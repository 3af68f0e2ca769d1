"""From what the checks found to a verdict: the config and the baseline are applied, and each finding counts once."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from piplug.audit.baseline import Baseline, format_baseline, record, split_known
from piplug.audit.config import Config
from piplug.audit.examine import EntryResult
from piplug.audit.merging import merge_aliases, merge_lines
from piplug.audit.report import Finding, Report
from piplug.audit.request import AuditRequest
from piplug.audit.rules import SEVERITIES, Severity
from piplug.audit.secrets import all_presentable
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.store.rewriting import rewriting
from piplug.util import text


class Judge(NamedTuple):
    user: Context
    request: AuditRequest
    config: Config
    baseline: Baseline

    @property
    def failing(self) -> Sequence[Severity]:
        threshold = self.request.fail_on or self.config.fail_on
        return SEVERITIES[: [*SEVERITIES].index(threshold) + 1] if threshold in SEVERITIES else ()

    def report(self, results: list[EntryResult], more: list[Finding], *, is_whole: bool = True) -> Report:
        """`more` are the findings of no examined entry. `is_whole` says that no entry was singled out."""
        request = self.request
        judged = list(map(self.config.apply, [*more, *(finding for result in results for finding in result.findings)]))
        found = merge_aliases(judged)
        counted = [finding for finding in found if "reason" not in finding]
        unread = {result.row["name"] for result in results if result.row["status"] != "checked"}
        on_record = self.baseline.known
        if request.write_baseline:
            on_record = record(counted, on_record, unread)
            with rewriting(self.baseline.path) as file:
                file.write(format_baseline(on_record))
        new, known = split_known(counted, on_record)
        statuses = Counter(result.row["status"] for result in results)
        if is_whole and request.base is None and request.shard[1] == 1:
            if not statuses["skipped"]:
                self._warn_of_idle_suppressions(judged)
            if (gone := len(on_record) - len(record(known, on_record, unread))) > 0:
                self.user.warn(f"The baseline has {text.count(gone, 'fixed finding')}; `--write-baseline` updates it")
        findings, known = _in_order(merge_lines(new)), _in_order(merge_lines(known))
        suppressed = merge_lines(finding for finding in found if "reason" in finding)
        severities = Counter(finding["severity"] for finding in findings)
        report: Report = {
            "ok": not any(severities[severity] for severity in self.failing),
            "base": None,
            "shard": "{}/{}".format(*request.shard),
            "summary": {
                **{status: statuses[status] for status in ("checked", "failed", "skipped")},
                **{severity: severities[severity] for severity in SEVERITIES},
                "suppressed": len(suppressed),
                "known": len(known),
                "unchanged": 0,
            },
            "entries": all_presentable([result.row for result in results]),
            "findings": findings,
            "suppressed": suppressed,
            "known": known,
            "changes": all_presentable([result.change for result in results if result.change]),
            "target": "",
            "root": "",
        }
        if request.write_baseline:
            report["baseline"] = self.baseline.path
        if not report["ok"]:
            counts = " and ".join(text.count(severities[level], level) for level in self.failing if severities[level])
            hint = f"Run `piplug audit --explain {findings[0]['rule']}` to learn about a rule"
            report["error"] = PiplugError("findings", f"The audit found {counts}", hint).to_json()
        return report

    def _warn_of_idle_suppressions(self, findings: list[Finding]) -> None:
        for suppression in self.config.suppress:
            if not any(map(suppression.covers, findings)):
                self.user.warn(f"The suppression of `{suppression.rule}` for `{suppression.plugin}` matches nothing")


def _in_order(findings: list[Finding]) -> list[Finding]:
    return sorted(
        findings, key=lambda f: (SEVERITIES.index(f["severity"]), f["plugin"] or "", f["file"], f["line"], f["rule"])
    )
