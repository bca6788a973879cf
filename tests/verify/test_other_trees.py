"""A pass follows the content to another work tree, unless the place could matter."""

import zlib

import pytest

from room import PYTEST, Check, Repo

KEY = {"CLICK_KEY": "0123456789abcdef" * 4}
CAT = "cat data.txt"


def tree(repo, path="../second", how="git worktree add -q --detach"):
    repo.sh(f"{how} '{path}'")
    other = Repo((repo.path / path).resolve(), repo.room)
    other.env = dict(repo.env)
    return other


def in_(other, check):
    moved = Check(other, ("name",))
    moved.words = check.words
    return moved


def with_test(repo, body):
    repo.commit({"tests/test_it.py": f"import os, sys\n\ndef test_it():\n    {body}\n"})
    return repo.check(*PYTEST).runs()


@pytest.mark.parametrize(
    ("path", "how"),
    [
        ("../second", "git worktree add -q --detach"),
        ("../deep/er/down", "git worktree add -q --detach"),
        ("../copy", "cp -r ."),
    ],
)
def test_a_pass_holds_in_another_tree_until_the_content_differs(repo, path, how):
    first = repo.check(*PYTEST).runs()
    other = tree(repo, path, how)
    second = in_(other, first).is_reused(saying=f", in {repo.path};")
    assert "1 passed" in second.last.stdout
    assert other.json("verify", *first.words)["baseline"]["made_in"] == str(repo.path)
    other.write({"app.py": "def answer():\n    return 4300\n"})
    second.fails()
    first.is_reused()
    assert repo.json("verify", *first.words)["baseline"]["made_in"] is None


def test_why_answers_for_a_command_that_has_only_run_in_another_tree(repo):
    first = repo.script(CAT).runs()
    other = tree(repo).write({"data.txt": "no\n"})
    assert "data.txt changed" in other.click("why", *first.words).stdout


def test_a_pass_outlives_the_move_of_its_checkout(repo):
    first = repo.script(CAT).runs()
    repo.path.rename(repo.room.path / "moved")
    in_(Repo(repo.room.path / "moved", repo.room), first).is_reused()


def test_a_work_tree_in_a_dot_folder_of_the_checkout_disturbs_neither(repo):
    first = repo.check(*PYTEST).runs()
    repo.write({".git/info/exclude": ".agent/\n"})
    inner = tree(repo, ".agent/trees/w")
    first.is_reused()
    in_(inner, first).is_reused()


@pytest.mark.slow
def test_a_new_dot_folder_counts_where_pytest_is_told_to_enter_those(repo):
    repo.commit({"pytest.ini": "[pytest]\nnorecursedirs = .git\n"})
    check = repo.check(*PYTEST).runs()
    repo.write({".more/test_more.py": "def test_more():\n    assert False\n"})
    check.fails()


def test_another_tool_may_mind_a_dot_folder_above_it(repo):
    first = repo.script('case "$(pwd)" in */.*) exit 1; esac').runs()
    in_(tree(repo, "../.hidden/w"), first).fails(saying="dot folder")


def test_a_clone_with_the_same_key_reuses_at_any_path(repo, remote):
    repo.env |= KEY
    first = repo.named("unit").runs()
    repo.git("push", "-q", "origin", "refs/notes/click/*", "refs/click/*")
    clone = repo.clone(remote.path, "ci/job")
    clone.git(
        "fetch",
        "-q",
        "origin",
        "refs/notes/click/*:refs/notes/click/*",
        "refs/click/*:refs/click/*",
    )
    in_(clone, first).is_reused(env=KEY, saying=f", in {repo.path};")
    in_(clone, first).runs()


def test_a_failure_in_one_tree_revokes_the_pass_for_all(repo):
    first = repo.script(repo.room.flaky_line).runs()
    second = in_(tree(repo), first).is_reused()
    with repo.room.flakiness():
        second.fails("--fresh", saying="revoked")
        first.fails()


@pytest.mark.parametrize("names", ["its own", "the first"])
@pytest.mark.slow
def test_a_search_path_is_compared_without_the_root(repo, names):
    repo.commit({"src/shop.py": "N = 1\n"})
    repo.write({"where.local": f"{repo.path}/src"})
    first = with_test(
        repo, "sys.path.append(open('where.local').read()); import shop; assert shop.N == 1"
    )
    other = tree(repo)
    other.write({"where.local": f"{(other if names == 'its own' else repo).path}/src"})
    repo.write({"src/shop.py": "N = 22\n"})
    second = in_(other, first)
    second.is_reused() if names == "its own" else second.fails()


