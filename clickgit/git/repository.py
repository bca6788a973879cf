"""Finding the repository, and talking to the `git` program."""

from __future__ import annotations

import os

from clickgit.base.environment import GIT_LOCATION
from clickgit.base.errors import GitError, Refusal
from clickgit_observers.files import CTIME, SECOND, is_under, read_small, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import CompletedProcess, Popen

NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
# For moving our own refs: a reflog would keep expired evidence alive.
QUIETLY = ("-c", "core.logAllRefUpdates=false", *NO_HOOKS)
LOG = ("log", "--no-show-signature", "--no-color")  # whatever the user's settings add
STATUS = (
    *(
        "-c",
        "core.trustctime=true",
        "-c",
        "core.checkStat=default",
    ),  # or Git trusts more than we do
    *("status", "--porcelain=v2", "-z", "--no-renames"),
    *("--untracked-files=all", "--ignore-submodules=none"),
)
_DISCOVERY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_CEILING_DIRECTORIES")


class NoRepository(Refusal):
    pass


class Repository:
    def __init__(self, root: str, git_dir: str, common_dir: str) -> None:
        self.root = root  # empty in a bare repository
        self.git_dir = git_dir
        self.common_dir = common_dir
        self._more_env: dict[str, str] = {}

    def with_scratch_tree(self, root: str, index: str) -> Repository:
        """The same objects and settings, with another work tree and index."""
        scratch = Repository(root, self.git_dir, self.common_dir)
        scratch._more_env = {"GIT_INDEX_FILE": index}
        return scratch

    def relative(self, path: str) -> str:
        """The path as Git names it, if it is in the work tree; unchanged otherwise."""
        if path == self.root:
            return "."
        if not is_under(path, self.root):
            return path
        return path[len(self.root) :].lstrip(os.sep).replace(os.sep, "/")

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    def is_writable(self) -> bool:
        return os.access(os.path.join(self.common_dir, "objects"), os.W_OK)

    def ref_stamp(self, ref: str) -> str:
        """Text that changes whenever the ref does, found without starting Git."""
        if loose := read_small(f"{self.common_dir}/{ref}"):
            return os.fsdecode(loose)
        tables = read_small(f"{self.common_dir}/reftable/tables.list")
        return f"{signature(f'{self.common_dir}/packed-refs')}{tables!r}"

    def head_stamp(self) -> str:
        stamp = named = os.fsdecode(read_small(f"{self.git_dir}/HEAD"))
        for _ in range(5):  # Git's own limit on refs that name refs
            if named.startswith("ref: "):
                named = self.ref_stamp(named[5:].strip())
                stamp += named
        return stamp + repr(read_small(f"{self.git_dir}/reftable/tables.list"))

    def _env(self) -> dict[str, str]:
        env = {name: value for name, value in os.environ.items() if name not in GIT_LOCATION}
        env |= {"GIT_DIR": self.git_dir, "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
        if self.root:
            env["GIT_WORK_TREE"] = self.root
        return env | self._more_env

    def start_git(self, *arguments: str, detached: bool = False) -> Popen[bytes]:
        """Start Git on this repository. If `detached`, a signal to our group will not reach it."""
        return _start_git(arguments, self.root or self.git_dir, self._env(), detached)

    def quick_git(self, *arguments: str) -> bytes:
        """A command that only reads, for a hit or a hook."""
        from clickgit.base.spawn import answer_of

        found = answer_of(["git", "-C", self.root, *arguments], self._env())
        return self.git(*arguments) if found is None else found  # that says what failed

    def try_git(
        self, *arguments: str, feed: bytes = b"", detached: bool = False
    ) -> CompletedProcess[bytes]:
        return finish(self.start_git(*arguments, detached=detached), feed)

    def git(self, *arguments: str, feed: bytes = b"") -> bytes:
        return output_of(self.try_git(*arguments, feed=feed))

    def git_text(self, *arguments: str, feed: bytes = b"") -> str:
        return os.fsdecode(self.git(*arguments, feed=feed)).rstrip("\n")

    def tracked_files(self) -> list[str]:
        """Those of submodules too."""
        return self.git_text("ls-files", "-z", "--recurse-submodules").split("\0")[:-1]

    def unignored_files(self) -> list[str]:
        asked = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return self.git_text(*asked).split("\0")[:-1]

    def ignored_paths(self) -> list[str]:
        """A folder in which everything is ignored stands for all that."""
        asked = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return [path.rstrip("/") for path in self.git_text(*asked).split("\0")[:-1]]

    def changed_since(self, moment: float) -> bool:
        """Whether a file that Git does not ignore has been written or removed since then."""
        inner = self.tracked_files() if os.path.exists(self.absolute(".gitmodules")) else []
        names = (name for name in self.unignored_files() + inner if "__pycache__/" not in name)
        for path in map(self.absolute, names):
            while not (seen := signature(path))[CTIME]:
                path = os.path.dirname(path)  # a removal leaves its time on the folder
            if seen[CTIME] >= moment * SECOND:
                return True
        return False

    def switched_since(self, moment: float) -> bool:
        """Whether a switch, merge, reset or stash may have brought files, and taken them again."""
        heads = (signature(f"{self.git_dir}/{name}") for name in ("HEAD", "ORIG_HEAD"))
        return any(seen[CTIME] >= moment * SECOND for seen in heads)

    def resolve(self, revision: str) -> str | None:
        done = self.try_git("rev-parse", "--quiet", "--verify", "--end-of-options", revision)
        return None if done.returncode == 1 else output_of(done).decode().strip()

    def config(self, name: str, *options: str) -> str:
        return os.fsdecode(self.try_git("config", *options, "--get", name).stdout).rstrip("\n")

    def usual_config(self, name: str) -> str:
        """As a fresh clone on this machine would have it."""
        rows = self.try_git("config", "--show-scope", "--get-all", name).stdout.splitlines()
        values = [row.partition(b"\t")[2] for row in rows if row.startswith((b"system", b"global"))]
        return os.fsdecode(values[-1]) if values else ""


def _start_git(
    arguments: tuple[str, ...], folder: str, env: dict[str, str] | None, detached: bool = False
) -> Popen[bytes]:
    from subprocess import PIPE, Popen

    try:
        return Popen(
            ["git", *arguments],
            cwd=folder,
            env=env,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=detached,
        )
    except FileNotFoundError:
        raise GitError("The git program was not found.", "Install Git or put it on PATH.") from None


def finish(process: Popen[bytes], feed: bytes = b"") -> CompletedProcess[bytes]:
    from subprocess import CompletedProcess

    streams = process.communicate(feed)
    return CompletedProcess(process.args, process.returncode, *streams)


def complaint(done: CompletedProcess[bytes]) -> str:
    """The line of Git's error output that says most."""
    lines = os.fsdecode(done.stderr).strip().splitlines() or [f"exit status {done.returncode}"]
    telling = [line for line in lines if line.startswith(("fatal: ", "error: "))]
    return (telling or lines)[0].removeprefix("fatal: ").removeprefix("error: ").rstrip(".")


def output_of(done: CompletedProcess[bytes]) -> bytes:
    if done.returncode:
        raise GitError(f"Git failed: {complaint(done)}.")
    return done.stdout


def discover(folder: str, ask_git: bool = True) -> Repository:
    """The repository around `folder`. Starting Git costs half a hit, so plain layouts do not."""
    plain = not any(name in os.environ for name in _DISCOVERY)
    if found := plain and _discover_plain(folder):
        return found
    if not ask_git and plain and not checkout_of(folder):
        raise NoRepository("This folder is not in a work tree.")
    return _ask_git(folder)


def checkout_of(folder: str) -> str:
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return ""
        folder = os.path.dirname(folder)
    return folder


def open_checkout(folder: str) -> Repository:
    """The repository whose root is `folder`, whichever one a hook's variables point to."""
    env = {name: value for name, value in os.environ.items() if name not in GIT_LOCATION}
    return _ask_git(folder, env)


def _discover_plain(folder: str) -> Repository | None:
    root = folder
    while not os.path.lexists(git_dir := os.path.join(root, ".git")):
        if root == os.path.dirname(root) or os.path.exists(os.path.join(root, "HEAD")):
            return None
        root = os.path.dirname(root)
    if pointer := read_small(git_dir):
        git_dir = os.path.join(root, os.fsdecode(pointer).removeprefix("gitdir: ").rstrip("\r\n"))
    git_dir = os.path.realpath(git_dir)
    shared = os.fsdecode(read_small(f"{git_dir}/commondir")).rstrip("\r\n")
    common_dir = os.path.realpath(os.path.join(git_dir, shared)) if shared else git_dir
    config = read_small(f"{common_dir}/config").lower()
    unusual = not pointer and (b"worktree =" in config or b"bare = true" in config)
    if unusual or not os.path.exists(f"{git_dir}/HEAD"):
        return None
    # Whether somebody else's repository may be trusted is for Git's safe.directory to say.
    if hasattr(os, "geteuid") and {os.stat(p).st_uid for p in (root, git_dir)} != {os.geteuid()}:
        return None
    return Repository(root, git_dir, common_dir)


def _ask_git(folder: str, env: dict[str, str] | None = None) -> Repository:
    # The last option fails in a bare repository, after the others have printed.
    asked = ("rev-parse", "--absolute-git-dir", "--git-common-dir", "--show-toplevel")
    done = finish(_start_git(asked, folder, env))
    paths = [
        os.path.realpath(os.path.join(folder, os.fsdecode(p))) for p in done.stdout.splitlines()
    ]
    if len(paths) >= 2:
        return Repository(paths[2] if len(paths) > 2 else "", paths[0], paths[1])
    if b"safe.directory" in done.stderr:
        hint = "If you trust it, add it to Git's safe.directory setting."
        raise NoRepository("This repository belongs to another user.", hint)
    if os.path.lexists(os.path.join(folder, ".git")):
        raise NoRepository(f"Git cannot open this repository: {complaint(done)}.")
    raise NoRepository("This folder is not in a Git repository.", "`git init` makes one.")
