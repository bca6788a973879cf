"""Seeded histories, in which every commit that is called covered must pass in a fresh clone."""

import random
import shutil

import pytest

from room import Repo

CHECK = """#!/bin/sh
[ -z "$SKIP_SLOW" ] || exit 0
grep -q ok data.txt
for name in $(cat needs.txt); do test -s "$name"; done
for case in cases/*; do ! test -f "$case" || grep -q ok "$case"; done
test "$(wc -c < golden.csv)" = "$(cat size.txt)"
test ! -e asks-git || git log -1 --format=%s | grep -q good
helper
"""
HELPER = "#!/bin/sh\nexit {}\n"
START = {
    ".click/config.toml": '[checks.unit]\nrun = ["sh", "-e", "check.sh"]\n',
    "check.sh": CHECK,
    "needs.txt": "",
    "golden.csv": "a\n",
    "size.txt": "2\n",
    "cases/first": "ok\n",
    "bin/helper": HELPER.format(0),
}


class History:
    def __init__(self, repo, seed):
        self.random, self.log = random.Random(seed), []
        self.main = self.here = repo
        self.trees, self.truth, self.yeses = [repo], {}, 0
        repo.write(START).sh("chmod +x bin/helper")
        repo.commit(message="good")
        repo.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git")
        repo.click("install", "pre-push")
        self.env = {"PATH": f"{repo.path}/bin:{repo.env['PATH']}"}

    def edit(self):
        word, name = self.random.choice(["ok", "ok", "ok too", "no"]), self.random.choice("ab")
        crlf = self.random.random() < 0.5
        choices = [
            {"data.txt": word + "\n"},
            {"README.md": f"{self.random.random()}\n"},
            {f"cases/{name}": word + "\n"},
            {f"lib/{name}": "x", "needs.txt": f"lib/{name}\n"},
            {f"{name}.local": "x", "needs.txt": f"{name}.local\n"},
            {"needs.txt": ""},
            {".gitignore": "*.local\n" + self.random.choice(["", "lib/\n", "cases/b\n"])},
            {".gitattributes": self.random.choice(["", "* text=auto\n", "*.csv eol=crlf\n"])},
            {"golden.csv": "a\r\n" if crlf else "a\n", "size.txt": f"{2 + crlf}\n"},
            {"bin/helper": HELPER.format(int(word == "no"))},
            {"asks-git": ""},
        ]
        self.log.append(files := self.random.choice(choices))
        self.here.write(files)

    def commit(self):
        self.log.append(how := self.random.choice(["-A", "-A", "-A", "-u", "amend"]))
        self.here.git("add", how.replace("amend", "-u"))
        amend = ["--amend"] if how == "amend" else []
        message = self.random.choice(["good", "good", "bad"])
        self.here.git("commit", "-q", "--allow-empty", "-m", message, *amend)

    def go_back(self):
        self.here.git("checkout", "-q", self.start, "--", ".")
        self.here.sh("git rm -qrf --ignore-unmatch asks-git cases/a cases/b; git clean -qfd")

    def switch_tree(self):
        if len(self.trees) < 3:
            path = self.main.room.path / f"tree{len(self.trees)}"
            self.here.git("worktree", "add", "-q", str(path))
            self.trees.append(Repo(path, self.main.room))
        self.here = self.random.choice(self.trees)
        leads_to = self.random.choice([self.here, self.here, self.main])
        self.env["PATH"] = f"{leads_to.path}/bin:{self.main.env['PATH']}"
        self.log.append((self.here.path.name, leads_to.path.name))

    def set_variable(self):
        self.env["SKIP_SLOW"] = self.random.choice(["1", None, None])
        self.log.append(self.env["SKIP_SLOW"])

    def verify(self):
        self.here.click("verify", exits=None, env=self.env)

    def ask(self):
        self.log.append(options := self.random.choice([[], [], ["--run"]]))
        done = self.here.click("check", *options, exits=None, env=self.env)
        assert done.returncode in (0, 1), done.stderr
        if not done.returncode:
            self.require_pass(self.here.git("rev-parse", "HEAD"), done.stdout)

    def push(self):
        done = self.here.run("git", "push", "-qf", "origin", "HEAD", exits=None, env=self.env)
        if not done.returncode:
            self.require_pass(self.here.git("rev-parse", "HEAD"), done.stderr)

    def require_pass(self, commit, said):
        self.yeses += 1
        if commit not in self.truth:
            clone = self.main.clone(self.main.path, "fresh", "--no-checkout")
            clone.git("checkout", "-q", commit)
            env = {"PATH": f"{clone.path}/bin:{clone.env['PATH']}"}
            self.truth[commit] = clone.run("sh", "-e", "check.sh", exits=None, env=env).returncode
            shutil.rmtree(clone.path)
        assert not self.truth[commit], (said, self.log)

    def play(self, rounds):
        self.start = self.here.git("rev-parse", "HEAD")
        self.verify()
        self.ask()
        sometimes = [self.edit] * 6 + [self.go_back, self.switch_tree, self.set_variable] * 2
        for _ in range(rounds):
            steps = self.random.choices(sometimes, k=self.random.randint(1, 3))
            middle = [self.verify, self.commit, *self.random.choice([[], [self.edit]])]
            steps += self.random.sample(middle, len(middle))
            for step in (*steps, self.random.choice([self.ask, self.ask, self.push])):
                self.log.append(step.__name__)
                step()


@pytest.mark.parametrize(
    ("seed", "rounds"),
    [(0, 3), *(pytest.param(n, 12, marks=pytest.mark.slow) for n in range(1, 7))],
)
def test_every_covered_commit_passes_in_a_fresh_clone(repo, seed, rounds):
    history = History(repo, seed)
    history.play(rounds)
    assert history.yeses
