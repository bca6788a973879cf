"""What a Guarded agent is told."""

from __future__ import annotations

from clickgit.agent.guarded.ledger import APPROVED, STAGED, contract_in
from clickgit.base.console import printable, some
from clickgit_hooks import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.guarded.ledger import Contract, Ledger
    from clickgit_policy.compiled import Policy

_LONGEST_ARGV = 80
HOW_TO_STAGE = """\
Read what you need, then run this with your own values, as one command:
git click stage '{"outcome":"...","boundary":{"in_scope":["..."],"out_of_scope":[],\
"paths":["src/orders/","tests/test_orders.py"]},"must_hold":["..."],"build":{"approach":["..."]},\
"verification":{"scale":"focused","evidence":[{"id":"E1","kind":"argv","description":"..."}],\
"done_when":[{"condition":"...","primary_evidence":"E1"}]},"plain_language":"..."}'
`paths` is optional, and limits what may change. scale: quick, focused or full. \
kind: argv, browser, hosted, manual or existing."""
HOW_TO_VERIFY = """\
git click verify '{"version":2,"checks":[{"evidence_id":"E1","argv":["pytest"],\
"class":"broad"}]}'"""
HOW_TO_WORK = f"""\
Edit with your edit tools. Any command that does more than read goes through one of these:
git click mutate -- PROGRAM ARGUMENT...
git click service start -- PROGRAM ARGUMENT...   (and: git click service stop)
After the last edit, complete each source. For one of kind argv:
{HOW_TO_VERIFY}
For any other: git click evidence ID"""
REVIEWING = "This turn is a read-only review. Report what you find; a fix needs a new request."


def waiting(contract: Contract) -> str:
    return (
        f"Contract {contract['id']} waits for the user's approval, and nothing may change until "
        f"then. If they have approved it in this turn, run: git click pass {contract['id']}\n"
        "If they ask for changes, stage a new one. `git click contract` shows it again, and "
        "`git click contract --json` the original."
    )


def named_checks(policy: Policy) -> str:
    """A line to follow other words; nothing if the repository has none."""
    argvs = [
        wire.dumps(it["run"])[:_LONGEST_ARGV]
        + ("" if it["folder"] == "." else f" in {it['folder']}")
        for it in policy["checks"].values()
    ]
    return (
        f"\nNamed checks need no contract, and can be a source's argv: {some(argvs)}"
        if argvs
        else ""
    )


def boundary(contract: Contract) -> str:
    return some(contract["document"]["boundary"].get("paths") or [], 20)


def briefing(ledger: Ledger) -> str:
    """For the start of a turn, and after compaction."""
    if staged := contract_in(ledger, STAGED):
        return f"git click: {waiting(staged)}"
    if not (contract := contract_in(ledger, APPROVED)):
        return (
            "git click: Guarded mode is on. A question needs no contract. Any change needs one "
            f"that the user has approved. {HOW_TO_STAGE}"
        )
    sources = [f"{name} ({source['kind']})" for name, source in contract["sources"].items()]
    lines = [
        f"git click: contract {contract['id']} is approved and unfinished. Go on without asking "
        f"again. Its outcome: {contract['document']['outcome'][:300]}",
        f"Its sources: {some(sources, 12)}. `git click contract --json` shows all of it.",
        *([f"Only these may change: {boundary(contract)[:500]}"] if contract["paths"] else []),
    ]
    return "\n".join([*map(printable, lines), HOW_TO_WORK])
