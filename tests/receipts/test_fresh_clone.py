"""A covered commit passes in a fresh clone: what a pass may rest on, and what it may not."""

import json
import shutil

import pytest
from test_receipts import CONFIG, GREP, PYTEST_CONFIG, covered, refused, stranger

from room import clock

slow = pytest.mark.slow
MODES = ["auto", pytest.param("off", marks=slow)]


def a_test(body, name="tests/test_more.py"):
    return PYTEST_CONFIG | {name: f"import os, pytest\ndef test():\n    {body}\n"}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("line", "setup", "name"),
    [
        ("python -c 'import build.h'", "mkdir build; touch build/h.py", "build/h.py"),
        ("test -f a.local", "touch a.local", "a.local"),
        ("echo > build/out", "mkdir build", "build/"),
        ("ls tests | grep -q local", "touch tests/a.local", "tests/a.local"),
        ("ls | grep -q a.local", "touch a.local", "a.local"),
    ],
)
@pytest.mark.slow
def test_an_ignored_file_must_be_declared(repo, mode, line, setup, name):
    if (mode, name) == ("off", "build/"):
        line += "; rm build/out"  # unobserved, a declared folder has to stay as it was
    repo.env["CLICK_OBSERVER"] = mode
    repo.commit(repo.define(unit=line))
    repo.sh(setup)
    repo.named("unit").runs(saying="no receipt")
    assert f'inputs = ["{name}' in refused(repo)
    repo.commit(repo.define(unit=(line, f'inputs = ["{name}"]')))
    repo.click("verify")
    repo.click("check")


@pytest.mark.parametrize(
    ("line", "setup"),
    [
        ("mkdir -p build/deep; echo > build/deep/out", "mkdir -p build/deep"),
        ("find . -name '*.py' | xargs cat", "mkdir build; touch build/old a.local"),
        ("cat build/env/lib", "mkdir -p build/env; touch build/env/lib build/env/pyvenv.cfg"),
        ("echo > out.local; cat out.local", "touch out.local"),
    ],
)
def test_what_a_fresh_clone_can_do_without_is_no_obstacle(repo, line, setup):
    repo.commit(repo.define(unit=line))
    repo.sh(setup)
    assert "no receipt" not in repo.named("unit").runs().last.stderr
    covered(repo)


@slow
@pytest.mark.parametrize(("content", "exits"), [("ok too\n", 0), ("no\n", 1)])
def test_makes_earlier_output_does_not_count_as_its_rule_may_lack_a_source(repo, content, exits):
    rules = "all: out.local\n\tgrep ok out.local\nout.local:\n\tcp data.txt $@\n"
    repo.commit(repo.define(unit="make") | {"Makefile": rules})
    check = repo.named("unit").runs()
    covered(repo)
    repo.commit({"data.txt": content})
    check.runs()
    assert "out.local" in refused(repo)
    assert "delete it and verify again, or use `git click check --run`" in check.last.stderr
    covered(repo, "--run", exits=exits)


@slow
@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("assert glob.glob('tests/*.local')", "tests/a.local"),
        ("os.listdir('.'), os.listdir('build')", "build/"),
        ("open('tests/fixtures/node_modules/x.js')", "tests/fixtures/node_modules/x.js"),
        ("open('tests/package-lock.json')", "tests/package-lock.json"),
    ],
)
def test_an_ignored_fixture_counts_however_it_is_found_or_named(repo, code, name):
    ignored = repo.read(".gitignore") + "node_modules\npackage-lock.json\n"
    repo.commit(a_test(f"import glob; {code}") | {".gitignore": ignored})
    repo.sh(f"mkdir -p $(dirname {name}x); touch {name}")
    repo.click("verify")
    assert f'inputs = ["{name}"]' in refused(repo)


@slow
@pytest.mark.parametrize("mode", ["auto", "off"])
def test_the_advice_for_an_empty_folder_works(repo, mode):
    repo.env["CLICK_OBSERVER"] = mode
    repo.commit(repo.define(unit="echo > build/out"))
    repo.sh("mkdir build")
    for _ in range(2):  # the second only writes over what the first left
        repo.named("unit").runs("--fresh")
        assert "`git add -f build/.gitkeep`" in refused(repo)
    repo.sh("touch build/.gitkeep; git add -f build/.gitkeep; git commit -qm keep")
    repo.click("verify")
    covered(repo)


