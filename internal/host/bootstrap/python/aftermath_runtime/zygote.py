"""Forks a process for each request of the host. zygote.go describes the protocol."""

from __future__ import annotations

import gc
import json
import os
import select
import signal
import socket
import sys
from collections.abc import Callable
from typing import NoReturn

from . import preload, runtime
from .shared_import import SharedImport

CONTROL_FD = 3
# An import that takes longer may never end, so it is left to each process, where the run can time it out.
IMPORT_SECONDS = 5
TAKEN_OVER = "taken over"


def load_handler(begin: Callable[[], None], imports: list[str], services: list[str], methods: list[str]) -> runtime.Handler:
    """Returns in each forked process, after begin and the part of the import that could not be shared.

    The import is tried in a fork. That carries on as the zygote, unless it goes too far to be shared. Then its parent does.
    """
    control = socket.socket(fileno=CONTROL_FD)
    gc.disable()
    preload.libraries(imports, services, methods)

    def serve(reason: str, printed: bytes) -> None:
        # A collection in a child would copy every page that it looks at.
        gc.freeze()
        control.sendall(f"ready {' '.join(reason.split())}\n".encode(errors="replace"))
        _fork_on_request(control)
        gc.enable()
        sys.stdout.buffer.write(printed)
        begin()

    verdict, tell = os.pipe()

    def take_over(reason: str) -> None:
        os.write(tell, TAKEN_OVER.encode())
        os.close(tell)
        # Each process prints what the import printed, as it would have by itself.
        serve(reason, os.pread(1, 1 << 20, 0))

    def give_up(reason: str) -> NoReturn:
        os.write(tell, reason.encode(errors="replace"))
        os._exit(0)

    trial = os.fork()
    if trial == 0:
        os.close(verdict)
        return SharedImport(take_over, give_up).load_handler()
    os.close(tell)
    serve(_wait_for_trial(trial, verdict), b"")
    return runtime.load_handler()


def _wait_for_trial(trial: int, verdict: int) -> str:
    """Returns why it failed, and does not return if it has taken over."""
    answered = select.select([verdict], [], [], IMPORT_SECONDS)[0]
    reason = (os.read(verdict, 200).decode(errors="replace") or "exits") if answered else "is slow"
    os.close(verdict)
    if reason == TAKEN_OVER:
        os.close(CONTROL_FD)
        os.waitpid(trial, 0)
        os._exit(0)
    os.kill(trial, signal.SIGKILL)
    os.waitpid(trial, 0)
    return reason


def _fork_on_request(control: socket.socket) -> None:
    children, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    on_child = signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        ready = select.select([CONTROL_FD, children], [], [])[0]
        if children in ready:
            os.read(children, 4096)
            _report_exits(control)
        if CONTROL_FD not in ready:
            continue
        request, fds, _, _ = socket.recv_fds(control, 1 << 16, 1)
        if not request:
            os._exit(0)
        while not request.endswith(b"\n"):
            request += control.recv(1 << 16)
        if os.fork() == 0:
            break
        os.close(fds[0])

    # The child says so itself, and only now, since the host will signal it by its group.
    os.setsid()
    control.sendall(b"started %d\n" % os.getpid())
    control.close()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, on_child)
    os.dup2(fds[0], 1)
    os.dup2(fds[0], 2)
    for fd in (fds[0], children, wake):
        os.close(fd)
    os.environ.update(json.loads(request))


def _report_exits(control: socket.socket) -> None:
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
        if pid == 0:
            return
        control.sendall(b"exited %d %d\n" % (pid, status))
