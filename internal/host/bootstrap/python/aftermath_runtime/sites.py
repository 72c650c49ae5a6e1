"""Tells the host where each call was made, in a header that the tap removes. Package sites reads it."""

from __future__ import annotations

import contextvars
import functools
import os
import re
import sys
import threading
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from .patching import when_imported

HEADER = "X-Aftermath-Frames"
MAX_FRAMES = 80
UNSAFE_BYTE = re.compile(rb"[^!-~]|%")
NOT_THE_HANDLER = ("<", os.path.dirname(os.path.dirname(__file__)) + os.sep, os.path.dirname(os.__file__) + os.sep)
# Below a task lies whoever runs the loop, who is not its caller.
LOOP_STEP = os.path.join("asyncio", "events.py")

# The frames that started this thread or task. A call that is handed straight to a pool has no others.
_inherited: contextvars.ContextVar[tuple[str, ...]] = contextvars.ContextVar("aftermath_frames", default=())


@functools.cache
def _escaped(file: str) -> str:
    """Returns "" for a file that cannot be the handler's."""
    if file.startswith(NOT_THE_HANDLER):
        return ""
    return UNSAFE_BYTE.sub(lambda found: b"%%%02X" % found[0][0], os.fsencode(file)).decode()


def _frames() -> tuple[str, ...]:
    found = []
    frame: FrameType | None = sys._getframe(1)
    while frame and not frame.f_code.co_filename.endswith(LOOP_STEP):
        if file := _escaped(frame.f_code.co_filename):
            found.append(f"{file}:{frame.f_lineno}:0")
        frame = frame.f_back
    return (*found, *_inherited.get())[:MAX_FRAMES]


def _header() -> str:
    return " ".join(_frames())


def _call_from(frames: tuple[str, ...], function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
    before = _inherited.set(frames)
    try:
        return function(*args, **named)
    finally:
        _inherited.reset(before)


def _follow_threads() -> None:
    start = threading.Thread.start

    def start_from_here(self: threading.Thread) -> None:
        vars(self)["run"] = functools.partial(_call_from, _frames(), self.run)
        start(self)

    threading.Thread.start = start_from_here  # type: ignore[method-assign]


def _follow_pools(module: ModuleType) -> None:
    submit = module.ThreadPoolExecutor.submit

    def submit_from_here(self: object, function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        return submit(self, _call_from, _frames(), function, *args, **named)

    module.ThreadPoolExecutor.submit = submit_from_here


def _follow_tasks(module: ModuleType) -> None:
    create = module.BaseEventLoop.create_task

    def create_from_here(self: object, *args: Any, **named: Any) -> Any:
        return _call_from(_frames(), create, self, *args, **named)

    module.BaseEventLoop.create_task = create_from_here


def _follow_to_thread(module: ModuleType) -> None:
    """It runs the function in a copy of the caller's context, which would hide the pool's frames."""
    to_thread = module.to_thread

    def to_thread_from_here(function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        return to_thread(_call_from, _frames(), function, *args, **named)

    vars(module)["to_thread"] = to_thread_from_here


def _mark_http_client(module: ModuleType) -> None:
    """This is the client under boto3, requests, urllib3 and urllib."""
    put = module.HTTPConnection.putrequest

    def put_with_frames(self: Any, *args: Any, **named: Any) -> None:
        put(self, *args, **named)
        self._output(f"{HEADER}: {_header()}".encode())

    module.HTTPConnection.putrequest = put_with_frames


def _mark_h11(module: ModuleType) -> None:
    """This is the client under httpx."""
    init = module.Request.__init__

    def init_with_frames(self: object, *, headers: Any, **named: Any) -> None:
        init(self, headers=[*headers, (HEADER, _header())], **named)

    module.Request.__init__ = init_with_frames


def _mark_aiohttp(module: ModuleType) -> None:
    write = module.StreamWriter.write_headers

    def write_with_frames(self: object, status_line: str, headers: Any) -> Any:
        headers = headers.copy()
        headers[HEADER] = _header()
        return write(self, status_line, headers)

    module.StreamWriter.write_headers = write_with_frames


def install() -> None:
    _follow_threads()
    when_imported("concurrent.futures.thread", _follow_pools)
    when_imported("asyncio.base_events", _follow_tasks)
    when_imported("asyncio.threads", _follow_to_thread)
    when_imported("http.client", _mark_http_client)
    when_imported("h11", _mark_h11)
    when_imported("aiohttp.http_writer", _mark_aiohttp)
