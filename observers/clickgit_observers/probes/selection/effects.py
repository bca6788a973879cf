"""Which calls and subclasses, made at import, can change something outside the project."""

from __future__ import annotations

from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from .libraries import is_setter
from .origins import GENERATED, PROBE, PROJECT, Origins
from .shapes import members_of, module_of, mro_of, qualified_name

EVERYWHERE = ""
LOGGING = "logging:"  # the code that logs, as pytest starts the rest of that library in every test

# Modules and packages whose functions only make values, unless their names say that they set one.
_HARMLESS = frozenset(
    """builtins abc ast base64 binascii bisect calendar codecs collections colorsys
    configparser contextlib contextvars copy csv ctypes dataclasses datetime decimal
    difflib email enum errno fnmatch fractions frozen_importlib frozen_importlib_external
    functools genericpath gettext glob hashlib heapq hmac html http importlib inspect io
    ipaddress itertools json keyword math mimetypes numbers operator os pathlib pickle
    pkgutil platform posix posixpath pprint queue re secrets shlex shutil sre ssl stat
    statistics string struct sys sysconfig tempfile textwrap thread threading time tomllib
    traceback types typing annotationlib unicodedata unittest urllib uuid warnings weakref
    weakrefset xml zlib zoneinfo argparse asyncio locale random pytest
    typing_extensions attr attrs packaging markupsafe pydantic pydantic_core
    annotated_types numpy hypothesis pytest_asyncio pytest_django pygments markdown_it
    yaml pytz dateutil mock django.test django.urls django.utils django.core.validators
    django.core.exceptions django.forms django.http django.views django.db.models
    django.db.transaction django.conf django.contrib.auth django.contrib.contenttypes
    django.template
    django.core.paginator django.core.files""".split()
)
_NEVER_HARMLESS = frozenset(
    """exec chdir putenv unsetenv unlink rename rmtree start run reload fork connect removeHandler
    captureWarnings __enter__ getcontext posix.system posix.remove""".split()
)
# Libraries in which an effect is known to stay, by the module that causes it.
_SCOPES = {"django.db.models.base": "django/db/", "django.urls.converters": "django/urls/"}


def _scope(module: str, name: str) -> str | None:
    if module == "logging":
        return LOGGING if name in _NEVER_HARMLESS or is_setter(name) else None
    if module in _SCOPES:
        return _SCOPES[module]
    words = module.lstrip("_").split(".")
    is_listed = any(".".join(words[:n]) in _HARMLESS for n in range(1, len(words) + 1))
    is_harmless = (
        is_listed and _NEVER_HARMLESS.isdisjoint((name, f"{module}.{name}")) and not is_setter(name)
    )
    return None if is_harmless else EVERYWHERE


def scope_of_call(callee: Any, origins: Origins, is_on_own: bool = False) -> str | None:
    """Where the effect of calling it stays; None if it has none outside the project.

    `is_on_own` says that its first argument is neither a class nor a library's own object.
    """
    kind = type(callee)
    if kind is MethodType:
        return scope_of_call(callee.__func__, origins)
    if kind is partial:
        return scope_of_call(callee.func, origins)
    if kind is FunctionType:
        code = callee.__code__
        if origins[code.co_filename].kind in (PROJECT, GENERATED, PROBE):
            return None
        module = str(callee.__globals__.get("__name__"))
        is_method = "." in code.co_qualname and "<locals>" not in code.co_qualname
        # What such a method sets is in an object that the project holds, and so is compared.
        is_inward = is_method and is_on_own and module != "logging" and is_setter(code.co_name)
        return _scope(module, "" if is_inward else code.co_name)
    if issubclass(kind, type):
        makers = (it for it in mro_of(callee) if {"__new__", "__init__"} & members_of(it).keys())
        return _foreign_scope(next(makers), "", origins)
    if kind is BuiltinFunctionType or qualified_name(kind).endswith(("_descriptor", "-wrapper")):
        holder = getattr(callee, "__objclass__", None) or type(getattr(callee, "__self__", None))
        if home := getattr(callee, "__module__", None):
            return _scope(home, callee.__name__)
        is_container = module_of(holder) in ("builtins", "collections")
        return None if is_container else _foreign_scope(holder, callee.__name__, origins)
    callers = [it for it in mro_of(kind) if "__call__" in members_of(it)]
    return _foreign_scope(callers[0], "", origins) if callers else None


def _foreign_scope(kind: type, name: str, origins: Origins) -> str | None:
    module = module_of(kind)
    return None if origins.of_module(module).kind == PROJECT else _scope(module, name)


def scopes_of_class(kind: type, origins: Origins) -> set[str]:
    """Of the foreign code that ran as it was made."""
    makers = [it for it in mro_of(kind)[1:] if "__init_subclass__" in members_of(it)]
    scopes = (_foreign_scope(it, "", origins) for it in (*makers, *mro_of(type(kind))))
    return {it for it in scopes if it is not None}
