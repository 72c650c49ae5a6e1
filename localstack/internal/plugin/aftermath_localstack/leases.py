"""Keeps LocalStack for as long as some process uses it.

Each process holds a connection open. However a process ends, its connection breaks and its runs are
removed, and a LocalStack that nobody holds exits.
"""

import json
import os
import shutil
import threading
import time
import uuid
from collections.abc import Iterator
from typing import NoReturn

from . import teardown
from .run import RUNS

BEAT = 0.25
# Seconds that the process which started LocalStack has to take the first lease.
FIRST_LEASE = 180

_held: set[str] = set()
_lock = threading.Lock()


def hold() -> Iterator[bytes]:
    lease = uuid.uuid4().hex
    with _lock:
        _held.add(lease)
    try:
        yield json.dumps({"lease": lease, "plugin": os.environ["AFTERMATH_PLUGIN"]}).encode()
        while True:
            # Only a write shows that the other end has gone.
            time.sleep(BEAT)
            yield b"\n"
    finally:
        if release(lease):
            leave()


def release(lease: str) -> bool:
    """Ends a lease, and says whether it was the last."""
    with _lock:
        last = _held == {lease}
        _held.discard(lease)
    if not last:
        for run in [run for run in RUNS.values() if run.lease == lease]:
            with run.lock:
                if not run.closed:
                    teardown.close(run)
    return last


def leave() -> NoReturn:
    if home := os.environ.get("AFTERMATH_HOME"):
        shutil.rmtree(home, ignore_errors=True)
    # A graceful stop takes seconds, and saves nothing.
    os._exit(0)


def install() -> None:
    def leave_if_unused() -> None:
        if not _held:
            leave()

    timer = threading.Timer(FIRST_LEASE, leave_if_unused)
    timer.daemon = True
    timer.start()
