"""Tells the host what a handler asks of the objects that are marked for it. watch.go describes the marks."""

from __future__ import annotations

import functools
import json
import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NoReturn

from .patching import when_imported

MARK = "__aftermath__"
NUMERIC = ["lt", "le", "gt", "ge", "sub", "rsub", "mul", "rmul", "truediv", "rtruediv", "floordiv", "mod", "neg", "int", "float", "round"]

_report_fd = -1


class Watched(dict[str, Any]):
    """Reports the members that it lacks."""

    label = ""

    def report(self, use: str, name: str = "") -> None:
        os.write(_report_fd, json.dumps({"label": self.label, "use": use, "name": name}).encode() + b"\n")

    def __contains__(self, key: object) -> bool:
        found = super().__contains__(key)
        if isinstance(key, str) and not found:
            self.report("member", key)
        return found

    def __missing__(self, key: object) -> NoReturn:
        if isinstance(key, str):
            self.report("member", key)
        else:
            self.report("text" if isinstance(key, slice) else "list")
        raise KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        self.__contains__(key)
        return super().get(key, default)

    def pop(self, key: str, *default: Any) -> Any:
        self.__contains__(key)
        return super().pop(key, *default)


class Unknown(Watched):
    """Stands for a value of any type, and reports what it is taken for."""

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[str]:
        # The SDK goes through any dict that it is given.
        if not sys._getframe(1).f_globals.get("__name__", "").startswith(("boto", "_collections_abc", "copy", "json")):
            self.report("list")
        return iter(())

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and (hasattr(str, name) or hasattr(list, name)):
            self.report("text" if hasattr(str, name) else "list")
        raise AttributeError(name)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            self.report("equal", other)
        return self is other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def _as_number(self, *_: object) -> NoReturn:
        self.report("number")
        raise TypeError("not a number")


for _operation in NUMERIC:
    setattr(Unknown, f"__{_operation}__", Unknown._as_number)


def _watch(value: Any) -> Any:
    if isinstance(value, list):
        value[:] = map(_watch, value)
    if type(value) is not dict:
        return value
    for key, member in value.items():
        value[key] = _watch(member)
    # In DynamoDB's own format the mark is an attribute value, and stays for the SDK to convert.
    label = value[MARK].get("S") if isinstance(value.get(MARK), dict) else value.pop(MARK, None)
    if label is None:
        return value
    watched = Watched(value) if value else Unknown()
    watched.label = label
    return watched


def _watch_rows(module: ModuleType) -> None:
    """The SDK builds its own objects from a reply, so those are watched once it has."""
    call = module.BaseClient._make_api_call

    def call_and_watch(client: Any, operation: str, parameters: Any) -> Any:
        return _watch(call(client, operation, parameters))

    module.BaseClient._make_api_call = call_and_watch


def install() -> None:
    global _report_fd
    if not os.environ.get("AFTERMATH_WATCH"):
        return
    _report_fd = os.open(os.environ["AFTERMATH_WATCH"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    loads = json.loads

    @functools.wraps(loads)
    def load_and_watch(text: Any, **options: Any) -> Any:
        if isinstance(text, Unknown):
            text.report("json")
        value = loads(text, **options)
        return _watch(value) if (MARK if isinstance(text, str) else MARK.encode()) in text else value

    json.loads = load_and_watch  # type: ignore[assignment]
    when_imported("botocore.client", _watch_rows)
