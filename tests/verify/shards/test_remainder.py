"""What the whole run of a written map reads, and no shard does."""

import os

import pytest
from suites import TOOLCHAINS, Suite

RUN = 'for n; do echo "$n" >> "$OUT/ran"; . "./qa/$n.sh" || exit 7; done\n'
FILES = {"run": RUN, "qa/a.sh": ". ./lib.sh; one", "qa/b.sh": "true", "lib.sh": "one() { :; }\n"}


def shell(repo, more, files=None):
    shards = [{"id": n, "checks": [["sh", "run", n]], "covers": [f"qa/{n}.sh"]} for n in "ab"]
    parent = ["sh", "-c", f"sh run a b && {more}"]
    return Suite(repo, FILES | (files or {}), parent, inventory=["qa/*"], shards=shards).settle()


def test_a_file_that_only_the_whole_reads_may_depend_on_any_source(repo):
    files = {"tool.sh": ". ./lib.sh; two", "lib.sh": "one() { :; }; two() { :; }\n"}
    suite = shell(repo, "sh tool.sh", files)
    assert suite.after({"qa/b.sh": "true; true"}) == "b"
    suite.after({"lib.sh": FILES["lib.sh"]}, exits=127)
    assert "no shard reads tool.sh" in suite.last.stderr


def test_a_file_outside_the_project_that_only_the_whole_reads(repo):
    repo.write({"../limit": "ok"})
    suite = shell(repo, "grep -q ok ../limit")
    assert suite.after({"lib.sh": "one() { true; }\n"}) == "a"
    suite.after({"../limit": "no"}, exits=1)


def test_a_shard_that_only_stats_a_file_does_not_answer_for_it(repo):
    suite = shell(repo, "grep -q ok data", {"data": "ok", "qa/b.sh": "test -s data"})
    suite.after({"data": "no"}, exits=1)


def test_a_file_that_its_last_shard_stops_reading(repo):
    suite = shell(repo, "sh lib.sh")
    suite.after({"qa/a.sh": "true"})
    suite.after({"lib.sh": "exit 3"}, exits=3)


def test_a_whole_pass_that_was_not_kept_leaves_nothing_to_the_shards(repo):
    suite = shell(repo, "grep -q ok data && echo ok >> data", {"data": "ok\n"})
    suite.after({"data": "no"}, exits=1)


def go_package(name, imports="", body=""):
    test = f'package {name}\nimport "testing"\nfunc TestIt(t *testing.T) {{ Total() }}\n'
    source = f"package {name}\n{imports}\nfunc Total() {{ {body} }}\nfunc Spare() {{}}\n"
    return {f"{name}/it.go": source, f"{name}/it_test.go": test}


@pytest.mark.slow
@pytest.mark.parametrize("is_warm", [False, True])
def test_go_builds_the_packages_that_have_no_test(repo, is_warm):
    repo.env |= {"PATH": f"{TOOLCHAINS}/conda/bin:{repo.env['PATH']}", "GOPROXY": "off"}
    files = {"go.mod": "module demo\n\ngo 1.22\n", "cart/it_windows.go": "package cart\n"}
    files |= go_package("cart") | go_package("tax")
    shards = [
        {"id": it, "checks": [["go", "test", f"./{it}"]], "covers": [f"{it}/*_test.go"]}
        for it in ("cart", "tax")
    ]
    suite = Suite(repo, files, ["go", "test", "./..."], inventory=["**/*_test.go"], shards=shards)

    def settle():
        if is_warm:
            for name in repo.git("ls-files", "-co", "--exclude-standard").splitlines():
                os.utime(repo.path / name, (1e9, 1e9))  # Go does not index a recent file
            repo.sh("go test ./...")
        suite.settle()

    settle()
    suite.replace("cart/it.go", "Spare() {}", "Spare() { Total() }")
    assert "1 of 2 shards" in suite.last.stderr and "whole" not in suite.last.stderr
    repo.write({"cmd/main.go": 'package main\nimport "demo/tax"\nfunc main() { tax.Spare() }\n'})
    settle()
    suite.replace("tax/it.go", "Spare", "Renamed", exits=1)
    assert "no shard reads cmd/main.go" in suite.last.stderr
