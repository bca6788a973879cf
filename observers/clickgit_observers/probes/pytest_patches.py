"""Tells the observer why pytest looks at files."""

from stat import S_ISDIR, S_ISREG

from .calls import has_type, real_fspath, tell, with_purpose
from .import_watch import DOT_FOLDERS_TOO
from .patching import PATCHES, attempt, calling_frame, wrap
from .protocol import CONFTESTS, MODULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .patching import Function

_OPTIONS_THAT_USE_THE_CACHE = ("lf", "failedfirst", "newfirst", "stepwise", "cacheshow")


def _collected_patterns(config: "Any") -> "str | None":
    """The names that pytest might collect, unless a plugin could claim any file."""
    hooks = config.pluginmanager.hook  # in some versions `config.hook` is only a proxy
    for hook in (
        hooks.pytest_collect_file,
        hooks.pytest_collect_directory,
        hooks.pytest_ignore_collect,
    ):
        for implementation in hook.get_hookimpls():
            if not implementation.function.__module__.startswith("_pytest."):
                return None
    globs = config.getoption("doctestglob", None) or ["test*.txt"]
    reach = [] if ".*" in config.getini("norecursedirs") else [DOT_FOLDERS_TOO]
    return "/".join([MODULES, *reach, *(glob.rpartition("/")[2].lower() for glob in globs)])


def _patch_paths(module: "Any") -> None:
    def is_pytest(frame: "Any") -> bool:
        return bool(frame and str(frame.f_globals.get("__name__")).startswith("_pytest."))

    def ask_type_only(name: str, test: "Callable[[int], bool]") -> None:
        @wrap(module.Path, name)
        def is_of_type(original: "Function", path: "Any", *args: "Any", **keywords: "Any") -> "Any":
            if args or keywords or not is_pytest(calling_frame()):
                return original(path, *args, **keywords)
            return has_type(test, original, path)

    ask_type_only("is_dir", S_ISDIR)
    ask_type_only("is_file", S_ISREG)
    ask_type_only("exists", bool)

    @wrap(module.Path, "glob")
    def glob(original: "Function", folder: "Any", *args: "Any", **keywords: "Any") -> "Any":
        found = original(folder, *args, **keywords)
        if args == ("test*",) and is_pytest(calling_frame()):  # in search of test*/conftest.py
            found = iter(list(found))
            tell("listed", CONFTESTS, str(folder))
        return found

    @wrap(module, "scandir")
    def scandir(original: "Function", folder: "Any", *args: "Any", **keywords: "Any") -> "Any":
        caller = calling_frame()
        collects = is_pytest(caller) and caller.f_code.co_name == "collect"
        config = attempt(lambda: caller.f_locals["self"].config) if collects else None
        entries = original(folder, *args, **keywords)
        if config and (patterns := attempt(lambda: _collected_patterns(config))):
            tell("listed", patterns, real_fspath(folder))
        return entries


def _patch_config(module: "Any") -> None:
    @wrap(module, "filename_arg")
    def filename_arg(original: "Function", *args: "Any", **keywords: "Any") -> "Any":
        return with_purpose("preparing", original, *args, **keywords)


def _patch_cache(module: "Any") -> None:
    def is_unused(cache: "Any", caller: "Any") -> bool:
        options = vars(cache._config.option)
        asked_for = any(map(options.get, _OPTIONS_THAT_USE_THE_CACHE))
        return caller.f_globals is vars(module) and not asked_for

    @wrap(module.Cache, "get")
    def get(original: "Function", cache: "Any", *args: "Any", **keywords: "Any") -> "Any":
        caller = calling_frame()
        purpose = "unused" if attempt(lambda: is_unused(cache, caller)) else ""
        return with_purpose(purpose, original, cache, *args, **keywords)


def install() -> None:
    PATCHES["_pytest.pathlib"] = _patch_paths
    PATCHES["_pytest.config"] = _patch_config
    PATCHES["_pytest.cacheprovider"] = _patch_cache