@slow
def test_a_declared_build_product_speaks_only_for_the_sources_beside_it(repo):
    check = "grep -q ok build/made", 'inputs = ["build/made"]'
    repo.commit(repo.define(unit=check))
    repo.sh("mkdir build; cp data.txt build/made; git click verify")
    covered(repo)
    repo.sh("git switch -qc broken; echo no > data.txt; git commit -qam no; git switch -q main")
    assert "may be built from another data.txt" in refused(repo, "broken")
    assert "it failed" in refused(repo, "--run", "broken")


@slow
@pytest.mark.parametrize("more", ["", "; echo >> data.txt"])
@pytest.mark.parametrize(
    ("line", "exits"), [("cat a.local", 1), ("! ls a.local || cat a.local", 0)]
)
def test_run_asks_a_clean_checkout_about_an_ignored_file(repo, line, exits, more):
    repo.commit(repo.define(unit=line + more) | {"a.local": ""})
    found = covered(repo, "--run", exits=exits)
    assert not exits or "a.local" in found["why"]


@slow
def test_a_clean_checkout_gets_the_declared_inputs(repo):
    repo.commit(
        repo.define(unit=("cat build/v.py", 'inputs = ["build/v.py"]')) | {"build/v.py": ""}
    )
    covered(repo.write({"app.py": "edited"}), "--run")


def test_init_proposes_what_an_install_generates(repo):
    settings = '[tool.setuptools_scm]\nversion_file = "shop/_stamp.py"\n[tool.pytest]\n'
    repo.commit({"shop/__init__.py": "", "pyproject.toml": settings, ".gitignore": "_[vfn]*\n"})
    repo.write({"shop/_version.py": "", "shop/_fast.cpython-312-x.so": "", "shop/_notes.txt": ""})
    wanted = ["shop/_fast.*.so", "shop/_stamp.py", "shop/_version.py"]
    assert f"inputs = {json.dumps(wanted)}" in repo.json("init")["proposals"][CONFIG]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("attributes", "setting", "ending", "exits"),
    [
        ("* text=auto", "false", "\r\n", 1),
        ("", "input", "\r\n", 1),
        pytest.param("", "true", "\r\n", 1, marks=slow),
        pytest.param("*.csv text eol=crlf", "false", "\n", 1, marks=slow),
        pytest.param("*.csv text eol=crlf", "false", "\r\n", 0, marks=slow),
        pytest.param("* text=auto\n*.csv -text", "false", "\r\n", 0, marks=slow),
    ],
)
def test_a_file_counts_as_a_checkout_would_write_it(repo, mode, attributes, setting, ending, exits):
    repo.env["CLICK_OBSERVER"] = mode
    repo.git("config", "core.autocrlf", setting)
    files = {".gitattributes": attributes + "\n", "golden.csv": "a" + ending}
    repo.commit(repo.define(unit=f"test $(wc -c < golden.csv) = {1 + len(ending)}") | files)
    repo.named("unit").runs()
    found = covered(repo, exits=exits)
    assert not exits or "a checkout would write" in found["why"]
    covered(repo, "--run", exits=exits)


@slow
def test_the_advice_for_line_ends_works(repo):
    files = {".gitattributes": "* text=auto\n", "golden.csv": "a\r\n"}
    repo.commit(repo.define(unit="test $(wc -c < golden.csv) = 3") | files)
    assert "run `git add --renormalize .`" in covered(repo, "--run", exits=1)["mend"]
    repo.sh("echo '*.csv -text' >> .gitattributes; git add --renormalize .; git commit -qm raw")
    repo.click("verify", "--fresh", "unit")
    covered(repo)
    covered(repo.clone(repo.path, "fresh"), "--run")


