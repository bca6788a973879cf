"""The page, in headless Chromium."""

import json
import sys
from pathlib import Path

import pytest
from scenes import browser, dashboard, shop

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)></script>"


@pytest.fixture
def page():
    with browser() as chromium:
        page, faults = chromium.new_page(viewport={"width": 360, "height": 700}), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console",
            lambda message: faults.append(message.text) if "Policy" in message.text else None,
        )
        page.on(
            "request",
            lambda it: (
                faults.append(it.url)
                if not it.url.startswith(("http://127.0.0.1:", "file:"))
                else None
            ),
        )
        yield page
        assert faults == []


def fits(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


def test_it_follows_the_work_and_names_stay_text(repo, page):
    with dashboard(repo) as running:
        page.goto(running["url"])
        page.get_by_role("heading", name="No check has run here yet").wait_for()
        name = MARKUP.replace("/", "") + "x" * 150
        repo.write({name: "1"}).click("verify", "--", "sh", "-c", 'cat -- "$0"', name, MARKUP)
        page.get_by_role("heading", name="The one check is current").wait_for()
        repo.write({name: "22"})
        page.get_by_role("heading", name="1 stale").wait_for()
        assert MARKUP in page.inner_text("#checks") and name in page.inner_text("#map")
        assert page.locator("img").count() == 0 and fits(page)
    page.get_by_text("The dashboard has stopped").wait_for()


def test_an_export_stands_alone_and_opens_a_history_benchmark(room, page):
    repo = room.repo()
    shop(repo, 40)
    repo.click("dashboard", "export", "-o", "../shared.html")
    page.goto((room.path / "shared.html").as_uri())
    assert page.locator(".shards i").count() == 40 and fits(page)
    assert "estimate" in page.inner_text("#history").lower()

    small = room.repo("small")
    for value in ("1", "22", "0"):
        small.commit({"test_it.py": f"import time\ndef test():\n    assert {value}\n"})
    script = Path(__file__).parents[1] / "bench/history.py"
    small.run(
        sys.executable,
        str(script),
        ".",
        "--commits",
        "2",
        "--output",
        "../history",
        "--",
        "pytest",
        "-q",
    )
    assert [
        it["selected"]["passed"] for it in json.loads(small.read("../history.json"))["steps"]
    ] == [True, True, False]
    page.set_input_files("#file", room.path / "history.json")
    page.get_by_text("3 commits").wait_for()
    page.set_input_files("#file", room.path / "history.html")
    page.get_by_text("not a history benchmark").wait_for()
