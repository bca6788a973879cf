"""Judging commits: is each required check covered, and if not, what mends it?"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from clickgit.base.console import say
from clickgit.base.errors import Refusal, describe
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.repository import Repository
from clickgit.inputs.commit import Commit, definition_digest
from clickgit.inputs.work_tree import WorkTree
from clickgit.model.check import PLATFORM
from clickgit.model.inputs import CommandOutput
from clickgit.model.passes import Damaged
from clickgit.receipts.base_policy import under_policy
from clickgit.receipts.failures import Failures
from clickgit.receipts.finding import Finding, Shares
from clickgit.receipts.issue import Issuer
from clickgit.receipts.model import PAYLOAD_TYPE, AnyRecord, Receipt
from clickgit.receipts.protection import Protection, WorkSource
from clickgit.receipts.signing import UNSIGNED, Signer, assess
from clickgit.receipts.stored import StoredReceipts
from clickgit.store import journal
from clickgit.store.journal import Event
from clickgit.store.pass_format import REVOCATION
from clickgit.store.policy import policy_at
from clickgit.verify.context import Context, open_context
from clickgit_policy.demands import COLD, SIGNED, Demand, platforms_instead_of, unmet_demand

MOST_COMMITS = 1_000
# Each may need a signature verified, and a remote decides how many there are.
_MOST_CANDIDATES, _MOST_SHARES = 32, 1_024


def in_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


class Judge:
    def __init__(
        self,
        repository: Repository,
        base: str | None = None,
        ci: bool = False,
        read_only: bool = False,
        approved_work: WorkSource = lambda _repository, _private: [],
    ) -> None:
        """Without `approved_work`, only stored approvals cover a change to a protected path."""
        self.approved_work = approved_work
        self.repository = repository
        self.private = PrivateFolder(repository)
        self.ci = ci
        self.signer = Signer(repository)
        self.context: Context | None = None
        if repository.root:
            context = open_context(repository, hands_on_stdin=False)
            self.context = context._replace(knows_environment=not read_only)
            context.store.flush()
        if read_only:
            self.signer.is_wanted = False
        self.notes = StoredReceipts(repository, self.private)
        self._carry_revocations()
        # For a branch's first push, CI services give zeros as the commit that it had before.
        self.base = self._commit_id(base) if base and base not in ("0" * 40, "0" * 64) else None
        problems = policy_at(repository, self.private, self.base)["problems"] if self.base else {}
        self._is_base_invalid = bool(problems)
        if problems:  # no refusal, or the commit that mends it could never pass
            say(f"the base's policy is invalid, so no receipt counts. {min(problems.values())}")
        self.may_run = False  # so where a run would tell, a stored receipt is not taken on trust
        self.strays: set[str] | None = None  # the untracked files before the first check ran
        self.published: list[str] = []  # commits that the remote of a push has
        self._additions: dict[str, set[bytes]] = {}

    def _carry_revocations(self) -> None:
        """A revoked pass takes its receipts with it. Runs in a sandbox leave that for later."""
        lines = self.context.store.all_entries() if self.context else []
        revoked = (line["revokes"] for line in lines if line["kind"] == REVOCATION)
        due = [
            it for it in revoked if self.notes.commits_with(it) and not self.notes.is_revoked(it)
        ]
        if due and self.repository.is_writable():
            self.notes.revoke(due)

    def _commit_id(self, revision: str) -> str:
        if oid := self.repository.resolve(revision + "^{commit}"):
            return oid
        raise Refusal(f"{revision!r} is not a commit here.", "Fetch it, or correct the name.")

    def commits(self, revisions: list[str]) -> list[Commit]:
        """One commit for each plain name; every commit of a range."""
        walks = any(
            ".." in each or each.startswith("^") or each.endswith("^!") for each in revisions
        )
        limit = (f"--max-count={MOST_COMMITS + 1}",) if walks else ("--no-walk=unsorted",)
        names = revisions if walks else [self._commit_id(each) for each in revisions]
        done = self.repository.try_git(
            "rev-list", *limit, "--format=%H %T", "--end-of-options", *names, "--"
        )
        if done.returncode:
            raise Refusal(
                f"{' '.join(revisions)!r} is not a range here.", "Fetch it, or correct it."
            )
        rows = [row.split() for row in done.stdout.decode().splitlines()[1::2]]
        if len(rows) > MOST_COMMITS:
            raise Refusal(f"That is more than {MOST_COMMITS:,} commits.", "Give a shorter range.")
        setting = self.repository, self.private, self.base
        return [commit for oid, tree in rows for commit in under_policy(*setting, oid, tree)]

    def findings(self, commit: Commit) -> list[Finding]:
        required = (name for name, it in commit.policy["checks"].items() if it["required"])
        found = [
            self.finding(commit, name)
            if commit.rules(name)["reuse"] or not self.may_run
            else Finding(name, "its settings say never to reuse it")
            for name in required
        ]
        protected = None if commit.redefined else Protection(self, commit).finding()
        return [*found, protected] if protected else found

    def finding(self, commit: Commit, name: str, holder: Context | None = None) -> Finding:
        """`holder` is the work tree whose baselines may speak, if not the caller's own."""
        best = Finding(name, "")
        shares = Shares()
        for receipt in self._stored(commit, name):
            found = shares.add(self._weigh(commit, receipt, first_hand=False))
            if found.covered:
                best = found
                break
            if not best.why or (receipt.shards and receipt.shards.share):
                best = found
        holder = holder or self.context
        improvable = best.receipt is None or best.receipt.tree != commit.tree
        if holder and (improvable or (best.assurance == UNSIGNED and self.signer.is_wanted)):
            own = self._issue(holder, commit, name)
            best = (
                own if own.covered or (own.why and not (best.covered or shares.were_seen)) else best
            )
        for receipt in best.receipts:
            if receipt.tree == commit.tree:
                self._attach(commit, receipt)
        best.why = best.why or "no receipt covers this tree"
        if not best.covered and (remark := self._remarks.get(name)):
            best.why = f"its latest pass was {remark}; {best.why}"
        best.mend = self.precondition(commit, best.unmet) + self.command_to_run(commit)
        return best

    def command_to_run(self, commit: Commit) -> str:
        base = f" --base {self.base[:12]}" if self.base else ""
        return f"git click check --run {commit.id[:12]}{base}"

    def precondition(self, commit: Commit, unmet: Demand | None) -> str:
        """What no run here could make up for, as words to go before a command."""
        demands = commit.policy["receipts"]
        if wanted := platforms_instead_of(demands, PLATFORM):
            return f"on {wanted}, and with `git click sync` afterwards: "
        lacks_key = demands["require_signature"] and not (self.ci or self.signer.is_wanted)
        if lacks_key or unmet == SIGNED:
            return "with a key of [[receipts.signers]] as Git's user.signingKey: "
        return "remove its caches and build output, then: " if unmet == COLD else ""

    @cached_property
    def _events(self) -> list[Event]:
        return journal.read(self.private)

    @cached_property
    def _failures(self) -> Failures:
        return Failures(self._events)

    def hear_of_run(self) -> None:
        for name in ("_events", "_failures", "_remarks"):
            vars(self).pop(name, None)

    @cached_property
    def _remarks(self) -> dict[str, str]:
        """On each named check's latest run in this work tree, if that passed and was not kept."""
        runs = (it for it in journal.runs(self._events) if it.root == self.repository.root)
        return {run.name: "" if run.kept or run.status else run.remark for run in runs}

    def _stored(self, commit: Commit, name: str) -> Iterator[Receipt]:
        yield from self.receipts_on([commit.id], name)  # most often enough, and needs no index
        others = (oid for oid in self.notes.commits_with(commit.tree) if oid != commit.id)
        yield from self.receipts_on(list(others), name)
        if core := commit.core(commit.rules(name)):
            yield from self.receipts_on(self.notes.commits_with(core), name)

    def receipts_on(self, commits: list[str], name: str) -> list[Receipt]:
        found: dict[bytes, Receipt] = {}
        for oid in dict.fromkeys(commits):
            found |= self.notes.receipts(oid).get(name, {})
        ranked = sorted(found.values(), key=lambda it: (it.signature is None, -it.lineage.ran_at))
        shares = [it for it in ranked if it.shards and it.shards.share]
        return [it for it in ranked if it not in shares][:_MOST_CANDIDATES] + shares[:_MOST_SHARES]

    def _weigh(self, commit: Commit, receipt: Receipt, first_hand: bool) -> Finding:
        name, demands = receipt.check, commit.policy["receipts"]
        rules, same_tree = commit.rules(name), receipt.tree == commit.tree
        if not receipt.is_intact:
            return Finding(name, "its receipt was edited: the digest does not match")
        if not same_tree and not (
            receipt.core and rules["reuse"] and receipt.core == commit.core(rules)
        ):
            return Finding(name, "its receipt is for another tree")
        if receipt.definition != definition_digest(rules):
            where = "the base's" if self.base else "this commit's"
            return Finding(name, f"its receipt is for another definition of the check than {where}")
        if self.notes.is_revoked(receipt.lineage.baseline):
            return Finding(name, "its pass was revoked by a later failure")
        if lapse := self._lapse(commit, receipt, first_hand):
            return Finding(name, lapse)
        assurance = assess(receipt.signature, PAYLOAD_TYPE, receipt.payload, demands["signers"])
        if assurance.forged:
            return Finding(name, f"its receipt is refused: {assurance.text}")
        if self._is_base_invalid and not first_hand:
            return Finding(name, "no receipt counts while the base's policy is invalid")
        if self.ci and not first_hand and not self.base:
            return Finding(name, "in CI a receipt counts only under the policy of --base")
        unmet = unmet_demand(
            demands,
            signed=bool(assurance.signer) or (self.ci and first_hand),
            ci=self.ci,
            platform=receipt.platform,
            age=time.time() - receipt.lineage.ran_at,
            reused=receipt.lineage.mode == "reused" or not same_tree,
            sharded=receipt.shards is not None,
            warm=receipt.lineage.warm,
        )
        if unmet:
            refused = Finding(name, f"{unmet.words}; its receipt is {assurance.text}")
            refused.unmet = unmet
            return refused
        how = {"executed": "passed on this tree", "reused": f"reused ({receipt.lineage.authority})"}
        why = (
            how[receipt.lineage.mode]
            if same_tree
            else "passed on a tree that differs only in safe paths"
        )
        return Finding(name, f"{why}, {receipt.platform}", receipt, assurance.text)

    def _lapse(self, commit: Commit, receipt: Receipt, first_hand: bool) -> str:
        """Why a receipt for the right content no longer counts; nothing if it does."""
        if run := self._failures.since(commit, receipt):
            return f"it has since failed here on this content: git click log {run[:8]}"
        if bounds := receipt.bounds:
            if bounds.commit not in (None, commit.id):
                return "it asks Git about history, and its receipt is for another commit"
            if bounds.tags and bounds.tags != commit.tags:
                return "it asks Git about history, and the tags are not those that it passed with"
            if bounds.until and time.time() >= bounds.until:
                return "it asks for the date, and its receipt is for an earlier day"
        rules = commit.rules(receipt.check)
        if rules["input_commands"] and not first_hand:
            return self._changed_output(commit, receipt)
        return ""

    def _changed_output(self, commit: Commit, receipt: Receipt) -> str:
        context = self.context
        if context and context.knows_environment:
            store, check = context.store, context.defined_check(commit.policy, receipt.check)
            lines = (it for it in store.all_entries() if it["id"] == receipt.lineage.baseline)
            now = WorkTree(context.setting(check))
            for baseline in map(store.pass_of, lines):
                with suppress(Damaged):
                    is_elsewhere = baseline.details.site.is_elsewhere(now.site)
                    is_same = all(
                        state.is_same(now.state(item) or state, is_elsewhere)
                        for item, state in baseline.states().items()
                        if isinstance(item, CommandOutput)
                    )
                    return "" if is_same else "the output of its `input_commands` has changed"
        return "only its own clone can compare its `input_commands`" if self.may_run else ""

    def _issue(self, holder: Context, commit: Commit, name: str) -> Finding:
        issuer = Issuer(
            holder, Commit(holder.repository, commit.id, commit.tree, commit.policy), name
        )
        refused = Finding(name, "")
        for receipt in issuer.receipts(same_variables=self.ci):
            found = self._weigh(commit, self.signed(receipt), first_hand=True)
            if found.covered:
                return found
            refused = refused if refused.why else found
            if found.unmet == SIGNED:
                break  # another receipt would mean another passphrase, to the same end
        if not refused.why and issuer.objection:
            refused.why = f"its last pass does not count: {issuer.objection}"
            refused.objection = issuer.objection
        return refused

    def signed(self, receipt: AnyRecord) -> AnyRecord:
        if not self.signer.is_wanted:
            return receipt
        try:
            signature = self.signer.sign(PAYLOAD_TYPE, receipt.payload)
        except Refusal as refusal:
            say(f"the receipt stays unsigned. {refusal}")
            self.signer.is_wanted = False
            return receipt
        return receipt.model_copy(update={"signature": signature})

    def _attach(self, commit: Commit, receipt: Receipt) -> None:
        """Put it on this commit too, as a note travels only with the commit that it is on."""
        if receipt.line in self.notes.receipts(commit.id).get(receipt.check, ()):
            return
        own = policy_at(self.repository, self.private, commit.id) if self.base else commit.policy
        as_committed = Commit(self.repository, commit.id, commit.tree, own)
        if receipt.check in own["checks"] and receipt.definition == definition_digest(
            as_committed.rules(receipt.check)
        ):
            self.attach(commit, {receipt.line})

    def attach(self, commit: Commit, lines: set[bytes]) -> None:
        if new := lines - self.notes.lines(commit.id):
            self._additions.setdefault(commit.id, set()).update(new)

    def save(self) -> None:
        """Store the receipts that were issued, and report the notes that were skipped."""
        try:
            self.notes.add(self._additions)
        except Exception as error:  # as when .git is read-only; they can be issued again
            say(f"the receipts could not be stored: {describe(error)}")
        self._additions = {}
        for message in sorted(self.notes.skipped)[:10]:
            say(message)
        self.notes.skipped.clear()


Results = list[tuple[Commit, list[Finding]]]


def is_covered(results: Results) -> bool:
    return all(found.covered for _, findings in results for found in findings)


def coverage_report(judge: Judge, results: Results) -> dict[str, object]:
    commits = [
        {
            "commit": commit.id,
            "tree": commit.tree,
            "redefined": commit.redefined,
            "checks": [found.as_json() for found in findings],
        }
        for commit, findings in results
    ]
    return {"covered": is_covered(results), "base": judge.base, "commits": commits}
