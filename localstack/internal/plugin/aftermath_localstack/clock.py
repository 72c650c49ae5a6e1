"""Lends a run's virtual clock to LocalStack's queues and to Lambda's retries.

So every setting keeps its real value, nothing lapses while a handler is held, and a wait is skipped
by moving the clock.
"""

import itertools
import time
from datetime import datetime, tzinfo
from types import SimpleNamespace
from typing import Self

from localstack.services.lambda_.invocation import event_manager, lambda_service
from localstack.services.sqs import models
from localstack.utils import time as time_utils

from .run import current

_readings = itertools.count(1)


def millis(seconds: float) -> int:
    return round(seconds * 1000)


class Instant(float):
    """A reading of a clock that stands still, yet is later than every reading before it.

    LocalStack orders messages by when they were sent, and takes a delay of 0 to last until the clock moves.
    """

    def __init__(self, _: float) -> None:
        self.reading = next(_readings)

    def __lt__(self, other: float) -> bool:
        return _rank(self) < _rank(other)

    def __le__(self, other: float) -> bool:
        return _rank(self) <= _rank(other)

    def __gt__(self, other: float) -> bool:
        return _rank(self) > _rank(other)

    def __ge__(self, other: float) -> bool:
        return _rank(self) >= _rank(other)


def _rank(seconds: float) -> tuple[int, int]:
    return millis(seconds), seconds.reading if isinstance(seconds, Instant) else 0


def now() -> float:
    run = current()
    # The fraction keeps LocalStack from truncating to the millisecond before.
    return Instant((run.now + 0.1) / 1000) if run else time.time()


class VirtualDatetime(datetime):
    @classmethod
    def now(cls, tz: tzinfo | None = None) -> Self:
        return cls.fromtimestamp(now(), tz)

    @classmethod
    def utcnow(cls) -> Self:
        # LocalStack is started with TZ=UTC.
        return cls.now()


def install() -> None:
    models.time = SimpleNamespace(time=now)
    for module in (time_utils, event_manager, lambda_service):
        module.datetime = VirtualDatetime
