"""Variables that can narrow a run, or hide its failure."""

from __future__ import annotations

# These choose which tests run, or whether a failure counts.
SELECTORS = (
    "PYTEST_ADDOPTS PYTEST_PLUGINS PYTEST_DISABLE_PLUGIN_AUTOLOAD PYTHONOPTIMIZE TOXENV "
    "TOX_SKIP_ENV TOX_OVERRIDE NOXSESSION MAKEFLAGS GNUMAKEFLAGS MAKEFILES GOFLAGS NODE_OPTIONS "
    "npm_config_ignore_scripts npm_config_script_shell NEXTEST_PROFILE SPEC_OPTS GTEST_FILTER "
    "MAVEN_ARGS SKIP"
)
# These options of theirs only say how much of the machine to use.
_RESOURCE_OPTIONS = ("-j", "--jobs", "-l", "--max-old-space-size", "--max_old_space_size")


def selectors(env: dict[str, str], defined: dict[str, str]) -> list[str]:
    """The variables that may have narrowed a run without the check's definition saying so."""

    def is_harmless(name: str) -> bool:
        words = env.get(name, "").split()
        options = name.endswith(("MAKEFLAGS", "NODE_OPTIONS"))
        return all(options and (w.startswith(_RESOURCE_OPTIONS) or w.isdigit()) for w in words)

    return [name for name in SELECTORS.split() if name not in defined and not is_harmless(name)]