def test_a_shared_install_that_names_the_first_tree_is_not_taken_for_the_seconds(repo):
    repo.commit({"src/shop.py": "N = 1\n"})
    (repo.room.out / "where").write_text(f"{repo.path}/src")
    first = with_test(
        repo,
        "sys.path.append(open(os.environ['OUT'] + '/where').read()); import shop; assert shop.N == 1",
    )
    second = in_(tree(repo), first)
    repo.write({"src/shop.py": "N = 22\n"})
    second.fails()


@pytest.mark.parametrize("names", ["its own", "the first"])
def test_a_variable_is_compared_without_the_root(repo, names):
    first = repo.script('grep -q ok "$DATA"').runs(env={"DATA": f"{repo.path}/data.txt"})
    other = tree(repo)
    repo.write({"data.txt": "no\n"})
    env = {"DATA": f"{(other if names == 'its own' else repo).path}/data.txt"}
    second = in_(other, first)
    second.is_reused(env=env) if names == "its own" else second.fails(env=env)


@pytest.mark.parametrize("spelling", ["{root}-data", "{root} copy", "{out}{root}"])
def test_a_path_that_only_contains_the_root_is_another_path(repo, spelling):
    other = tree(repo)
    ours, theirs = (spelling.format(root=it.path, out=repo.room.out) for it in (repo, other))
    repo.write({f"{ours}/v": "ok", f"{theirs}/v": "no"})
    first = repo.script('grep -q ok "$DATA/v"').runs(env={"DATA": ours})
    in_(other, first).fails(env={"DATA": theirs})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "path"),
    [
        ("assert os.path.basename(os.getcwd()) == 'repo'", "../second"),
        ("assert os.system(f'test -f {os.getcwd()}/app.py') == 0", "../two words"),
        ("os.getcwd().encode('ascii')", "../zoë"),
        ("assert 'vendor' not in __file__.split('/')", "../vendor/w"),
        ("assert os.path.isdir('.git')", "../second"),
        ("assert open('../neighbour').read()", "../deeper/w"),
        ("assert open('env.local').read()", "../second"),
        ("assert os.system('test -d .git') == 0", "../second"),
        ("assert sum(name[0] == '.' for name in next(os.walk('.'))[2]) == 1", "../second"),
        ("assert os.path.basename(os.getcwd())[0] == 'r'", "../second"),
        ("import re; assert not re.search('/(out|made)/', __file__)", "../made/repo"),
        ("assert not [p for p in __file__.split('/') if p.startswith('.')]", "../.w/repo"),
        ("assert 'node_' + 'modules' not in __file__", "../node_modules/repo"),
    ],
)
def test_a_check_that_can_tell_the_trees_apart_runs_again(repo, body, path):
    repo.write({"../neighbour": "ok", "env.local": "ok"})
    first = with_test(repo, body)
    in_(tree(repo, path), first).fails()


@pytest.mark.parametrize(
    ("line", "data"),
    [
        ("cd {root} && grep -q ok data.txt", ""),
        ("cd {root}>/dev/null; grep -q ok data.txt", ""),
        ("grep -q ok ../repo/data.txt", ""),
        ('grep -q ok "$(git rev-parse --git-common-dir)/../data.txt"', ""),
        ('grep -q ok "${{DATA#sqlite:///}}"', "sqlite:///{root}/data.txt"),
        ('grep -q ok "$DATA"', "{room}/out/link/repo/data.txt"),
    ],
)
def test_a_way_that_still_leads_to_the_first_tree_is_not_taken_for_the_seconds(repo, line, data):
    names = {"root": repo.path, "room": repo.room.path}
    repo.commit({"pyproject.toml": 'name = "repo"\n', "check.sh": line.format(**names)})
    repo.sh("git checkout -q --detach; ln -s .. $OUT/link")
    repo.env["DATA"] = data.format(**names)
    first = repo.check("sh", "check.sh").settles()
    second = in_(tree(repo), first)
    repo.write({"data.txt": "no\n"})
    second.fails()


@pytest.mark.slow
def test_asking_for_the_name_of_another_folder_ties_nothing(repo):
    first = with_test(repo, "root = 'a/b'; assert os.path.basename(root) == 'b'")
    in_(tree(repo), first).is_reused()


