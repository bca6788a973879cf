"""Each rung of the ladder, and each excuse, in a world that is held in memory."""

import pytest

from clickgit.base.console import DAY
from clickgit.decide.ladder import decide, is_disproved
from clickgit.decide.verdicts import Reuse, Run
from clickgit.model.inputs import ABSENT, FILE, FOLDER, REFS, UNREADABLE, State, value
from clickgit.model.passes import Observation, Ties
from decide.fake_world import (
    HERE,
    NOW,
    THERE,
    FakeWorld,
    a_pass,
    file,
    folder,
    listing,
    rules,
    site,
    text,
)

UNOBSERVED, GAPPED = Observation(), Observation("ptrace", ["a child outlived it"])
CONNECTED = Observation("ptrace", connections=["[::1]:5432"])
DOCS = rules("*.md", "docs/")
SOURCE = {file("app.py"): text("1")}


def outcome(passes, world=None, policy=None, mode="auto"):
    """The authority for a reuse, or the reason for a run."""
    passes = passes if isinstance(passes, list) else [passes]
    verdict = decide(passes, world or FakeWorld(), policy or rules(), mode)
    return verdict.authority if isinstance(verdict, Reuse) else verdict.reason


def test_settings_come_before_inputs():
    assert outcome([]) == "never-passed"
    assert outcome(a_pass(), policy=rules(reuse=False)) == "never-reuse"
    assert outcome(a_pass(), policy=rules(digest="new")) == "definition-changed"


@pytest.mark.parametrize(
    ("mode", "complete", "with_policy", "same_work"),
    [
        ("auto", "observed", "policy", "same-revision"),
        ("shadow", "observed", "policy", "same-revision"),
        ("authoritative", "observed", "unobserved", "unobserved"),
        ("off", "unobserved", "policy", "same-revision"),
    ],
)
def test_a_mode_says_whose_word_counts(mode, complete, with_policy, same_work):
    assert outcome(a_pass(), mode=mode) == complete
    assert outcome(a_pass(seen=UNOBSERVED), policy=DOCS, mode=mode) == with_policy
    assert outcome(a_pass(seen=UNOBSERVED), FakeWorld(work="same-revision"), mode=mode) == same_work


@pytest.mark.parametrize(
    ("seen", "age", "expected"),
    [
        (UNOBSERVED, DAY - 1, "policy"),
        (UNOBSERVED, DAY, "expired"),
        (UNOBSERVED, -1, "expired"),
        (GAPPED, 9 * DAY, "policy"),
    ],
)
def test_only_a_pass_without_an_observer_lasts_a_day(seen, age, expected):
    assert outcome(a_pass(seen=seen, time=NOW - age), policy=DOCS) == expected


def test_a_service_counts_unless_policy_says_otherwise():
    baseline = a_pass(seen=CONNECTED)
    assert outcome(baseline) == outcome(baseline, policy=DOCS) == "connected"
    assert outcome(baseline, policy=rules(ignore_services=["[::1]:80"])) == "connected"
    for policy in (rules(ignore_services=["[::1]:*"]), rules("*.md", allow_connections=True)):
        assert decide([baseline], FakeWorld(), policy).unchecked == ["[::1]:5432"]


def test_policy_must_be_the_same_and_cover_all_that_git_shows():
    baseline = a_pass(seen=UNOBSERVED)
    assert decide([baseline], FakeWorld(diff=["a.md"]), DOCS).safe_changes == ["a.md"]
    assert outcome(baseline, FakeWorld(diff=["a.md", "a.py"]), DOCS) == "not-safe"
    assert outcome(baseline, FakeWorld(diff=[".click/config.toml"]), rules("**")) == "not-safe"
    assert outcome(baseline, FakeWorld(diff=None), DOCS) == "commit-gone"
    assert outcome(a_pass(seen=UNOBSERVED, policy="earlier"), policy=DOCS) == "policy-changed"
    assert outcome(a_pass(seen=UNOBSERVED, tree=None), policy=DOCS) == "policy-changed"


