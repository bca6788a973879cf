"""Small suites with a committed shard map, whose tests note that they ran."""

import json
import sys
from pathlib import Path

import pytest

TOOLCHAINS = Path(__file__).parents[3] / ".toolchains"
MAP = ".click/evidence-shards.json"
PYTEST = ["python", "-m", "pytest", "-q", "-p", "no:xdist"]
UNITTEST = ["python", "-m", "unittest", "discover", "-s", "tests", "-t", "."]
NOTING = """\
import os
def pytest_runtest_setup(item):
    with open(os.environ["OUT"] + "/ran", "a") as file:
        print(item.path.stem.removeprefix("test_"), file=file)
"""


def a_test(*lines, head="import app"):
    return f"{head}\n\ndef test(request):\n" + "".join(f"    {line}\n" for line in lines)


def use_python(repo, version):
    if not (folder := TOOLCHAINS / f"python{version}/bin").exists():
        pytest.fail(f"{folder} is missing: run .ci/toolchains", pytrace=False)
    repo.env["PATH"] = f"{folder}:{Path(sys.executable).parent}:/usr/bin:/bin"


class Suite:
    def __init__(self, repo, files, argv=PYTEST, **entry):
        self.repo, self.argv, self.last = repo, argv, None
        entry = entry if "check" in entry else {"checks": [argv]} | entry
        document = {"version": 1 if "shards" in entry else 2, "entries": [entry]}
        base = {"tests/test_app.py": None, "tests/conftest.py": NOTING, MAP: json.dumps(document)}
        repo.commit(base | files)

    def verify(self, *flags, exits=0, **options):
        """The files whose tests ran."""
        log = self.repo.room.out / "ran"
        log.write_text("")
        self.last = self.repo.click("verify", *flags, "--", *self.argv, exits=exits, **options)
        assert "could not be" not in self.last.stderr, self.last.stderr
        return " ".join(sorted(set(log.read_text().split())))

    def settle(self):
        self.verify()
        assert "not admitted" not in self.last.stderr, self.last.stderr
        return self

    def after(self, files, *flags, **options):
        self.repo.write(files)
        return self.verify(*flags, **options)

    def replace(self, name, old, new, *flags, **options):
        assert old in self.repo.read(name)
        return self.after({name: self.repo.read(name).replace(old, new)}, *flags, **options)
