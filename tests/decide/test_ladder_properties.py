"""What holds for any pass in any world. Each test draws its cases from fixed seeds."""

import random

from clickgit.decide import explain
from clickgit.decide.ladder import decide, judge
from clickgit.decide.verdicts import Reuse, Run
from clickgit.model.check import Check
from clickgit.model.inputs import unknown, value
from clickgit.model.passes import OBSERVED, WHOLE, Observation
from decide.fake_world import (
    COMPLETE,
    HERE,
    THERE,
    FakeWorld,
    a_pass,
    altered,
    random_states,
    rules,
)

MODES = ("auto", "authoritative", "shadow", "off")
INCOMPLETE = (
    Observation(),
    Observation("", ["no observer works here"]),
    Observation("ptrace", ["a child outlived it"]),
    Observation("ptrace", connections=["db:5432"]),
)


def cases(count=300):
    for seed in range(count):
        print("seed", seed)  # the last one shown is the one that failed
        chance = random.Random(seed)
        yield chance, random_states(chance)


def with_changes(states, chance):
    changed = chance.sample(list(states), chance.randint(1, min(3, len(states))))
    return states | {item: altered(states[item], chance) for item in changed}, set(changed)


def test_a_complete_pass_is_reused_wherever_its_inputs_are_the_same():
    for chance, states in cases():
        baseline, unrelated = a_pass(states), random_states(chance)
        world = FakeWorld(unrelated | states, chance.choice((HERE, THERE)))
        assert decide([baseline], world, rules()) == Reuse(baseline, OBSERVED)


def test_no_authority_but_policy_outweighs_a_changed_input_and_each_is_named():
    for chance, states in cases():
        now, changed = with_changes(states, chance)
        seen = chance.choice((COMPLETE, *INCOMPLETE))
        place = chance.choice((HERE, THERE)) if seen == COMPLETE else HERE
        world = FakeWorld(now, place, work=chance.choice(("", "same-tree", "same-revision")))
        policy = chance.choice((rules(), rules("docs/")))
        verdict = decide([a_pass(states, seen)], world, policy, chance.choice(MODES))
        assert isinstance(verdict, Run)
        assert (verdict.reason, {it.input for it in verdict.changes}) == ("changed", changed)


def test_policy_never_excuses_what_was_read_or_lies_outside_the_tree():
    excused = 0
    for chance, states in cases(600):
        item = chance.choice(list(states))
        world = FakeWorld(states | {item: altered(states[item], chance)})
        if isinstance(decide([a_pass(states)], world, rules("**")), Reuse):
            excused += 1
            assert item.place.anchor == "tree"
            assert getattr(item, "aspect", type(item).__name__) in ("stat", "Listing")
    assert excused


def test_an_unknown_state_matches_nothing_not_even_itself():
    for chance, states in cases():
        states[chance.choice(list(states))] = unknown("who knows")
        verdict = decide([a_pass(states)], FakeWorld(states, chance.choice((HERE, THERE))), rules())
        assert "cannot be checked: who knows" in explain.reason(verdict, HERE)


def test_any_variable_that_comes_goes_or_changes_is_a_change():
    for chance, states in cases():
        before, now = (
            {name: value(chance.choice("01")) for name in "AB" if chance.random() < 0.7}
            for _ in range(2)
        )
        world = FakeWorld(states, chance.choice((HERE, THERE)), now)
        verdict = decide([a_pass(states, variables=before)], world, rules())
        assert isinstance(verdict, Reuse) == (before == now)


def test_an_incomplete_pass_needs_another_authority():
    for chance, states in cases():
        baseline = a_pass(states, chance.choice(INCOMPLETE))
        verdict = decide([baseline], FakeWorld(states), rules(), chance.choice(MODES))
        assert verdict.reason in ("unobserved", "incomplete", "connected")
        vouching = FakeWorld(states, work="same-tree"), rules("**", allow_connections=True)
        assert isinstance(decide([baseline], *vouching, "auto"), Reuse)
        assert isinstance(decide([baseline], *vouching, "authoritative"), Run)


def random_passes(states, chance):
    return [
        a_pass(
            with_changes(states, chance)[0] if chance.random() < 0.5 else states,
            chance.choice((COMPLETE, COMPLETE, *INCOMPLETE)),
            site=chance.choice((HERE, THERE)),
            lost=chance.choice(("", "", "", "", "details", "own", "outside")),
            definition=chance.choice(("", "", "", "earlier")),
            time=chance.choice((0, FakeWorld().time)),
        )
        for _ in range(chance.randint(0, 5))
    ]


def test_the_first_pass_that_applies_is_reused_whatever_the_order():
    hits = 0
    for chance, states in cases():
        passes, policy = random_passes(states, chance), chance.choice((rules(), rules("**")))
        world = FakeWorld(states)
        applying = {it.id for it in passes if isinstance(judge(it, passes, world, policy), Reuse)}
        hits += bool(applying)
        for _ in range(3):
            chance.shuffle(passes)
            verdict = decide(passes, world, policy)
            reused = [verdict.baseline.id] if isinstance(verdict, Reuse) else []
            assert reused == [it.id for it in passes if it.id in applying][:1]
    assert 30 < hits < 270


def test_every_verdict_can_be_put_into_words_and_json():
    reasons = set()
    for chance, states in cases(600):
        policy = chance.choice((rules(), rules("*.md"), rules("*.md"), rules(reuse=False)))
        diff = chance.choice((None, ["a.md"], ["a.py"]))
        world = FakeWorld(states, diff=diff, spelled=chance.choice(("", "a file names it")))
        verdict = decide(random_passes(states, chance), world, policy, chance.choice(MODES))
        report = explain.as_json(Check("id", ["make"], HERE.root, "", policy), verdict, HERE)
        assert report["explanation"].strip()
        reasons.add(report["reason"])
    assert reasons - explain.REASONS.keys() == {"observed", "policy"}
    assert len(reasons) >= 13


def random_units(states, chance):
    indexes = range(len(states))
    return {name: [at for at in indexes if chance.random() < 0.4] for name in "abcd"}


def test_just_the_units_that_own_a_changed_input_run_and_all_for_a_shared_one():
    narrowed = 0
    for chance, states in cases():
        units, (now, changed) = random_units(states, chance), with_changes(states, chance)
        expected = set()
        for at in map(list(states).index, changed):
            expected |= {name for name in units if at in units[name]} or set(units)
        narrowed += expected != set(units)
        assert set(decide([a_pass(states, units=units)], FakeWorld(now), rules()).units) == expected
    assert narrowed > 30


def test_no_unit_is_spared_by_a_pass_that_could_not_be_reused_whole():
    for chance, states in cases():
        units, (now, _) = random_units(states, chance), with_changes(states, chance)
        seen, world, mode = chance.choice(
            [
                (chance.choice(INCOMPLETE), FakeWorld(now), "auto"),
                (COMPLETE, FakeWorld(now), "off"),
                (COMPLETE, FakeWorld(now, variables={"NEW": value("1")}), "auto"),
                (COMPLETE, FakeWorld(now, THERE, spelled="a file names it"), "auto"),
            ]
        )
        verdict = decide([a_pass(states, seen, units=units)], world, rules(), mode)
        assert list(verdict.units) in ([WHOLE], list(units))