@pytest.mark.parametrize(
    ("aspects", "expected"),
    [
        ("stat", "policy"),
        ("stat mtime", "policy"),
        ("mtime", "changed"),
        ("remembered", "changed"),
        ("stat read", "changed"),
    ],
)
def test_policy_excuses_a_file_that_was_only_looked_at(aspects, expected):
    before, now = ({file("a.md", it): text(n) for it in aspects.split()} for n in "12")
    assert outcome(a_pass(before), FakeWorld(now), DOCS) == expected


def test_but_not_one_that_another_run_read():
    reading = file("a.md")
    before, world = {file("a.md", "stat"): text("1")}, FakeWorld({file("a.md", "stat"): text("2")})
    assert outcome([a_pass(before), a_pass({reading: text("0")})], world, DOCS) == "changed"
    assert outcome(a_pass(before, read_before=[reading.place]), world, DOCS) == "changed"


@pytest.mark.parametrize(
    ("before", "inside", "expected"),
    [
        (folder(), folder(safe=FILE), "policy"),
        (folder(), folder(safe=FILE, other=FILE), "changed"),
        (folder(), State(UNREADABLE), "changed"),
        (folder(new=FILE), folder(safe=FILE), "changed"),
        (folder(new=FILE), folder(), "changed"),
    ],
)
def test_a_new_folder_is_as_safe_as_what_it_holds_and_what_it_replaces(before, inside, expected):
    world = FakeWorld({listing("."): folder(new=FOLDER), listing("new"): inside})
    assert outcome(a_pass({listing("."): before}), world, rules("new/safe")) == expected


def test_a_new_folder_is_not_excused_if_an_earlier_run_read_a_file_in_it():
    world = FakeWorld({listing("."): folder(docs=FOLDER), listing("docs"): folder(a=FILE)})
    baseline = a_pass({listing("."): folder()})
    assert outcome(baseline, world, DOCS) == "policy"
    assert outcome([baseline, a_pass({file("docs/a"): text("1")})], world, DOCS) == "changed"


@pytest.mark.parametrize(
    ("name", "idle", "used"),
    [
        ("PATH", {"seen": Observation("ptrace", binds_path=False)}, {}),
        ("https_proxy", {"seen": Observation("ptrace", is_networked=False)}, {}),
        ("GIT_AUTHOR_NAME", {}, {"states": {REFS: ABSENT}}),
    ],
)
def test_a_variable_that_the_run_had_no_use_for_counts_only_if_bound(name, idle, used):
    world = FakeWorld(variables={name: value("new")})
    assert outcome(a_pass(**idle), world) == "observed"
    assert outcome(a_pass(**idle), world, rules(bind_env=[name])) == "changed"
    assert outcome(a_pass(**used), world) == "changed"


def test_so_does_one_that_was_recorded_before_it_was_known_as_noise():
    baseline = a_pass(variables={"HOSTNAME": value("builder")})
    assert outcome(baseline) == "observed"
    assert outcome(baseline, policy=rules(bind_env=["HOST*"])) == "changed"


def test_what_a_world_cannot_compare_is_left_to_its_caller():
    baseline = a_pass(SOURCE, variables={"A": value("1")})
    assert outcome(baseline, FakeWorld(dict.fromkeys(SOURCE), variables=None)) == "observed"


def test_a_search_misses_only_the_folders_that_it_had_a_use_for():
    search = listing(".", "test_*.py")
    before = {search: folder(old=FOLDER), listing("old", "test_*.py"): folder()}
    world = FakeWorld({search: folder(), file(".", "type"): folder()})
    assert outcome(a_pass(before), world) == "observed"
    assert outcome(a_pass(before | {file("old/data"): text("1")}), world) == "changed"


@pytest.mark.parametrize("lost", ["details", "own", "outside"])
def test_a_damaged_pass_costs_a_rerun_and_hides_no_other(lost):
    damaged = a_pass(SOURCE, lost=lost)
    assert outcome(damaged, FakeWorld(SOURCE)) == "damaged"
    assert outcome([damaged, a_pass(SOURCE)], FakeWorld(SOURCE)) == "observed"
    assert outcome([damaged, a_pass(SOURCE)]) == "changed"


