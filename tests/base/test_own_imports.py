"""The short way to our own modules loads what Python's own would."""

import os
import subprocess
import sys

import pytest

CODE = """
import sys, clickgit
from clickgit.base.own_imports import OwnModule
sys.meta_path.insert(0, OwnModule)
clickgit.__path__.insert(0, sys.argv[1])
from clickgit.sample import part
print(part.VALUE, type(part.__loader__).__name__, part.__file__)
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "sample").mkdir()
    (tmp_path / "sample/__init__.py").touch()
    env = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}

    def load(text=None):
        if text:
            (tmp_path / "sample/part.py").write_text(text)
        argv = [sys.executable, "-c", CODE, str(tmp_path)]
        return subprocess.check_output(argv, env=env, text=True).split()

    return load


def test_an_edited_module_is_compiled_again(load, tmp_path):
    assert load("VALUE = 1") == load() == ["1", "OwnModule", f"{tmp_path}/sample/part.py"]
    assert load("VALUE = 22")[0] == "22"


def test_bytecode_of_another_python_is_not_loaded(load, tmp_path):
    load("VALUE = 1")
    (compiled,) = tmp_path.glob("sample/__pycache__/part.*")
    compiled.write_bytes(b"\0\0\r\n" + compiled.read_bytes()[4:16] + b"nonsense")
    assert load()[0] == "1"
