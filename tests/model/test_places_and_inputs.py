import itertools
import random

import pytest

from clickgit.model import inputs
from clickgit.model.places import ABOVE, ABSOLUTE, GIT, HOME, TREE, Place, Site

MAIN = Site("/home/ann/app", "/home/ann", "/home/ann/app/.git", "/home/ann/app/.git")
LINKED = Site("/src/two", "/home/ann", "/home/ann/app/.git/worktrees/two", MAIN.git_dir)
HOMELESS = Site("/app", "", "/app/.git", "/app/.git")
HOME_IN_TREE = Site("/app", "/app/home", "/app/.git", "/app/.git")


@pytest.mark.parametrize("site", [MAIN, LINKED, HOMELESS, HOME_IN_TREE])
def test_any_path_comes_back_from_its_place(site):
    chance, names = random.Random(1), ("HEAD", "refs", "config", ".git", "app", "a b", "worktrees")
    for _ in range(500):
        start = chance.choice((*filter(None, site), "/usr")) + chance.choice(("", "", "2"))
        path = "/".join((start, *chance.choices(names, k=chance.randint(0, 3))))
        assert site.path(site.place(path)) == path


@pytest.mark.parametrize(
    ("path", "anchor", "moved"),
    [
        ("/home/ann/app", TREE, "/src/two"),
        ("/home/ann/app/a/b", TREE, "/src/two/a/b"),
        ("/home/ann/app/.git", TREE, "/src/two/.git"),
        ("/home/ann/app/.git/HEAD", GIT, "/home/ann/app/.git/worktrees/two/HEAD"),
        ("/home/ann/app/.git/refs/tags", GIT, "/home/ann/app/.git/refs/tags"),
        ("/home/ann/app2/a", HOME, "/home/ann/app2/a"),
        ("/home/anna", ABSOLUTE, "/home/anna"),
    ],
)
def test_a_place_is_found_at_its_new_anchor(path, anchor, moved):
    assert (MAIN.place(path).anchor, LINKED.path(MAIN.place(path))) == (anchor, moved)


def test_a_place_above_is_sought_in_every_parent():
    assert LINKED.paths(Place(ABOVE, "conftest.py")) == ["/src/conftest.py", "/conftest.py"]


@pytest.mark.parametrize("place", [Place(TREE, "."), Place(HOME, "a"), Place(ABSOLUTE, "/a")])
def test_a_child_knows_its_parent(place):
    child = place.child("b")
    assert (child.parent, child.name) == (place, "b")


def test_inputs_of_two_kinds_are_never_one_key():
    place = Place(TREE, "a")
    named = (inputs.Variable, inputs.GitState, inputs.Stdin, inputs.Date, inputs.Program)
    items = [
        *(kind("read") for kind in named),
        *(inputs.File(place, "read"), inputs.Listing(place, ("read",))),
        inputs.Declared("read", "read"),
        *(inputs.CommandOutput(("read",)), inputs.Port("tcp", "", 1)),
    ]
    assert {type(it) for it in items} == set(inputs.Input.__args__)
    assert len(set(items)) == len({*items, *(type(it)(*it) for it in items)}) == len(items)
    assert all(first != second for first, second in itertools.permutations(items, 2))