@pytest.mark.parametrize("mode", MODES)
def test_what_a_run_asked_of_git_binds_its_receipt(repo, mode):
    repo.env["CLICK_OBSERVER"] = mode
    good = repo.commit(repo.define(unit="git log -1 | grep -q step"))
    repo.named("unit").runs()
    clone = stranger(repo)
    covered(clone)
    for each in (repo, clone):
        each.git("commit", "--amend", "-qm", "reworded")
        refused(each)
    covered(clone, good)
    clone.git("tag", "v1", good)
    assert "tags" in refused(clone, good)


@slow
@pytest.mark.parametrize(
    ("mode", "line", "setup", "name"),
    [
        ("auto", "git rev-parse --verify feature", "git branch feature", "refs/heads/feature"),
        ("off", "git rev-parse --verify feature", "git branch feature", "refs/heads/feature"),
        ("auto", "git show-ref --verify refs/heads/a/b", "git branch a/b; git gc -q", "heads/a/b"),
        ("auto", "git describe --always; git log -1 x$((1))", "git branch x1", "refs/heads/x1"),
        ("auto", "git status; git rev-parse stash", "echo >> app.py; git stash", "refs/stash"),
        ("auto", "git show aside", "git tag aside $(git commit-tree -m x @^{tree})", "tags/aside"),
        ("auto", "git config my.key", "git config my.key 1", "setting my.key"),
        ("off", 'test -n "$(git config --get my.Key)"', "git config my.key 1", "setting my.key"),
    ],
)
def test_a_ref_or_setting_that_only_this_clone_has_earns_no_receipt(repo, mode, line, setup, name):
    repo.env["CLICK_OBSERVER"] = mode
    repo.commit(repo.define(unit=line))
    repo.sh(setup)
    repo.named("unit").runs(saying=name)
    assert name in refused(repo)
    assert name in refused(repo, "--run")


@slow
@pytest.mark.parametrize(("mode", "packing"), [("auto", ""), ("auto", "--all"), ("off", "")])
@pytest.mark.parametrize(
    "line",
    [
        "git status; git ls-files; git rev-parse --abbrev-ref HEAD; git log -1",
        "git describe --dirty --tags --long; git branch --contains; git log --decorate --all",
        "git diff main origin/main; git rev-parse topic v1; git config remote.origin.url",
        "git status; cd $(mktemp -d); git init -q; git config my.key 2; echo my.key",
    ],
)
def test_refs_and_settings_that_the_check_leaves_alone_are_no_obstacle(repo, mode, packing, line):
    repo.commit(repo.define(unit=line))
    clone = repo.clone(repo.path, "mine")
    clone.env["CLICK_OBSERVER"] = mode
    clone.sh(
        "git branch feature; git branch a/b; git tag v1; echo >> app.py; git stash -q; "
        "git remote add fork ../mine; git fetch -q fork; git remote set-head fork main; "
        f"git switch -qc topic --track fork/a/b; git config my.key 1; git pack-refs {packing}"
    )
    clone.click("verify")
    covered(clone)


@slow
def test_a_staged_file_that_the_commit_lacks_does_not_help_a_check_that_asks_git(repo):
    repo.commit(repo.define(unit="git ls-files --error-unmatch new"))
    repo.sh("touch new; git add new; git click verify")
    assert "new" in refused(repo)


@pytest.fixture
def cases(room):
    cases = room.repo("cases")
    cases.commit({"one.txt": "no\n", ".gitignore": "*.local\n"})
    return cases


@slow
@pytest.mark.parametrize("mode", ["auto", "off"])
def test_a_submodule_that_is_not_initialised_may_hold_a_failing_case(repo, cases, mode):
    repo.env["CLICK_OBSERVER"] = mode
    repo.sh("git submodule add -q ../cases cases")
    repo.commit(repo.define(unit="! grep -rqs '^no' --include=*.txt cases"))
    repo.git("submodule", "deinit", "-q", "cases")
    repo.named("unit").runs()
    assert "the submodule cases" in refused(repo)
    settings = repo.read(".git/config")
    assert "it failed" in refused(repo, "--run")
    assert repo.read(".git/config") == settings


