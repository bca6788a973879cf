"""Judging commits for `check`, `sync`, `receipt export` and the pre-push hook."""

from __future__ import annotations

from clickgit.receipts.coverage import Judge, Results


def judge_commits(judge: Judge, revisions: list[str], run: bool, as_json: bool = False) -> Results:
    results, judge.may_run = [], run
    try:
        for commit in judge.commits(revisions):
            findings = judge.findings(commit)
            if run and not all(found.covered for found in findings):
                from clickgit.receipts.catch_up import catch_up  # only --run loads the runners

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
