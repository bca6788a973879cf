"""The dashboard's life, its guards, its data and the routes for facts."""

import json
from http.client import HTTPConnection

import pytest
from scenes import PROSE, dashboard, shop
from suites import Suite

from room import wait_for


def ask(running, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", running["port"], timeout=30)
    headers = {"Authorization": f"Bearer {running['token']}"} | headers
    connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
    response = connection.getresponse()
    data = response.read()
    connection.close()
    return response.status, json.loads(data) if data[:1] in b"[{" else data


def states(running):
    return {it["label"]: it["state"] for it in ask(running, "/api/evidence")[1]["checks"]}


@pytest.fixture
def running(repo):
    with dashboard(repo) as found:
        yield found


def test_a_wrong_token_or_host_is_refused(running):
    for path in ("/", "/health", "/api/evidence", "/facts", "/nothing"):
        assert ask(running, path, Authorization="Bearer wrong")[0] == 401
        assert ask(running, path, Host="example.invalid")[0] == 400
    assert ask(running, "/fact", {"app_name": "a"}, Authorization="")[0] == 401
    assert ask(running, f"/?token={running['token']}", Authorization="")[0] == 200
    assert ask(running, "/api/evidence", {"any": 1})[0] == 405


def test_there_is_one_and_it_ends_when_idle(repo):
    def is_running():
        return json.loads(repo.click("dashboard", "status", "--json").stdout)["running"]

    with dashboard(repo) as first:
        assert repo.click("dashboard", "start").stdout.strip() == first["url"]
        taken = repo.room.repo("other").click(
            "dashboard", "start", "--port", str(first["port"]), exits=1
        )
        assert "in use" in taken.stderr
    assert not is_running()
    with dashboard(repo, "--idle", "0.3") as second:
        assert second["token"] != first["token"]
        wait_for(lambda: not is_running())


def test_the_six_routes_for_facts(running):
    fact = {
        "app_name": "shop",
        "app_version": "unknown",
        "element": "e",
        "action": "click",
        "outcome": "opens",
    }
    assert ask(running, "/health")[1]["status"] == "ok"
    added = ask(running, "/fact", fact)[1]
    assert (
        ask(running, "/observe", {"fact_id": added["id"], "confirmed": True})[1]["fact_id"]
        == added["id"]
    )
    assert ask(running, "/observe", {"fact_id": "none", "confirmed": True})[0] == 404
    assert ask(running, "/query?app_name=shop&min_score=0.6")[1][0]["score"]["score"] == 0.6445
    assert ask(running, "/facts")[1] == [added]
    assert "e --click--> opens" in ask(running, "/bootstrap?app_name=shop")[1]["context"]
    faults = (
        ("/query", None),
        ("/facts?db=other.db", None),
        ("/fact", fact | {"confidence": 9}),
        ("/fact", [1]),
    )
    assert [ask(running, *it)[0] for it in faults] == [422] * 4


def test_each_shard_shows_as_soon_as_it_ends(repo, running):
    files = {"qa/a": "true", "qa/b": 'until test -e "$OUT/go"; do sleep .02; done'}
    listed = [{"id": n, "checks": [["sh", f"qa/{n}"]], "covers": [f"qa/{n}"]} for n in "ab"]
    parent = ["sh", "-c", "sh qa/a && sh qa/b"]
    (repo.room.out / "go").touch()
    Suite(repo, files, parent, inventory=["qa/*"], shards=listed).settle()
    repo.write({"qa/a": "false", "qa/b": files["qa/b"].replace("go", "never")})
    process = repo.start("git-click", "verify", "--", *parent)

    def shards():
        (check,) = ask(running, "/api/evidence")[1]["checks"]
        return check["state"], [it["state"] for it in check["shards"]]

    wait_for(lambda: shards() == ("running", ["failed", "running"]))
    process.terminate()
    wait_for(lambda: shards()[0] == "stale")


def test_shadow_predictions_are_kept_apart(repo, running):
    repo.check("cat", "data.txt").settles().runs(env={"CLICK_OBSERVER": "shadow"})
    history = ask(running, "/api/evidence")[1]["history"]
    assert (history["runs"], history["reuses"], history["shadow"]["predicted_reuses"]) == (2, 1, 1)


def test_the_view_has_each_state_and_an_export_has_nothing_private(room):
    repo = room.repo()
    shop(repo, 5)
    repo.click("verify", "--", "cat", "cart.py", "refunds.py", env={"TOKEN": "hunter2"})
    with dashboard(repo) as running:
        expected = {
            "unit": "stale",
            "lint": "reused",
            "types": "current",
            "browser": "never started",
        }
        assert expected.items() <= states(running).items()
        view = ask(running, "/api/evidence")[1]
    (row,) = view["map"]
    assert (row["input"], row["touches"]) == (
        "refunds.py",
        [{"check": "unit", "shards": ["refunds-1"]}],
    )
    assert view["contract"]["plain_language"] == PROSE
    for form in ("json", "html"):
        shared = repo.click("dashboard", "export", "--format", form).stdout
        assert '"unit"' in shared and "shard 1" in shared
        for private in (
            "refund",
            "Refund",
            "Customers",
            "cart",
            "hunter2",
            "TOKEN",
            str(room.path),
            "Round tax",
        ):
            assert private not in shared, private