@slow
def test_a_submodule_that_the_check_leaves_alone_may_stay_empty(repo, cases):
    repo.sh("git submodule add -q ../cases cases")
    repo.commit(repo.define(unit=GREP))
    repo.sh("git submodule deinit -q cases; git click verify")
    covered(repo)


@slow
@pytest.mark.parametrize(
    ("setup", "name", "exits"),
    [
        ("git clone -q ../cases cases", "one.txt", 1),
        ("git submodule add -q ../cases cases", "one.txt", 0),
        ("git submodule add -q ../cases cases; touch cases/a.local", "a.local", 1),
    ],
)
@pytest.mark.parametrize("mode", ["auto", "off"])
def test_a_nested_repository_gives_only_what_a_clone_would_get(
    repo, cases, mode, setup, name, exits
):
    repo.env["CLICK_OBSERVER"] = mode
    repo.sh(setup)
    repo.commit(repo.define(unit=f"cat cases/{name}"))
    repo.named("unit").runs()
    covered(repo, exits=exits)


@slow
def test_a_clean_checkout_gets_a_submodules_commit_that_is_not_pushed(repo, cases):
    repo.sh("git submodule add -q ../cases cases; cd cases; echo ok > one.txt; git commit -qam ok")
    repo.commit(repo.define(unit="grep -q ok cases/one.txt"))
    covered(repo.write({"app.py": "edited"}), "--run")


@slow
@pytest.mark.parametrize(
    ("variable", "line"),
    [
        ("PATH", "runtests"),
        ("PERL5LIB", "perl -e 'require \"runtests\"'"),
        ("LIB", "$LIB/runtests"),
    ],
)
def test_a_search_path_leads_to_the_clean_checkouts_own_files(repo, variable, line):
    script = "#!/bin/sh\n" if variable != "PERL5LIB" else ""
    repo.write({"bin/runtests": script + "exit 1\n"}).sh("chmod +x bin/runtests")
    repo.commit(repo.define(unit=line))
    repo.write({"bin/runtests": script + "exit 0\n"})
    repo.env[variable] = ":".join(filter(None, (f"{repo.path}/bin", repo.env.get(variable))))
    assert "it failed" in refused(repo, "--run")
    good = repo.commit()
    repo.commit({"bin/runtests": script + "exit 2\n"})
    covered(repo, "--run", good)


@slow
@pytest.mark.parametrize("other", ["git worktree add -q $OUT/other", "git clone -q . $OUT/other"])
@pytest.mark.parametrize("name", ["data.txt", "build/made"])
def test_any_read_from_another_tree_of_the_project_counts(repo, other, name):
    repo.commit(repo.define(unit=f"cat $OUT/other/{name}"))
    repo.sh(f"{other}; mkdir $OUT/other/build; touch $OUT/other/build/made")
    repo.named("unit").runs()
    assert f"{name} from another checkout" in refused(repo)
    found = covered(repo, "--run", exits=1)
    assert "nothing leads to" in found["mend"] or "another checkout" in found["why"]


@slow
def test_a_nested_work_tree_may_look_at_the_same_settings_above_it(repo):
    repo.commit(repo.define(unit="cat data.txt ../../data.txt"))
    repo.sh("git worktree add -q build/w")
    repo.named("unit").runs(cwd="build/w")
    covered(repo, cwd="build/w")


@pytest.mark.parametrize(
    "files",
    [
        a_test("os.getenv('SKIP_SLOW') and pytest.skip(); assert 0"),
        pytest.param(a_test("assert 'SKIP_SLOW' in os.environ"), marks=slow),
        pytest.param(
            a_test("import app; assert app.skips")
            | {"app.py": "import os\nskips = os.getenv('SKIP_SLOW')\nanswer = lambda: 42\n"},
            marks=slow,
        ),
        pytest.param(
            PYTEST_CONFIG | {"app.py": "import os\nos.environ['SKIP_SLOW']\nanswer = lambda: 42\n"},
            marks=slow,
        ),
        {CONFIG: '[checks.unit]\nrun = ["sh", "t"]\n', "t": '#!/bin/sh\n[ -n "$SKIP_SLOW" ]\n'},
    ],
)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.slow
def test_a_variable_that_the_tests_look_at_must_be_the_checks_own(repo, files, mode):
    repo.commit(files)
    repo.env |= {"SKIP_SLOW": "1", "CLICK_OBSERVER": mode}
    assert "$SKIP_SLOW was set" in repo.click("verify").stderr
    assert "$SKIP_SLOW was set" in refused(repo)
    assert "it failed" in refused(repo, "--run")
    repo.commit({CONFIG: repo.read(CONFIG) + 'bind_env = ["SKIP_SLOW"]\n'})
    repo.click("verify")
    covered(repo)


