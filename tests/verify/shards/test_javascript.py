"""vitest is split by file, unless something speaks of the whole run. jest runs whole."""

import json
import shutil

import pytest
from suites import MAP, TOOLCHAINS, Suite

pytestmark = pytest.mark.slow

NPM_TEST = ["npm", "test"]


def case(name):
    return (
        'const fs = require("node:fs");\ntest("it", () => {\n'
        f'  fs.appendFileSync(process.env.OUT + "/ran", "{name}\\n");\n'
        f'  expect(fs.readFileSync("{name}.txt", "utf8")).toBe("ok");\n}});\n'
    )


def project(repo, script):
    shutil.copytree(TOOLCHAINS / "npm/node_modules", repo.path / "node_modules", symlinks=True)
    repo.env["PATH"] = f"{TOOLCHAINS}/conda/bin:{repo.env['PATH']}"
    repo.env["npm_config_update_notifier"] = "false"
    (repo.room.path / "home/.local/share").mkdir(parents=True)
    files = {
        "package.json": json.dumps({"name": "demo", "scripts": {"test": script}}),
        ".gitignore": "node_modules\n",
        "vitest.config.mjs": 'import test from "./shared.mjs";\nexport default { test };\n',
        "shared.mjs": "export default { globals: true };\n",
    }
    return files | {f"{it}.txt": "ok" for it in "ab"} | {f"{it}.test.js": case(it) for it in "ab"}


def test_vitest_is_split_by_file_until_it_has_a_coverage_threshold(repo):
    repo.commit(project(repo, "vitest run"))
    repo.click("sharding", "init", "--force", "--", *NPM_TEST)
    suite = Suite.__new__(Suite)
    suite.repo, suite.argv = repo, NPM_TEST
    repo.commit()
    repo.click("sharding", "refresh")
    assert suite.verify() == "", suite.last.stderr
    assert suite.after({"a.txt": "no"}, exits=1) == "a"
    assert suite.verify(exits=1) == "a", suite.last.stderr
    assert "c" in suite.after({"a.txt": "ok", "c.txt": "no", "c.test.js": case("c")}, exits=1)
    repo.write({"c.txt": "ok"})
    assert (
        suite.replace("shared.mjs", "true", "true, coverage: {thresholds: {lines: 9}}") == "a b c"
    )
    assert "not split: the coverage threshold in shared.mjs" in suite.last.stderr


@pytest.mark.parametrize(
    ("script", "why", "exits"),
    [("jest", "--clearCache", 0), ("vitest related --run a.test.js b.test.js", "related", 2)],
)
def test_a_suite_that_cannot_be_split_runs_whole_and_says_why(repo, script, why, exits):
    files = project(repo, script)
    repo.commit(files)
    done = repo.click("sharding", "init", "--force", "--", *NPM_TEST, exits=exits)
    assert why in done.stdout + done.stderr and not (repo.path / MAP).exists()
    suite = Suite(repo, files, NPM_TEST, runner=script.split()[0])
    assert suite.verify() == "a b" and why in suite.last.stderr
    assert suite.verify() == ""
    for command in ("status", "refresh"):
        assert why in repo.click("sharding", command).stdout


def test_init_keeps_colliding_files_together_and_spares_a_map_that_was_edited(repo):
    writes = 'require("node:fs").writeFileSync("x.local", "");\n'
    files = {f"{it}.test.js": writes + case(it) for it in "cd"} | {"c.txt": "ok", "d.txt": "ok"}
    head = repo.commit(project(repo, "vitest run") | files | {".git/info/exclude": "*.local\n"})
    repo.click("sharding", "init", "--force", "--", *NPM_TEST)
    assert repo.git("rev-parse", "HEAD") == head
    assert repo.git("status", "--porcelain", "-uall") == f"?? {MAP}"
    (entry,) = json.loads(repo.read(MAP))["entries"]
    assert entry["together"] == [["c.test.js", "d.test.js"]]
    assert "commit it" in repo.click("sharding", "status").stdout
    repo.commit()
    repo.click("sharding", "refresh")
    assert "Next: nothing" in repo.click("sharding", "status").stdout

    edited = repo.read(MAP).replace("a.test.js", "mine")
    repo.commit({MAP: edited})
    said = repo.click("sharding", "refresh").stdout
    assert "edited by hand" in said and '+        "a.test.js"' in said
    assert repo.read(MAP) == edited


def test_init_refuses_a_failing_vitest_suite(repo):
    repo.commit(project(repo, "vitest run") | {"a.txt": "no"})
    assert "must pass" in repo.click("sharding", "init", "--", *NPM_TEST, exits=1).stderr
    assert not (repo.path / MAP).exists()


def test_init_refuses_a_vitest_suite_with_no_file(repo):
    repo.commit(project(repo, "vitest run --passWithNoTests nothing"))
    assert "no test file" in repo.click("sharding", "init", "--", *NPM_TEST, exits=2).stderr
