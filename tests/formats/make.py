"""Makes a sample of every stored format: `make.py N` writes N.bundle, which is then never changed.

Its ref `refs/samples/private` has what cannot be rebuilt of `.git/click`.
"""

import json
import marshal
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent), str(HERE.parent / "agent")]

from contracts import Contractor  # noqa: E402

from clickgit.git.private_folder import load, pack  # noqa: E402
from room import Room  # noqa: E402

KEY = "0123456789abcdef" * 4
CONFIG = """\
version = 1
[checks.unit]
run = ["grep", "-q", "ok", "data.txt"]
[checks.suite]
run = ["grep", "-q", ".", "qa/a", "qa/b"]
[guarded]
paths = ["pay/"]
[facts]
apps = ["shop"]
"""
SHARDS = [
    {"id": n, "checks": [["grep", "-q", ".", f"qa/{n}"]], "covers": [f"qa/{n}"]} for n in "ab"
]
ENTRIES = {
    "reuse": {"check": "unit", "reuse_if_only_changed": ["README.md"]},
    "dependencies": {"check": "unit", "paths": ["data.txt"]},
    "shards": {"check": "suite", "inventory": ["qa/*"], "shards": SHARDS},
}
POLICY = {
    **{
        f".click/evidence-{name}.json": json.dumps({"version": 1, "entries": [entry]})
        for name, entry in ENTRIES.items()
    },
    **dict.fromkeys(("data.txt", "qa/a", "qa/b", "pay/refund", "README.md"), "ok\n"),
    ".click/config.toml": CONFIG,
}
# Its receipt has bounds.
HISTORY = '[checks.history]\nrun = ["git", "describe", "--always"]\n'


def hide_room(repo):
    """A name of the same length takes the place of the temporary folder's, as `marshal` needs."""
    room = bytes(repo.room.path)
    other, private = b"/sample".ljust(len(room), b"_"), repo.path / ".git/click"
    for path in (
        it for name in ("contracts", "ledgers", "tasks") for it in private.glob(f"{name}/*")
    ):
        path.write_bytes(pack(marshal.loads(marshal.dumps(load(str(path))).replace(room, other))))
    (private / "journal").write_bytes((private / "journal").read_bytes().replace(room, other))


def fill(repo):
    repo.env |= {"CLICK_KEY": KEY, "PATH": f"/usr/bin:/bin:{Path(sys.executable).parent}"}
    repo.commit(POLICY | {".click/config.toml": CONFIG + HISTORY})
    flaky = repo.script(repo.room.flaky_line).runs()
    with repo.room.flakiness():
        flaky.fails("--fresh")
    agent = Contractor(repo)
    agent.begin()
    agent.edit("pay/refund", "changed\n")
    agent.verify()
    agent.stop()
    repo.commit()
    repo.click("check", "--run")
    added = repo.click("facts", "add", "shop", "1", "cart", "click", "opens", "--json")
    repo.click("facts", "observe", json.loads(added.stdout)["id"])
    hide_room(repo)
    repo.sh(
        "cd .git/click; export GIT_DIR=.. GIT_WORK_TREE=. GIT_INDEX_FILE=$OUT/index\n"
        "git add contracts ledgers tasks journal\n"
        "git update-ref refs/samples/private $(git commit-tree -m private $(git write-tree))"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        repo = Room(folder).repo()
        fill(repo)
        repo.git("bundle", "create", str(HERE / f"{sys.argv[1]}.bundle"), "--all")