@slow
@pytest.mark.parametrize("mode", ["auto", "off"])
@pytest.mark.parametrize("path", ["src", "{}/src"])
def test_a_search_path_that_finds_the_projects_modules_must_be_the_checks_own(repo, mode, path):
    repo.commit(repo.define(unit="python -c 'import shop'") | {"src/shop.py": ""})
    repo.env |= {"PYTHONPATH": path.format(repo.path), "CLICK_OBSERVER": mode}
    repo.named("unit").runs()
    assert "$PYTHONPATH was set" in refused(repo)
    assert "it failed" in refused(repo, "--run")
    repo.commit({CONFIG: repo.read(CONFIG) + 'env = { PYTHONPATH = "src" }\n'})
    repo.click("verify")
    covered(repo)


@slow
@pytest.mark.parametrize(
    ("variable", "line", "is_needed"),
    [
        ("PERL5LIB", "perl -MShop -e 1", True),
        ("PERL5LIB", "perl -Mstrict -e 1", False),
        ("NODE_PATH", "node bare.js", True),
        ("NODE_PATH", "node relative.js", False),
    ],
)
def test_other_languages_search_paths_count_if_they_were_needed(repo, variable, line, is_needed):
    if not shutil.which(line.split()[0]):
        pytest.skip("its interpreter is not installed")
    files = {"bare.js": "require('shop')", "relative.js": "require('./src/shop')"}
    repo.commit(repo.define(unit=line) | files | {"src/Shop.pm": "1;", "src/shop.js": ""})
    repo.env[variable] = f"{repo.path}/src"
    repo.named("unit").runs()
    if is_needed:
        assert f"${variable} was set" in refused(repo)
        assert "it failed" in refused(repo, "--run")
        repo.commit({CONFIG: repo.read(CONFIG) + f'env = {{ {variable} = "src" }}\n'})
        repo.click("verify")
    covered(repo)


@slow
@pytest.mark.parametrize("path", [".", "tests", ":/nowhere", "src"])
def test_a_search_path_that_the_check_can_do_without_is_no_obstacle(repo, path):
    line = "$OUT/env/bin/python -c 'import app, shop'"
    repo.commit(repo.define(unit=line) | {"src/shop.py": ""})
    repo.sh("python -m venv --without-pip $OUT/env")
    repo.sh("echo $PWD/src > $(echo $OUT/env/lib/*/site-packages)/shop.pth")
    repo.named("unit").runs(env={"PYTHONPATH": path})
    covered(repo)


@slow
def test_a_variable_that_a_shards_command_looks_at_must_be_the_checks_own(repo):
    lines = {it: f'grep ok qa/{it} || test -n "$QUICK"' for it in "ab"}
    shards = [
        {"id": it, "checks": [["sh", "-c", line]], "covers": [f"qa/{it}"]}
        for it, line in lines.items()
    ]
    plans = {"version": 1, "entries": [{"check": "unit", "inventory": ["qa/*"], "shards": shards}]}
    files = {".click/evidence-shards.json": json.dumps(plans), "qa/a": "ok", "qa/b": "ok"}
    repo.commit(repo.define(unit="grep ok qa/a; grep ok qa/b") | files)
    repo.click("verify")
    repo.commit({"qa/b": "no"})
    repo.click("verify", env={"QUICK": "1"})
    assert "$QUICK was set" in refused(repo)


