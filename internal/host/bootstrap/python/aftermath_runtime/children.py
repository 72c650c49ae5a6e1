"""Tells the host of the programs that a handler starts, since their calls may go unseen."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from .patching import unbound

_list = os.environ["AFTERMATH_CHILDREN"]


def _note(command: Any) -> None:
    program = command[0] if isinstance(command, (list, tuple)) and command else command
    if isinstance(program, (str, bytes, os.PathLike)):
        with open(_list, "ab") as file:
            file.write(os.fsencode(program).strip().partition(b"\n")[0] + b"\n")


def _noting(start: Callable[..., Any]) -> Callable[..., Any]:
    def note_and_start(command: Any, *rest: Any, **named: Any) -> Any:
        _note(command)
        return start(command, *rest, **named)

    return unbound(note_and_start)


def install() -> None:
    import subprocess  # only now, since it keeps the clock that it finds

    for name in ("system", "execv", "execve", "posix_spawn", "posix_spawnp"):
        setattr(os, name, _noting(getattr(os, name)))
    popen: Any = subprocess.Popen
    start = popen.__init__

    def note_and_start(self: object, args: Any, *rest: Any, **named: Any) -> None:
        start(self, args, *rest, **named)
        _note(args)

    popen.__init__ = note_and_start
