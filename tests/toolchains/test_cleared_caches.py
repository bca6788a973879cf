"""A warm tool may never look at a file. Its pass ends with the cache that hid the file."""

from dataclasses import replace

import pytest
from projects import GO, TOOLS
from test_tool_caches import variant, warm_by_hand
from toolbox import Project, Tool

pytestmark = pytest.mark.slow

MYPY_PLUGIN = """\
from mypy.plugin import Plugin

class Limit(Plugin):
    def get_function_hook(self, name):
        def hook(context):
            if open("hidden.txt").read() != "42":
                context.api.fail("wrong", context.context)
            return context.default_return_type
        return hook if name == "app.answer" else None

def plugin(version):
    return Limit
"""
NUMBA = Tool(
    "python check.py",
    {
        "limit.py": "LIMIT = 42\n",
        "fast.py": "import numba\nfrom limit import LIMIT\n\n"
        "@numba.njit(cache=True)\ndef answer():\n    return LIMIT\n",
        "check.py": "import fast\nassert fast.answer() == 42\n",
    },
    "limit.py",
    toolchain="numba",
)
# A tool whose cache hides its `source`, and the command that clears the cache.
HIDERS = {
    "vitest": (
        variant(
            "vitest",
            {
                "vitest.config.js": "export default { test: { globals: true, css: true } };\n",
                "base.css": "a { order: 42 }\n",
                "page.css": '@import "./base.css";\n',
                "app.test.js": 'import sheet from "./page.css?inline";\n'
                'test("it", () => expect(sheet).toContain("42"));\n',
            },
            source="base.css",
        ),
        "npx vitest --clearCache",
    ),
    "jest": (
        variant(
            "jest",
            {
                "jest.config.js": 'module.exports = { transform: { "app.js$": "./fill.js" } };\n',
                "fill.js": "exports.process = (text) => "
                '({ code: text.replace("42", require("fs").readFileSync("hidden.txt")) });\n',
                "hidden.txt": "42",
            },
            source="hidden.txt",
        ),
        "npx jest --clearCache",
    ),
    "go": (
        variant(
            "go",
            {
                "hidden/value": "42",
                "app_test.go": GO["app_test.go"]
                .replace('"testing"', '("os/exec"; "testing")')
                .replace(
                    "Answer() != 42", 'exec.Command("grep", "42", "hidden/value").Run() != nil'
                ),
            },
            source="hidden/value",
        ),
        "go clean -cache",
    ),
    "mypy": (
        variant(
            "mypy",
            {
                "mypy.ini": "[mypy]\nplugins = limit.py\n",
                "limit.py": MYPY_PLUGIN,
                "hidden.txt": "42",
            },
            command="mypy app.py tests",
            source="hidden.txt",
        ),
        "rm -r .mypy_cache",
    ),
    "numba": (NUMBA, "rm -r __pycache__"),
}


@pytest.mark.parametrize("name", HIDERS)
def test_a_warm_pass_ends_with_its_cache(room, name):
    tool, clear = HIDERS[name]
    project = Project(room, tool)
    warm_by_hand(project)
    project.break_source()
    project.check.settles()  # as the plain command passes
    project.repo.sh(f"{clear} && ! {tool.command}")  # which fills the cache again
    project.check.fails()


def test_ruff_does_not_look_again_for_the_modules_that_a_file_imports(room):
    files = {"lint/uses.py": "import aaa\nimport bbb\n"}
    project = Project(room, variant("ruff", files, command="ruff check --select I lint"))
    warm_by_hand(project)
    project.repo.write({"aaa.py": ""})
    project.check.settles()
    project.repo.sh("ruff clean")
    project.check.fails()


def test_ccache_does_not_look_again_for_a_header_that_would_come_first(room):
    files = {
        "late/value.h": "#define VALUE 42\n",
        "early/other.h": "",
        "app.c": "#include <value.h>\nint answer(void) { return VALUE; }\n",
        "test.sh": TOOLS["ccache"].files["test.sh"].replace("-c", "-Iearly -Ilate -c"),
    }
    project = Project(room, variant("ccache", files))
    warm_by_hand(project)
    project.repo.write({"early/value.h": "#define VALUE 4000\n"})
    project.check.settles()
    project.repo.sh("ccache --clear")
    project.check.fails()


def test_a_check_that_clears_its_cache_afterwards_is_not_kept_warm(room):
    tool, clear = HIDERS["vitest"]
    project = Project(room, replace(tool, command=f"sh -c '{tool.command} && {clear}'"))
    project.repo.sh(tool.command)
    project.break_source()
    project.check.runs().fails()


def test_numba_filling_its_cache_costs_no_rerun(room):
    project = Project(room, replace(NUMBA, source="fast.py", good="return"))
    project.check.settles()
    project.mend_source()
    project.check.settles()
    project.repo.write({"limit.py": "LIMIT = 4000\n"})
    project.check.settles()
    project.repo.sh("touch fast.py")  # for which an older numba compiles it again
    project.check.runs(saying="fast.py has a new modification time")


@pytest.mark.parametrize("name", ["ruff", "mypy", "vitest", "jest", "go"])
def test_a_warm_pass_earns_a_receipt_and_applies_again_after_a_revert(room, name):
    project = Project(room, TOOLS[name])
    project.repo.sh(project.tool.command)
    project.check.settles()
    project.repo.click("check")
    project.mend_source()
    project.check.settles()
    project.repo.git("checkout", project.tool.source)
    project.check.is_reused()
