"""Which commands only look. Each program is listed with the options that would make it do more."""

from __future__ import annotations

_READERS = {
    **dict.fromkeys("cat head tail wc grep egrep fgrep nl stat diff cmp cut tr jq".split(), ""),
    **dict.fromkeys("sha256sum sha1sum md5sum od comm tac".split(), ""),
    "rg": "--pre --hostname-bin --search-zip -z",
    "file": "--compile -C",
    "sort": "--output -o --compress-program -T --temporary-directory",
}
_LISTERS = {
    **dict.fromkeys("ls du pwd which echo true basename dirname realpath readlink".split(), ""),
    "tree": "-o -R",
}
_SHELL_ONLY = ("cd", "sleep")
_FIND_ACTIONS = ("-exec", "-ok", "-delete", "-fprint", "-fls")
_GIT_READS = (
    "status diff log show blame grep rev-parse rev-list ls-files ls-tree merge-base cat-file "
    "shortlog show-ref for-each-ref check-ignore"
)
_GIT_ACTIONS = (
    "--output --ext-diff --textconv --filters --open-files-in-pager --show-signature --help"
)
_GIT_LISTINGS = {
    "branch": "--show-current --list -a --all -r -v -vv",
    "remote": "-v",
    "tag": "-l --list",
    "stash list": "",
    "worktree list": "--porcelain",
    "describe": "--tags --always",
}
# These are options of their own, although a longer one starts the same.
_WHOLE_OPTIONS = ("--", "--text", "--filter")
_LOOKING_WORDS = (
    "get list read search find view fetch query show diff log ask status output input agent wait"
)
_CHANGING_WORDS = (
    "write edit create delete remove move rename update patch apply replace insert set put add "
    "format fix run exec execute bash shell commit push merge save upload download"
)


def _uses(words: list[str], options: str) -> bool:
    """Long options may be cut short, and short ones run together."""
    for word in words:
        name = word.partition("=")[0]
        if name.startswith("--"):
            if name not in _WHOLE_OPTIONS and any(it.startswith(name) for it in options.split()):
                return True
        elif word.startswith("-") and any(f"-{letter}" in options.split() for letter in word[1:]):
            return True
    return False


def git_subcommand(words: list[str]) -> int:
    """Where it stands, after the two general options that are harmless."""
    at = 1
    while words[at : at + 1] in (["-C"], ["--no-pager"]):
        at += 2 if words[at] == "-C" else 1
    return at


def _git_only_looks(words: list[str]) -> bool:
    name, *rest = words[git_subcommand(words) :] or [""]
    if name in ("stash", "worktree") and rest[:1] == ["list"]:
        name, rest = f"{name} list", rest[1:]
    if name in _GIT_LISTINGS and set(rest) <= set(_GIT_LISTINGS[name].split()):
        return True
    if name == "cat-file" and not {"--text", "--filter"}.isdisjoint(rest):
        return False  # here they are short for --textconv and --filters
    is_read = name in _GIT_READS.split() or [name, *rest[:1]] == ["remote", "get-url"]
    return is_read and not _uses(rest, _GIT_ACTIONS + (" -O" if name == "grep" else ""))


def _sed_only_prints(words: list[str]) -> bool:
    script = "".join(words[2:3])
    # What stands between two slashes is an address, if nothing can hide where it ends.
    ranges = ("1".join(script.split("/")[::2]) if not {"\\", "["} & set(script) else script).split(
        ";"
    )
    prints = all(each.lstrip("0123456789,+$") in ("p", "q") for each in ranges)
    return words[1:2] == ["-n"] and prints and not any(word[:1] == "-" for word in words[3:])


def is_read(words: list[str]) -> bool:
    program, *rest = words
    if program == "sed":
        return _sed_only_prints(words)
    if program == "uniq":  # a second file would be its output
        return all(word.startswith("-") and word.strip("-") for word in rest)
    return program in _READERS and not _uses(rest, _READERS[program])


def is_inspection(words: list[str]) -> bool:
    """Whether it is a program that only looks."""
    program, *rest = words
    if program == "git":
        return _git_only_looks(words)
    if program == "find":
        return not any(word.startswith(_FIND_ACTIONS) for word in rest)
    return not _uses(rest, _LISTERS[program]) if program in _LISTERS else is_read(words)


def only_looks(words: list[str]) -> bool:
    return words[0] in _SHELL_ONLY or is_inspection(words)


def lists_everything(words: list[str]) -> bool:
    """Whether it lists the whole repository, rather than some part or some kind of file."""
    whole = [word for word in words if word not in (".", "./")]
    return " ".join(whole) in (
        *("find", "find -type f", "tree", "tree -a", "ls -R", "ls -laR", "ls -lR"),
        *("git ls-files", "rg --files"),
    )


def _words_of(tool: str) -> set[str]:
    """Of its own name, less that of its server."""
    name = tool.rpartition("__")[2]
    spaced = (f" {it}" if it.isupper() else it if it.isalnum() else " " for it in name)
    return set("".join(spaced).lower().split())


def tool_changes(name: str) -> bool:
    return not _words_of(name).isdisjoint(_CHANGING_WORDS.split())


def tool_only_looks(name: str) -> bool:
    """A guess from the name of a tool that no host's adapter knows."""
    return not (tool_changes(name) or _words_of(name).isdisjoint(_LOOKING_WORDS.split()))
