"""Undoes the PYTHONPATH entry that led here, starts the probe, and gives way to the real module.

Any Python 3 may load this file, so it keeps to old syntax.
"""

import os
import sys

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

if sys.version_info >= (3, 10) and sys.implementation.name == "cpython":
    _probe = {"__name__": "git click probe"}
    try:
        _names = ["protocol", "python_probe", "date_watch"]
        _words = sys.orig_argv[len(sys.orig_argv) - len(sys.argv) :]  # the script or module first
        _runner = os.path.basename("".join(_words[:1])).replace("py.test", "pytest")
        _runner = _runner.removeprefix("-m")
        if "CLICK_SHARDS" in os.environ and _runner in ("pytest", "unittest"):
            _names += ["records", "parts", "exchange", "code_watch", "forking", "pool"]
            if _runner == "pytest":
                _names += ["pytest_files", "pytest_obstacles", "pytest_reports"]
            _names.append(_runner + "_shards")
        for _name in _names:
            _path = os.path.join(os.path.dirname(_here), _name + ".py")
            _loader = sys.modules["_frozen_importlib_external"].SourceFileLoader(_name, _path)
            _code = _loader.get_code(_name)
            # Coverage tools pass over code whose file name is in angle brackets.
            sys.modules["_imp"]._fix_co_filename(_code, "<git click probe>")
            exec(_code, _probe)
    except Exception:  # without a probe the trace is only less precise
        pass

# If there is no other sitecustomize, `site` expects just the ImportError that this raises.
del sys.modules["sitecustomize"]
__import__("sitecustomize")
