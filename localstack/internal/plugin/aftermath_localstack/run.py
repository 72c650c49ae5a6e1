"""One run's share of LocalStack: an account, a clock, and a record of what happened in it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

REGION = "us-east-1"
# The account that handlers see.
SHOWN_ACCOUNT = "000000000000"
# Real seconds for which LocalStack may work without reaching a handler or finishing.
PATIENCE = 90


@dataclass
class Ticket:
    """An invocation that LocalStack has started, and that waits for the harness's answer."""

    job: "Job"
    request: Json
    answered: threading.Event = field(default_factory=threading.Event)
    payload: bytes = b"null"
    failed: bool = False


class Job:
    """One turn of one of LocalStack's pollers.

    A job works only while the harness waits for it, so at most one job of a run works at a time, and
    a run with no request open is at rest.
    """

    def __init__(self, run: "Run", source: Any, work: Callable[[], None]) -> None:
        self.source = source
        self.ended = False
        self._run = run
        self._work = work
        self._resting = threading.Event()

    def start(self) -> None:
        self._drive(threading.Thread(target=self._main, daemon=True).start)

    def answer(self, ticket: Ticket) -> None:
        self._drive(ticket.answered.set)

    def park(self, request: Json) -> Ticket:
        """Hands an invocation to the harness, and returns when that has answered."""
        ticket = Ticket(self, request)
        if not self._run.closed:
            self._run.unclaimed.append(ticket)
            self._resting.set()
            ticket.answered.wait()
        return ticket

    def _drive(self, wake: Callable[[], None]) -> None:
        self._resting.clear()
        self._run.job = self
        wake()
        if not self._resting.wait(PATIENCE):
            raise TimeoutError(f"a poller was still at work after {PATIENCE} s")
        self._run.job = None

    def _main(self) -> None:
        enter(self._run)
        try:
            self._work()
        except Exception as error:
            self._run.note("broken", error=f"its poller failed: {error!r}")
        finally:
            self.ended = True
            self._resting.set()


@dataclass
class Run:
    account: str
    lease: str
    # Virtual time, in milliseconds since the epoch.
    now: int
    lock: threading.Lock = field(default_factory=threading.Lock)
    closed: bool = False
    notes: list[Json] = field(default_factory=list)
    sources: list[Any] = field(default_factory=list)
    job: Job | None = None
    unclaimed: list[Ticket] = field(default_factory=list)
    claimed: dict[str, Ticket] = field(default_factory=dict)
    # Deliveries to refuse, by sender, route and target.
    denied: set[tuple[str, str, str]] = field(default_factory=set)
    # The messages being passed on, outermost first, each with the route that it takes.
    causes: list[tuple[str, str]] = field(default_factory=list)

    def note(self, kind: str, **details: object) -> None:
        self.notes.append({"kind": kind, **details})

    @contextmanager
    def passing_on(self, message_id: str, route: str) -> Iterator[None]:
        """Marks every delivery made meanwhile as descending from a message."""
        self.causes.append((message_id, route))
        try:
            yield
        finally:
            self.causes.pop()


RUNS: dict[str, Run] = {}
_thread = threading.local()


def enter(run: Run | None) -> None:
    """Says whose work this thread does from now on."""
    _thread.run = run


def current() -> Run | None:
    run: Run | None = getattr(_thread, "run", None)
    return run


def owner(arn: str) -> Run | None:
    parts = arn.split(":")
    return RUNS.get(parts[4]) if len(parts) > 4 else None
