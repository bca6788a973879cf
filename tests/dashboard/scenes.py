"""Repositories worth looking at, and a browser to look with.

scenes.py FOLDER   writes screenshots there
"""

# ruff: noqa: E402
import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1] / name) for name in ("", "agent", "verify/shards")]

from contracts import Contractor, document, quoted
from suites import MAP

from room import Room

PROSE = "Customers can cancel an order. Trying twice does not pay them twice."


def shop(repo, shards):
    """Some checks in each state, and a contract that is under way."""
    areas = ("cart", "refunds", "search", "tax", "users")
    files = {f"{area}.py": "RATE = 1\n" for area in areas} | {
        ".gitignore": "__pycache__/\n",
        "notes.txt": "ok",
    }
    listed = []
    for n in range(shards):
        area = areas[n * len(areas) // shards]
        files[path := f"tests/test_{area}_{n}.sh"] = f"grep -q RATE {area}.py\n"
        listed.append({"id": f"{area}-{n}", "checks": [["sh", path]], "covers": [path]})
    checks = {
        "unit": ["sh", "-ec", "for it in tests/*.sh; do sh $it; done"],
        "lint": ["python", "-m", "tabnanny", "cart.py"],
        "types": ["grep", "-q", "RATE", "refunds.py"],
    }
    checks |= {"docs": ["grep", "-q", "ok", "notes.txt"], "browser": ["true"]}
    config = "".join(
        f"[checks.{name}]\nrun = {json.dumps(argv)}\n" for name, argv in checks.items()
    )
    entries = [{"check": "unit", "inventory": ["tests/*.sh"], "shards": listed}]
    files |= {
        ".click/config.toml": config + "required = false\n",
        MAP: json.dumps({"version": 2, "entries": entries}),
    }
    repo.commit(files, "Split the suite")
    for change, message in (
        ({}, "Describe the checks"),
        ({"tax.py": "RATE = 22\n"}, "Round tax per line"),
    ):
        repo.commit(change, message)
        repo.click("verify", "unit", "lint", "types", "docs")
    agent, contract = (
        Contractor(repo, session=repo.path.name),
        document(["refunds.py", "tests/"], E1="argv", E2="manual"),
    )
    contract |= {
        "plain_language": PROSE,
        "must_hold": ["Repeating the request makes no second refund."],
    }
    for condition, text in zip(
        contract["verification"]["done_when"],
        ("Refunds are right.", "The email reads well."),
        strict=True,
    ):
        condition["condition"] = text
    agent.prompt("@Click add cancelling")
    agent.gate(f"stage {quoted(contract)}")
    agent.prompt("@Click approve")
    agent.edit("refunds.py", "RATE = 333\n")
    agent.gate("evidence E2")
    repo.click("verify", "types")


@contextlib.contextmanager
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "install Chromium, or run .ci/toolchains"
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[offline])


@contextlib.contextmanager
def dashboard(repo, *options):
    try:
        yield json.loads(repo.click("dashboard", "start", "--json", *options).stdout)
    finally:
        repo.click("dashboard", "stop")


def main(folder):
    with tempfile.TemporaryDirectory() as scratch, browser() as chromium:
        room = Room(Path(scratch).resolve())
        for name, shards in (("empty", 0), ("shop", 60), ("large", 300)):
            repo = room.repo(name)
            if shards:
                shop(repo, shards)
            with dashboard(repo) as running:
                for scheme, width in (
                    ("light", 1100),
                    ("dark", 1100),
                    ("light", 380),
                    ("dark", 380),
                ):
                    page = chromium.new_page(
                        color_scheme=scheme, viewport={"width": width, "height": 700}
                    )
                    page.goto(running["url"])
                    page.wait_for_selector("#coverage h2")
                    page.wait_for_selector("#checks h2")
                    page.screenshot(path=f"{folder}/{name}-{scheme}-{width}.png", full_page=True)
                    page.close()


if __name__ == "__main__":
    main(sys.argv[1])
