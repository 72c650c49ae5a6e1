"""Puts time and datetime on the run's clock."""

from __future__ import annotations

import ctypes
import datetime
import gc
import math
import mmap
import os
import selectors
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from . import network
from .patching import unbound

TICK_NS = 1000
# Libraries whose sleeps are back-off, on whatever thread they run.
BACKING_OFF = ("botocore.", "boto3.", "s3transfer.", "urllib3.", "tenacity.", "backoff.")

real_sleep = time.sleep
real_time_ns = time.time_ns
real_monotonic_ns = time.monotonic_ns

# Called before each reading or sleep while the import is shared. It may return in a fork, which has a clock.
watcher: Callable[[str], None] | None = None

_page: memoryview | None = None
_start = 0
_last = 0
_lock = threading.RLock()


def attach() -> None:
    """Starts to follow this process's clock. Without one it keeps the machine's."""
    global _page, _start
    path = os.environ.get("AFTERMATH_CLOCK")
    if path:
        fd = os.open(path, os.O_RDONLY)
        _page = memoryview(mmap.mmap(fd, 8, access=mmap.ACCESS_READ)).cast("q")
        os.close(fd)
        _start = _page[0]


def time_ns() -> int:
    global _last
    if watcher:
        watcher("reads the clock")
    if _page is None:
        return real_time_ns()
    with _lock:
        _last = max(_page[0], _last) + TICK_NS
        return _last


def monotonic_ns() -> int:
    """Has real time in it as well, or the timeouts of queues, locks and asyncio would never end."""
    if watcher:
        watcher("reads the clock")
    if _page is None:
        return real_monotonic_ns()
    return real_monotonic_ns() + _page[0] - _start


def sleep(seconds: float) -> None:
    if watcher:
        watcher("sleeps")
    if _page is None or not seconds > 0 or not _holds_up_handler(sys._getframe(1).f_globals.get("__name__", "")):
        real_sleep(seconds)
        return
    if threading.active_count() > 1:
        # The sleeper may be polling for another thread, which needs some real time.
        real_sleep(min(seconds, 0.001))
    skip(seconds)


def skip(seconds: float) -> None:
    """Waits for the run's clock to move on."""
    assert _page is not None
    with network.Connection() as host:
        host.request("GET", f"/aftermath/sleep/{_page[0] + int(min(seconds, 1e9) * 1e9)}")


def _holds_up_handler(caller: str) -> bool:
    if caller == "subprocess" or caller.startswith(("debugpy", "pydevd", "_pydev")):  # waits for a real process, or a person
        return False
    thread = threading.current_thread()
    return thread is threading.main_thread() or caller.startswith(BACKING_OFF) or thread.name.startswith("ThreadPoolExecutor")


def _skip_idle_event_loops() -> None:
    """An asyncio loop that watches nothing but its own wake-up pipe can only be waiting for a timer."""
    selector: Any = selectors.DefaultSelector
    real_select = selector.select

    def select(self: selectors.BaseSelector, timeout: float | None = None) -> Any:
        alone = _page is not None and threading.active_count() == 1 and len(self.get_map()) == 1
        if not (timeout and alone and sys._getframe(1).f_globals.get("__name__") == "asyncio.base_events"):
            return real_select(self, timeout)
        ready = real_select(self, 0)
        if not ready:
            skip(math.ceil(timeout * 1000) / 1000)
        return ready

    selector.select = select


def _seconds() -> float:
    return time_ns() / 1e9


def install() -> None:
    gmtime, localtime, ctime, asctime, strftime = time.gmtime, time.localtime, time.ctime, time.asctime, time.strftime
    gettime_ns = time.clock_gettime_ns

    def clock_gettime_ns(clock: int) -> int:
        own = {time.CLOCK_REALTIME: time_ns, time.CLOCK_MONOTONIC: monotonic_ns}.get(clock)
        return own() if own else gettime_ns(clock)

    replacements: dict[str, Callable[..., Any]] = {
        "time": _seconds,
        "time_ns": time_ns,
        "monotonic": lambda: monotonic_ns() / 1e9,
        "monotonic_ns": monotonic_ns,
        "perf_counter": lambda: monotonic_ns() / 1e9,
        "perf_counter_ns": monotonic_ns,
        "clock_gettime": lambda clock: clock_gettime_ns(clock) / 1e9,
        "clock_gettime_ns": clock_gettime_ns,
        "sleep": sleep,
        "gmtime": lambda at=None: gmtime(_seconds() if at is None else at),
        "localtime": lambda at=None: localtime(_seconds() if at is None else at),
        "ctime": lambda at=None: ctime(_seconds() if at is None else at),
        "asctime": lambda at=None: asctime(at or localtime(_seconds())),
        "strftime": lambda pattern, at=None: strftime(pattern, at or localtime(_seconds())),
    }
    for name, function in replacements.items():
        setattr(time, name, unbound(function))

    def now(cls: type[datetime.datetime], tz: datetime.tzinfo | None = None) -> datetime.datetime:
        return cls.fromtimestamp(_seconds(), tz)

    def utcnow(cls: type[datetime.datetime]) -> datetime.datetime:
        return now(cls, datetime.timezone.utc).replace(tzinfo=None)

    def today(cls: type[datetime.date]) -> datetime.date:
        return cls.fromtimestamp(_seconds())

    _replace_class_method(datetime.datetime, now)
    _replace_class_method(datetime.datetime, utcnow)
    _replace_class_method(datetime.date, today)
    _skip_idle_event_loops()


def _replace_class_method(cls: type, method: Callable[..., Any]) -> None:
    """Changes a built-in type in place. A subclass would fail the exact type checks of serialisers."""
    gc.get_referents(cls.__dict__)[0][method.__name__] = classmethod(method)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(cls))
