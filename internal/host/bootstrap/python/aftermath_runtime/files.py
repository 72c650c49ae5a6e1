"""Gives the process a /tmp of its own."""

from __future__ import annotations

import builtins
import functools
import io
import os
from collections.abc import Callable
from typing import Any

from .patching import unbound

ONE_PATH = "access chdir chmod chown getxattr listdir listxattr lstat mkdir open readlink remove rmdir scandir setxattr stat statvfs truncate unlink utime"
TWO_PATHS = "link rename replace symlink"

_kept = os.environ["AFTERMATH_KEPT"]
_tmp = os.environ["TMPDIR"]


def attach() -> None:
    global _tmp
    _tmp = os.environ["TMPDIR"]


def _moved(path: Any) -> Any:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or not f"{text}/".startswith("/tmp/") or f"/{text[5:].partition('/')[0]}/" in _kept:
        return path
    return _tmp + text[4:]


def _moving(function: Callable[..., Any], paths: int) -> Callable[..., Any]:
    def call(*args: Any, **named: Any) -> Any:
        return function(*map(_moved, args[:paths]), *args[paths:], **named)

    return unbound(functools.update_wrapper(call, function))


def install() -> None:
    for paths, names in ((1, ONE_PATH), (2, TWO_PATHS)):
        for name in vars(os).keys() & names.split():
            original = getattr(os, name)
            setattr(os, name, _moving(original, paths))
            # shutil looks these up to learn what it may pass.
            for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
                if original in able:
                    able.add(getattr(os, name))
    for module in (builtins, io):
        vars(module)["open"] = _moving(module.open, 1)

    import subprocess  # only now, since it keeps the clock that it finds

    popen: Any = subprocess.Popen
    start = popen.__init__

    def start_with_moved_paths(self: object, args: Any, *rest: Any, **named: Any) -> None:
        start(self, [*map(_moved, args)] if isinstance(args, (list, tuple)) else args, *rest, **named)

    popen.__init__ = start_with_moved_paths