@pytest.mark.slow
def test_a_neighbour_counts_as_one_though_a_variable_names_it(repo):
    repo.write({"../shared/bin/tool": "", "../shared/f": "ok"})
    repo.env["PATH"] += f":{repo.room.path}/shared/bin"
    first = with_test(repo, "assert open(os.path.dirname(os.getcwd()) + '/shared/f').read()")
    in_(tree(repo, "../other/repo"), first).fails()


@pytest.mark.slow
def test_a_nested_tree_is_not_disturbed_by_the_outer_copy_of_its_pyproject(repo):
    repo.commit({"pyproject.toml": '[project]\nname = "shop"\n', ".git/info/exclude": ".w/\n"})
    first = repo.check(*PYTEST).runs()
    inner = in_(tree(repo, ".w/x"), first).is_reused()
    repo.write({"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "--no-such"\n'})
    inner.fails()


@pytest.mark.slow
def test_what_was_sought_above_the_tree_is_sought_above_the_new_one(repo):
    first = repo.check(*PYTEST).runs()
    other = tree(repo, "../outer/inner/w")
    repo.write({"../outer/pytest.ini": "[pytest]\naddopts = --no-such-option\n"})
    in_(other, first).fails(saying="pytest.ini, in a folder above, was added")


@pytest.mark.parametrize(
    ("line", "change"),
    [
        ("cat data.txt ../data.txt", "mv ../data.txt ../../data.txt"),
        ("test ! -e STOP; test ! -e ../STOP; test -e ../../STOP", "mv ../../STOP .."),
        ('test "$(stat -c %a ..)" = 755', "chmod 777 .."),
    ],
)
def test_what_lies_above_counts_exactly_in_the_same_tree(repo, line, change):
    other = tree(repo, "../outer/inner/w").write({"../data.txt": "ok", "../../STOP": ""})
    other.sh("chmod 755 ..")
    check = other.script(line).settles().is_reused()
    other.sh(change)
    check.fails()


def test_another_home_folder_reruns_in_the_same_tree(repo):
    check = repo.script('test "${HOME##*/}" = home').settles()
    (repo.room.path / "other").mkdir()
    check.fails(env={"HOME": f"{repo.room.path}/other"}, saying="$HOME has changed")


def test_unittest_looks_into_a_new_dot_folder(repo):
    repo.commit(
        {"test_it.py": "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n"}
    )
    check = repo.check("python", "-m", "unittest").settles()
    repo.write({".tools/__init__.py": ""})
    check.fails()


@pytest.mark.parametrize(
    ("start", "name", "test"),
    [("../home/shop", ".env", "exists"), ("../tmp/shop", "no.cfg", "not")],
)
@pytest.mark.slow
def test_a_neighbour_in_the_home_or_temporary_folder_is_still_a_neighbour(repo, start, name, test):
    first = tree(repo, start)
    repo.write({f"../home/{name}" if test == "exists" else f"../trees/{name}": ""})
    found = f"os.path.exists(os.path.dirname(os.getcwd()) + '/{name}')"
    check = with_test(first, f"assert {found} == {test == 'exists'}")
    in_(tree(first, repo.room.path / "trees/fix"), check).fails()


def test_gits_settings_may_depend_on_the_path(repo):
    repo.write({"../home/work": "[my]\nkey = 1\n"})
    repo.git("config", "--global", f"includeIf.gitdir:{repo.path}/.path", "~/work")
    first = repo.script("git config my.key").settles()
    in_(tree(repo, "../copy", "cp -r ."), first).fails()


def test_a_build_runs_again_in_a_tree_that_lacks_its_output(repo):
    first = repo.script("mkdir -p build; cp data.txt build/out").settles()
    other = tree(repo)
    in_(other, first).runs()
    assert other.read("build/out") == "ok\n"


def test_a_pass_that_was_not_observed_stays_where_it_was_made(unobserved):
    policy = '{"version": 1, "entries": [{"check": "unit", "reuse_if_only_changed": ["*.md"]}]}'
    unobserved.commit(unobserved.define(unit=CAT) | {".click/evidence-reuse.json": policy})
    first = unobserved.named("unit").settles()
    other = tree(unobserved)
    assert other.json("why", "unit")["checks"][0]["reason"] == "other-place"
    in_(other, first).runs()


def test_large_files_that_end_in_their_own_checksum_are_told_apart(repo):
    def image(fill):
        body = fill * 100_000
        return {"image.local": body + zlib.crc32(body).to_bytes(4, "little")}

    first = repo.write(image(b"a")).script("grep -q aaaaaaaa image.local").runs()
    in_(tree(repo).write(image(b"b")), first).fails()
