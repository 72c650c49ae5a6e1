"""Imports the handler once for all its processes, up to the first thing that could differ between them.

The processes are forked at that point, in the middle of the import, and each does the rest for itself.
"""

from __future__ import annotations

import _thread
import os
import random
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from . import clock, preload, runtime
from .patching import unbound

PER_PROCESS_VARIABLES = {"AWS_LAMBDA_LOG_STREAM_NAME", "AWS_LAMBDA_RUNTIME_API", "AWS_XRAY_DAEMON_ADDRESS", "TMPDIR"}
# These go through all variables in search of their own settings.
READERS_OF_SETTINGS = ("urllib.", "botocore.")
# Audit events, by prefix, that reach beyond the process. Their paths and addresses are chosen by then, so it is too late to fork.
OUTSIDE_EVENTS = (
    "socket.connect", "socket.send", "subprocess.", "os.system", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.kill",
    "os.mkdir", "os.remove", "os.rename", "os.link", "os.symlink", "tempfile.", "sqlite3.connect", "ctypes.dlopen", "mmap.",
)  # fmt: skip
# A fork takes or resets the locks of these packages, so none may be at work.
FORK_AWARE = {"asyncio", "concurrent", "logging", "multiprocessing", "threading"}


class SharedImport:
    """fork returns in each process. give_up is for an import that has gone too far to be shared. Both are told the reason."""

    def __init__(self, fork: Callable[[str], None], give_up: Callable[[str], NoReturn]) -> None:
        self._fork, self._give_up = fork, give_up
        self._shared = True
        self._random_state, self._files = random.getstate(), _open_files()
        self._originals: list[tuple[object, str, object]] = []

    def load_handler(self) -> runtime.Handler:
        self._watch()
        try:
            handler = runtime.load_handler()
        except BaseException:
            if self._shared:
                self._give_up("fails")
            raise
        self._end("")
        return handler

    def _end(self, reason: str) -> None:
        if not self._shared:
            return
        self._shared, clock.watcher = False, None
        for owner, name, original in self._originals:
            # A library may have wrapped it in turn.
            if getattr(getattr(owner, name), "watches", None) is original:
                setattr(owner, name, original)
        if random.getstate() != self._random_state:
            self._give_up("draws a random number")
        if _open_files() != self._files:
            self._give_up("leaves a file open")
        if any(module.partition(".")[0] in FORK_AWARE for module in _callers()):
            self._give_up(reason)
        self._fork(reason)

    def _watch(self) -> None:
        sources: list[tuple[object, str]] = [
            (os, "urandom"), (os, "getrandom"), (os, "getpid"), (os, "times"), (random, "_urandom"), (random.Random, "seed"),
            (sys.modules["uuid"], "uuid1"), (sys.modules["ssl"], "RAND_bytes"), (threading.Thread, "start"), (_thread, "start_new_thread"),
        ]  # fmt: skip
        sources += [(random, name) for name in random.__all__ if hasattr(getattr(random, name), "__self__")]
        for owner, name in sources:
            if hasattr(owner, name):
                self._before(owner, name, self._observer(f"calls {name}"))
        self._before(type(os.environ), "__getitem__", self._on_variable)
        self._before(type(os.environ), "__iter__", self._on_variable)
        self._before(os, "register_at_fork", self._on_fork_hook)
        clock.watcher = self._observe
        sys.addaudithook(self._audit)

    def _before(self, owner: object, name: str, notice: Callable[..., None]) -> None:
        original = getattr(owner, name)

        # A module may keep what it imports, so this has to work after the watch too.
        def watched(*args: Any, **named: Any) -> Any:
            if self._shared:
                notice(*args)
            return original(*args, **named)

        replacement = watched if isinstance(owner, type) else unbound(watched)
        vars(replacement)["watches"] = original
        self._originals.append((owner, name, original))
        setattr(owner, name, replacement)

    def _observer(self, reason: str) -> Callable[..., None]:
        return lambda *_: self._observe(reason)

    def _observe(self, reason: str) -> None:
        # A log line is stamped with the time and the pid, which go nowhere else. boto3 logs when it makes a client.
        if next(_callers(), "") != "logging":
            self._end(reason)

    def _on_variable(self, _: object, name: str | None = None) -> None:
        if (name is None or name in PER_PROCESS_VARIABLES) and not next(_callers(), "").startswith(READERS_OF_SETTINGS):
            self._end(f"reads {name or 'all variables'}")

    def _on_fork_hook(self) -> None:
        if not preload.is_shareable(next(_callers(), "")):
            self._end("would notice a fork")

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._shared:
            return
        if event.startswith(OUTSIDE_EVENTS):
            self._give_up(f"calls {event}")
        if event == "open" and (args[2] & (os.O_WRONLY | os.O_RDWR) or str(args[0]).startswith(("/dev/r", "/dev/u", "/proc/"))):
            self._give_up(f"opens {args[0]}")
        # Only for native code does this event name a file.
        if event == "import" and args[1] and not preload.is_shareable(args[0]):
            self._end(f"loads native code, {args[0]}")


def _open_files() -> list[str]:
    return sorted(os.listdir("/dev/fd"))


def _callers() -> Iterator[str]:
    """Names the modules on whose behalf this runtime or os.environ is at work, the nearest first."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        name: str = frame.f_globals.get("__name__", "")
        if name not in ("os", "collections.abc", "_collections_abc") and not name.startswith("aftermath_runtime."):
            yield name
