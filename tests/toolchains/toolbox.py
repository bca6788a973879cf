"""Small projects in each tool's default set-up, and the installed tools that run them."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

TOOLCHAINS = Path(__file__).resolve().parents[2] / ".toolchains"
CARGO_FOLDER = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"), "bin")
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))

DOCUMENTS = {"README.md": "# demo\n", "docs/guide.md": "# guide\n"}
IGNORES, STATS, DEPENDS = "ignores", "stats", "depends"
GITIGNORE = (
    "__pycache__/ .coverage .venv/ .tox/ *.egg-info/ build/ node_modules/ *.tsbuildinfo "
    "target/ *.o /check .nyc_output/"
)
# No test may reach a network, not even for npm's weekly look for a newer npm.
OFFLINE = {
    "npm_config_update_notifier": "false",
    "PIP_NO_INDEX": "1",
    "PIP_FIND_LINKS": str(TOOLCHAINS / "wheels"),
    "UV_OFFLINE": "1",
    "UV_FIND_LINKS": str(TOOLCHAINS / "wheels"),
    "VIRTUALENV_NO_PERIODIC_UPDATE": "1",
    "CARGO_NET_OFFLINE": "true",
    "RUSTUP_AUTO_INSTALL": "0",
    "GOPROXY": "off",
}


def installed(name):
    path = TOOLCHAINS / name
    if not path.exists():
        pytest.fail(f"{path} is missing: run .ci/toolchains", pytrace=False)
    return path


@dataclass
class Tool:
    command: str
    files: dict[str, str]
    source: str  # the file that holds `good`
    good: str = "42"
    bad: str = "4000"
    toolchain: str = "conda"  # the folder of .toolchains/ that leads PATH
    prepare: str = ""  # what a user runs once, before the first commit
    readme: str = IGNORES  # what it does with README.md
    lists: bool = False  # whether it sees every name in the top folder


class Project:
    """A committed repository whose named check, `test`, runs one tool."""

    def __init__(self, room, tool, safe=()):
        self.tool = tool
        self.repo = repo = room.repo()
        folders = [installed(tool.toolchain) / "bin", Path(sys.executable).parent]
        folders += [TOOLCHAINS / "rust/bin", CARGO_FOLDER, *os.defpath.split(":")]
        repo.env |= {"PATH": ":".join(map(str, folders)), "RUSTUP_HOME": RUSTUP_HOME} | OFFLINE
        (room.path / "home/.local/share").mkdir(parents=True)  # as in a home that has been used
        if "devDependencies" in tool.files.get("package.json", ""):
            modules = installed("npm/node_modules")
            shutil.copytree(modules, repo.path / "node_modules", symlinks=True)
        elif not shutil.which(program := tool.command.split()[0], path=repo.env["PATH"]):
            pytest.fail(f"{program} is missing: run .ci/toolchains", pytrace=False)
        repo.write(DOCUMENTS | {".gitignore": GITIGNORE.replace(" ", "\n") + "\n"} | tool.files)
        repo.write(repo.define(test=f"exec {tool.command}"))
        if safe:
            entry = {"check": "test", "reuse_if_only_changed": list(safe)}
            policy = json.dumps({"version": 1, "entries": [entry]})
            repo.write({".click/evidence-reuse.json": policy})
        if tool.prepare:
            repo.sh(tool.prepare)
        repo.commit()
        repo.git("tag", "-a", "-m", "first", "v1")
        self.check = repo.named("test")

    def edit_readme(self):
        self.repo.write({"README.md": self.repo.read("README.md") + "More.\n"})

    def add_document(self, name):
        self.repo.write({name: "# new\n"})

    def break_source(self):
        self._write_source(self.tool.bad)

    def mend_source(self):
        """To a text that has not passed before, so that no earlier pass applies."""
        self._write_source(self.tool.good, "\n")

    def _write_source(self, value, ending=""):
        text = self.tool.files[self.tool.source]
        self.repo.write({self.tool.source: text.replace(self.tool.good, value) + ending})

    def why(self):
        done = self.repo.click("why", "test", exits=None)
        return done.stdout + done.stderr
