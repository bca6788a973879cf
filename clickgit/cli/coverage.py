"""`check` and `sync`."""

from __future__ import annotations

import html
from pathlib import Path

from clickgit.agent.guarded.approved_work import approved_work
from clickgit.base.console import count, emit_json, printable, say
from clickgit.base.errors import Refusal, describe
from clickgit.git.repository import discover
from clickgit.inputs.policy_faults import idle_settings
from clickgit.receipts.coverage import Judge, Results, coverage_report, in_ci, is_covered
from clickgit.verify.context import current_folder
from clickgit_policy.compiled import CONFIG


def judge_commits(judge: Judge, revisions: list[str], run: bool, as_json: bool = False) -> Results:
    results, judge.may_run = [], run
    try:
        for commit in judge.commits(revisions):
            findings = judge.findings(commit)
            if run and not all(found.covered for found in findings):
                from clickgit.receipts.catch_up import catch_up

                findings = catch_up(judge, commit, findings, as_json)
            results.append((commit, findings))
    finally:
        judge.save()
    return results


def report_lines(results: Results) -> list[str]:
    lines = []
    for commit, findings in results:
        width = max((len(found.name) for found in findings), default=0)
        lines += [] if findings else [f"{commit.id[:12]}  no check is required"]
        for found in findings:
            state = "covered" if found.covered else "not covered"
            redefined = "as this commit redefines it" if commit.redefined else ""
            detail = "; ".join(filter(None, (redefined, found.why, found.assurance)))
            lines.append(f"{commit.id[:12]}  {found.name:{width}}  {state}: {detail}")
        lacking = (found for found in findings if not found.covered)
        steps = (f"  to {'repeat' if it.failed else 'mend'}: {it.mend}" for it in lacking)
        lines += dict.fromkeys(steps)
    return lines


def _summary(results: Results) -> str:
    """HTML, which is also Markdown, and in which a name cannot turn into markup."""
    rows = ["<tr><th>Commit</th><th>Check</th><th>Result</th><th>Why</th><th>Assurance</th></tr>"]
    for commit, findings in results:
        for found in findings:
            result = "not covered" if not found.covered else "ran" if found.ran else "skipped"
            cells = (
                commit.id[:12],
                found.name + (" (as redefined)" if commit.redefined else ""),
                result,
                found.why,
                found.assurance,
            )
            rows.append(
                "<tr>" + "".join(f"<td>{html.escape(printable(c))}</td>" for c in cells) + "</tr>"
            )
    return "\n### git click\n\n<table>\n" + "\n".join(rows) + "\n</table>\n"


def check_command(
    revisions: list[str],
    base: str | None,
    run: bool,
    ci: bool | None,
    summary: Path | None,
    as_json: bool,
) -> int:
    try:
        ci = in_ci() if ci is None else ci
        judge = Judge(discover(current_folder()), base, ci, approved_work=approved_work)
        results = judge_commits(judge, revisions or ["HEAD"], run, as_json)
        if summary:
            with summary.open("a", encoding="utf-8") as file:
                file.write(_summary(results))
    except OSError as error:
        raise Refusal(describe(error)) from None
    if results and not any(
        it.policy["checks"] or it.policy["guarded"]["paths"] or found for it, found in results
    ):
        raise Refusal(
            f"No named check is committed in {CONFIG}.", "`git click init` proposes some."
        )
    for commit, _ in results[:1]:
        for line in idle_settings(judge.repository, commit.policy, list(commit.policy["checks"])):
            say(line)
    if as_json:
        emit_json(coverage_report(judge, results))
    else:
        print("\n".join(map(printable, report_lines(results))) or "The range holds no commit.")
    return int(not is_covered(results))


def sync_command(name: str | None, fetch_only: bool, with_facts: bool, as_json: bool) -> None:
    from clickgit.git.remote import Remote, default_remote
    from clickgit.receipts.sync import Sync
    from clickgit.ui_facts.store import Store

    repository = discover(current_folder())
    if not repository.is_writable():
        raise Refusal(
            f"Cannot write to {repository.common_dir}.", "Sync from where `git fetch` works."
        )
    judge = Judge(repository, approved_work=approved_work)
    remote = Remote(repository, judge.private, name or default_remote(repository))

    def issue_receipts() -> None:
        """For what was pushed without the hook, as far as this clone's passes allow."""
        branches = repository.git_text(
            "for-each-ref",
            "--format=%(objectname)",
            "--sort=-committerdate",
            "--count=20",
            "refs/heads/",
        ).split()
        for oid in (
            remote.has([repository.resolve("HEAD") or "", *branches]) if judge.context else ()
        ):
            try:
                judge_commits(judge, [oid], run=False)
            except Refusal as refusal:
                say(str(refusal))

    sync = Sync(judge, remote)
    sync.run(not fetch_only, issue_receipts)
    if with_facts:
        Store(repository).flush()
        sync.exchange_facts(not fetch_only)
    if as_json:
        emit_json({"remote": remote.shown, "received": len(sync.received), "sent": len(sync.sent)})
    else:
        print(f"Received {count(len(sync.received), 'record')} and sent {len(sync.sent):,}.")
