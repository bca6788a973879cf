"""State of the whole process, which any later test may depend on."""

from __future__ import annotations

import _locale
import _signal  # type: ignore[import-not-found]
import _thread
import gc
import os
import sys
import warnings
from contextvars import copy_context
from time import sleep as _sleep
from types import ModuleType
from typing import Any

from .origins import namespace_of
from .record import ATTRIBUTE, LIBRARY, PROCESS, Writes
from .shapes import module_of, qualified_name
from .walker import digest_of

_SIGNALS = [it for it in sorted(_signal.valid_signals()) if it < 32]
_variables, _getcwd = os.environ._data, os.getcwd  # type: ignore[attr-defined]
_THREAD_WAITS = 10
_SET_BY_PYTEST = b"PYTEST_CURRENT_TEST"


def _kind(value: Any) -> str:
    if type(value) in (str, int, bool, float):
        return repr(value)
    name = value.__qualname__ if type(value) is type(_kind) else qualified_name(type(value))
    return str(name)


def _loggers() -> dict[str, object]:
    logging: Any = sys.modules["logging"]
    found: dict[str, object] = {
        "logging": (
            logging.root.manager.disable,
            list(logging._levelToName.values()),
            [
                getattr(it, "__qualname__", "")
                for it in (logging._logRecordFactory, logging._loggerClass)
            ],
        )
    }
    for name, logger in [("root", logging.root), *logging.root.manager.loggerDict.items()]:
        if issubclass(type(logger), logging.Logger):
            fields = vars(logger)
            handlers = [
                (_kind(it), it.level)
                for it in fields["handlers"]
                if type(it) is not logging.NullHandler and module_of(type(it)) != "_pytest.logging"
            ]
            state = (
                fields["level"],
                fields["disabled"],
                not fields["propagate"],
                len(fields["filters"]),
            )
            found.update(
                {f"the logger {name}": (state, handlers)} if handlers or any(state) else {}
            )
    return found


def _state() -> dict[str, object]:
    found = _loggers()
    found |= {
        f"${os.fsdecode(name)}": it for name, it in _variables.items() if name != _SET_BY_PYTEST
    }
    try:
        found["the current folder"] = _getcwd()
    except OSError:
        pass
    found["sys.path"] = [*map(str, sys.path)]
    found["the import hooks"] = [*map(_kind, (*sys.meta_path, *sys.path_hooks))]
    found["the warning filters"] = ascii(warnings.filters)
    found["the locale"] = _locale.setlocale(_locale.LC_ALL)
    found["the threads"] = _thread._count()
    found["the signal handlers"] = [_kind(_signal.getsignal(it)) for it in _SIGNALS]
    found["the interpreter's limits"] = (
        sys.getrecursionlimit(),
        sys.get_int_max_str_digits(),
        gc.isenabled(),
    )
    if patches := vars(namespace_of(sys.modules.get("unittest.mock")).get("_patch", object)).get(
        "_active_patches"
    ):
        found["the patches that were not stopped"] = [
            str(getattr(it, "attribute", "")) for it in patches
        ]
    for variable, value in copy_context().items():
        if variable.name in ("current_context", "decimal_context") and (
            decimal := sys.modules.get("decimal")
        ):
            if (now := _settings_of(value)) != _settings_of(decimal.DefaultContext):
                found["the decimal context"] = now
        elif not (type(value) is dict and variable.name.startswith("asgiref")):
            found[f"the context variable {variable.name}"] = _kind(value)
    return found


def _settings_of(context: Any) -> object:
    traps = [it.__name__ for it, is_set in context.traps.items() if is_set]
    return context.prec, context.rounding, context.Emin, context.Emax, traps


def _event_loop() -> object:
    """`asyncio.run` leaves none, after which `get_event_loop` no longer makes one."""
    policy = namespace_of(sys.modules.get("asyncio.events")).get("_event_loop_policy")
    local = getattr(policy, "_local", None)
    loop = getattr(local, "_loop", None)
    return getattr(local, "_set_called", False), loop is not None and (
        loop.is_closed(),
        _kind(loop),
    )


def variable_paths() -> list[str]:
    return [
        "/" + os.fsdecode(it.partition(b"/")[2].lstrip(b"/"))
        for it in _variables.values()
        if b"/" in it
    ]


class Process:
    def __init__(self) -> None:
        self._loop = _event_loop()
        self.new_submodules: list[str] = []  # up to the last call of `changes`
        self._state, self._modules, self._threads = _state(), dict(sys.modules), _thread._count()

    def changes(self, names_modules: bool) -> Writes:
        """Since the last call. `names_modules` says that project code may have had sys.modules."""
        # A thread that has been told to end may take a moment to.
        for _ in range(_THREAD_WAITS):
            if _thread._count() > self._threads:
                _sleep(0.001)
        before, now, self._threads = self._state, _state(), _thread._count()
        self._state = now
        names = (
            [it for it in before | now if before.get(it) != now.get(it)] if before != now else []
        )
        found: Writes = {(("", PROCESS, it), b""): digest_of(now.get(it)) for it in names}
        if (loop := _event_loop()) != self._loop:
            self._loop, found[("", LIBRARY, "asyncio"), b""] = loop, digest_of(loop)
        old, self._modules = self._modules, dict(sys.modules)
        self.new_submodules = [it for it in self._modules.keys() - old.keys() if "." in it]
        for name in old | self._modules if names_modules else ():
            module = self._modules.get(name)
            is_imported = name not in old and namespace_of(module).get("__spec__") is not None
            if module is not old.get(name) and not is_imported:
                kind = "module" if type(module) is ModuleType else _kind(module)
                for word in name.split("."):
                    found[("", ATTRIBUTE, word), name.encode()] = digest_of(kind)
        return found
