"""Undoes the PYTHONPATH entry that led here, starts the probe, and gives way to the real module.

Any Python 3 may load this file, so it keeps to old syntax.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_here = os.path.dirname(__file__)
_first, _joined, _own = os.environ.get("PYTHONPATH", "").partition(":")
if _first.rstrip("/") == _here:
    if _joined or _first.endswith("/"):
        os.environ["PYTHONPATH"] = _own
    else:
        del os.environ["PYTHONPATH"]
sys.path[:] = [_entry for _entry in sys.path if _entry.rstrip("/") != _here]
sys.path_importer_cache.pop(_here, None)
sys.path_importer_cache.pop(_here + "/", None)

_PACKAGE = "git click probe"  # no project can import this name, even one that is git click


def _start_probe() -> None:
    class Importer(sys.modules["_frozen_importlib_external"].SourceFileLoader):  # type: ignore[misc]
        """Imports the probe's modules with no `__file__`, and without stopping for the observer."""

        unobserved = None

        @classmethod
        def find_spec(cls, name: str, *_: object) -> "Any":
            package, _dot, module = name.partition(".")
            if package != _PACKAGE:
                return None
            is_package = module in ("", "selection")
            loader = cls(name, os.path.join(os.path.dirname(_here), *module.split(".")) + ".py")
            return type(os.__spec__)(name, None if is_package else loader, is_package=is_package)

        def path_stats(self, path: str) -> object:
            found = os.stat(path, dir_fd=self.unobserved)
            return {"mtime": found.st_mtime, "size": found.st_size}

        def get_data(self, path: str) -> bytes:
            with open(os.open(path, os.O_RDONLY, dir_fd=self.unobserved), "rb", 0) as file:
                return file.read()

        def get_code(self, name: str) -> object:
            code = super().get_code(name)
            # Coverage tools pass over code whose file name is in angle brackets.
            sys.modules["_imp"]._fix_co_filename(code, "<git click probe>")
            return code

    loaded = {}  # type: dict[str, Any]

    def load(module: str) -> "Any":
        sys.meta_path.insert(0, Importer)
        sys.modules.update(loaded)
        try:
            __import__(_PACKAGE + "." + module)
        finally:
            sys.meta_path.remove(Importer)
            for name in [name for name in sys.modules if name.startswith(_PACKAGE)]:
                loaded[name] = sys.modules.pop(name)
        return loaded[_PACKAGE + "." + module]

    Importer.unobserved = load("protocol").REPEAT
    load("start").start(load)


if sys.version_info >= (3, 10) and sys.implementation.name == "cpython":
    try:
        _start_probe()
    except Exception:  # without a probe the trace is only less precise
        pass

# A .pth file starts coverage.py before this file, which would then count in the project's report.
try:
    del sys.modules["coverage"].Coverage.current()._collector.data[os.path.realpath(__file__)]
except Exception:
    pass

# If there is no other sitecustomize, `site` expects just the ImportError that this raises.
del sys.modules["sitecustomize"]
__import__("sitecustomize")