def test_bashs_start_up_file_cannot_turn_a_failure_into_a_receipt(repo):
    repo.commit(repo.define(unit="bash -c 'false; exit 1'"))
    repo.sh("echo 'exit 0' > $OUT/rc")
    repo.named("unit").runs(env={"BASH_ENV": f"{repo.room.out}/rc"})
    assert "$BASH_ENV" in refused(repo)


@pytest.mark.parametrize("mode", MODES)
def test_a_variable_that_cannot_affect_the_check_is_no_obstacle(repo, mode):
    unused = "deploy.py" if mode == "auto" else "deploy.md"  # unobserved, any code may have run
    repo.commit(a_test("os.environ['OUT'], os.getenv('HOME')") | {unused: "os.getenv('TOKEN')\n"})
    env = {"GOFLAGS": "-run=x", "TOX_OVERRIDE": "a=b", "TOKEN": "1", "CLICK_OBSERVER": mode}
    repo.click("verify", env=env)
    covered(repo)


def test_a_later_failure_here_beats_a_receipt_until_the_check_passes_again(repo):
    repo.commit(repo.define(unit=f'test -z "$BAD"; {GREP}'))
    check = repo.named("unit").runs()
    repo.write({"README.md": "edited"})
    check.fails(env={"BAD": "1"})
    assert "failed here" in refused(repo)
    repo.write({"data.txt": "ok, and more\n"})
    check.runs()
    repo.sh("git checkout -q .; git commit -q --amend -m reworded")
    assert "failed here" in refused(repo)
    check.is_reused()
    covered(repo)


def test_a_failure_of_work_in_progress_says_nothing_of_the_commit(repo):
    repo.commit(repo.define(unit=GREP))
    check = repo.named("unit").runs()
    repo.write({"data.txt": "no\n"})
    check.fails()
    covered(repo)


def test_run_takes_no_receipt_for_a_check_that_is_never_reused(repo):
    repo.commit(repo.define(unit=(GREP, "reuse = false")))
    assert [covered(repo, "--run")["ran"] for _ in range(2)] == [True, True]
    covered(repo)


@slow
def test_a_receipt_lapses_with_the_output_of_an_input_command(repo):
    asked = f"input_commands = [['cat', '{repo.room.out}/version']]"
    repo.commit(repo.define(unit=(GREP, asked)))
    repo.sh("echo 1 > $OUT/version")
    assert [covered(repo, "--run")["ran"] for _ in range(2)] == [True, False]
    repo.sh("echo 2 > $OUT/version")
    assert "the output of" in refused(repo)
    assert covered(repo, "--run")["ran"]
    assert covered(stranger(repo), "--run")["ran"]


def test_verify_says_when_a_pass_earns_no_receipt(repo):
    repo.commit(repo.define(unit=GREP, other="cat a.local") | {"a.local": ""})
    repo.write({"data.txt": "ok too\n"})
    results = repo.json("verify")["checks"]
    assert results[0]["run"]["no_receipt"].startswith("no receipt yet: it ran with other content")
    assert results[1]["run"]["no_receipt"].startswith("no receipt: it ran with a.local")


@slow
@pytest.mark.parametrize("command", [("verify",), ("verify", "unit"), ("check",), ("doctor",)])
def test_settings_that_do_nothing_draw_a_word(repo, command):
    plans = {"version": 2, "entries": [{"check": "gone", "runner": "pytest"}]}
    files = repo.define(unit=(GREP, 'inputs = ["dtaa.txt", "*.csv", "*.txt"]'), other="true")
    repo.commit(files | {".click/evidence-shards.json": json.dumps(plans)})
    repo.click("verify")
    done = repo.click(*command, exits=None, env={"COLUMNS": "300"})
    said = done.stdout + done.stderr
    assert all(word in said for word in ("dtaa.txt", "*.csv", "'gone'"))
    assert "*.txt" not in said


def test_a_receipt_of_a_check_that_asks_for_the_date_lasts_for_that_day(repo):
    repo.commit(repo.define(unit="date"))
    repo.named("unit").runs()
    clone = stranger(repo)
    assert covered(clone)["receipt"]["v"] == 2
    clone.prefix = clock(1)
    assert "an earlier day" in refused(clone)