def test_a_miss_is_explained_by_the_nearest_pass_of_this_work_tree():
    two = SOURCE | {file("b.py"): text("1")}
    near, elsewhere = a_pass(two), a_pass(SOURCE, site=THERE)
    passes = [a_pass(definition="x"), elsewhere, a_pass(two | {file("c"): text("1")}), near]
    assert decide(passes, FakeWorld(), rules()).baseline is near
    assert decide(passes[:2], FakeWorld(), rules()).baseline is elsewhere


@pytest.mark.parametrize(
    ("there", "here", "ties", "holds"),
    [
        ("/src/one", "/other/deep/two", Ties(), True),
        ("/src/one", "/src/two", None, False),
        ("/src/one", "/src/two", Ties(height=1), True),
        ("/src/one", "/other/two", Ties(height=1), False),
        ("/src/a/one", "/src/b/two", Ties(height=2), True),
        ("/src/a/one", "/two", Ties(height=2), False),
        ("/src/one", "/src/t wo", Ties(), False),
        ("/src/o ne", "/src/t wo", Ties(), True),
        ("/src/o ne", "/src/t'wo", Ties(), False),
        ("/src/one", "/src/twö", Ties(), False),
        ("/src/one", "/src/.trees/two", Ties(), False),
        ("/src/one", "/src/.trees/two", Ties(allows_dot_folders=True), True),
        ("/.src/one", "/src/.trees/two", Ties(), True),
        ("/src/one", "/" + "x" * 99, Ties(), True),
        ("/src/one", "/" + "x" * 100, Ties(), False),
        ("/src/one", "/" + "x" * 57, Ties(socket=50), False),
        ("/" + "y" * 120, "/" + "x" * 120, Ties(), True),
    ],
)
def test_a_pass_moves_unless_the_place_could_matter(there, here, ties, holds):
    baseline = a_pass(site=site(there), ties=ties)
    assert outcome(baseline, FakeWorld(site=site(here))) == ("observed" if holds else "other-place")
    assert outcome(baseline, FakeWorld(site=site(there))) == "observed"


@pytest.mark.parametrize("there", [THERE, site(HERE.root, "/home/bob")])
def test_no_other_authority_carries_a_pass_elsewhere(there):
    world, policy = FakeWorld(work="same-revision"), rules("**", allow_connections=True)
    for seen in (UNOBSERVED, GAPPED, CONNECTED):
        assert outcome(a_pass(seen=seen, site=there), world, policy) == "other-place"
    assert outcome(a_pass(site=there), FakeWorld(spelled="a file names it")) == "other-place"


def test_a_file_that_spells_the_root_must_spell_the_new_one():
    link = file(".venv/app.pth")
    baseline = a_pass({link: text("/src/one", portable="ROOT")})
    own, shared = {link: text("/src/two", portable="ROOT")}, {link: text("/src/one")}
    assert outcome(baseline, FakeWorld(own, THERE)) == "observed"
    assert outcome(baseline, FakeWorld(shared, THERE)) == "changed"
    assert outcome(baseline, FakeWorld(own, HERE)) == "changed"


def test_dot_git_may_be_a_file_only_in_another_work_tree():
    dot_git = file(".git", "type")
    baseline, linked = a_pass({dot_git: State(FOLDER)}), {dot_git: State(FILE)}
    assert outcome(baseline, FakeWorld(linked, THERE)) == "observed"
    assert outcome(baseline, FakeWorld(linked, HERE)) == "changed"
    assert outcome(baseline, FakeWorld({}, THERE)) == "changed"


def test_a_failure_disproves_only_a_pass_on_the_same_inputs():
    def verdict(states):
        return decide([a_pass(states)], FakeWorld(), rules())

    output = {file("build/app", "output"): text("1")}
    assert is_disproved(verdict({}), False)
    assert is_disproved(verdict(output), False)
    assert not is_disproved(verdict(output | SOURCE), True)
    assert [is_disproved(Run("unobserved"), same) for same in (True, False)] == [True, False]
