"""Loads what can be shared by a function's processes without any of them noticing."""

from __future__ import annotations

import _thread
import contextlib
import importlib
import importlib.machinery
import os
import random
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from . import clock, rehearsal, runtime

# Packages whose import makes nothing that ought to differ between processes.
LIBRARIES = {
    "aws_lambda_powertools", "aws_xray_sdk", "boto3", "botocore", "certifi", "charset_normalizer", "dateutil", "httpx", "idna", "jmespath",
    "jsonschema", "pydantic", "pydantic_core", "pynamodb", "requests", "s3transfer", "simplejson", "urllib3", "yaml",
}  # fmt: skip
# Modules that are otherwise imported by the first call or the first error.
LATE_IMPORTS = ["encodings.idna", "encodings.ascii", "linecache", "netrc", "uuid", "_strptime"]
PER_PROCESS_VARIABLES = {"AWS_LAMBDA_LOG_STREAM_NAME", "AWS_LAMBDA_RUNTIME_API", "AWS_XRAY_DAEMON_ADDRESS", "TMPDIR"}
# Audit events, by prefix, that reach beyond the process.
OUTSIDE_EVENTS = (
    "socket.connect", "socket.send", "subprocess.", "os.system", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.kill",
    "os.mkdir", "os.remove", "os.rename", "os.link", "os.symlink", "tempfile.", "sqlite3.connect", "ctypes.dlopen", "mmap.",
)  # fmt: skip
STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def libraries(imports: list[str], services: list[str], methods: list[str]) -> None:
    if any(name.startswith("aws_lambda_powertools") and name.endswith(".Tracer") for name in imports):
        imports = [*imports, "aws_xray_sdk.core"]
    for name in imports + LATE_IMPORTS:
        top = name.partition(".")[0]
        if top in LIBRARIES or _is_standard(top):
            # What fails here fails again in the handler's own import, and is reported there.
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    if "botocore.session" in sys.modules:
        with contextlib.suppress(Exception):
            rehearsal.rehearse(services, methods)


def _is_standard(name: str) -> bool:
    spec = importlib.machinery.PathFinder.find_spec(name)
    return bool(spec and spec.origin and spec.origin.startswith(STANDARD_LIBRARY) and "-packages" not in spec.origin)


def handler_if_pure(give_up: Callable[[str], NoReturn]) -> runtime.Handler:
    """Imports the handler, but gives up as soon as that does anything that could differ between processes."""
    random_state, modules, files = random.getstate(), set(sys.modules), _open_files()
    try:
        with _watching(give_up):
            handler = runtime.load_handler()
    except BaseException:
        give_up("fails")
    if random.getstate() != random_state:
        give_up("draws a random number")
    if _open_files() != files:
        give_up("leaves a file open")
    for name in set(sys.modules) - modules:
        path = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
        if path.endswith(".so") and name.partition(".")[0] not in LIBRARIES and not _is_standard(name):
            give_up(f"loads native code, {name}")
    return handler


def _open_files() -> list[str]:
    return sorted(os.listdir("/dev/fd"))


def _caller() -> str:
    """Names the module on whose behalf this runtime or os.environ is at work."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        name: str = frame.f_globals.get("__name__", "")
        if name not in ("os", "collections.abc", "_collections_abc") and not name.startswith("aftermath_runtime."):
            return name
    return ""


@contextlib.contextmanager
def _watching(give_up: Callable[[str], NoReturn]) -> Iterator[None]:
    active = True

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if not active:
            return
        if event.startswith(OUTSIDE_EVENTS):
            give_up(f"calls {event}")
        if event == "open" and (args[2] & (os.O_WRONLY | os.O_RDWR) or str(args[0]).startswith(("/dev/r", "/dev/u", "/proc/"))):
            give_up(f"opens {args[0]}")

    def observe(reason: str) -> None:
        # A log line is stamped with the time and the pid, which go nowhere else. boto3 logs when it makes a client.
        if _caller() != "logging":
            give_up(reason)

    def watched(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
        # A module may keep what it imports, so this has to work after the watch too.
        def function(*args: Any, **named: Any) -> Any:
            if active:
                observe(f"calls {name}")
            return original(*args, **named)

        return function

    environ: Any = type(os.environ)
    get = environ.__getitem__

    def get_variable(self: object, name: str) -> Any:
        # These go through all variables in search of their own settings.
        if name in PER_PROCESS_VARIABLES and not _caller().startswith(("urllib.", "botocore.")):
            give_up(f"reads {name}")
        return get(self, name)

    sources: list[tuple[Any, str]] = [
        (os, "urandom"), (os, "getrandom"), (os, "getpid"), (os, "times"), (random, "_urandom"), (random, "seed"),
        (random.Random, "seed"), (sys.modules["uuid"], "uuid1"), (sys.modules["ssl"], "RAND_bytes"),
        (threading.Thread, "start"), (_thread, "start_new_thread"),
    ]  # fmt: skip
    originals = [(owner, name, getattr(owner, name)) for owner, name in sources if hasattr(owner, name)]
    for owner, name, original in originals:
        setattr(owner, name, watched(name, original))
    environ.__getitem__ = get_variable
    clock.watcher = observe
    sys.addaudithook(audit)
    try:
        yield
    finally:
        active = False
        clock.watcher = None
        environ.__getitem__ = get
        for owner, name, original in originals:
            setattr(owner, name, original)
