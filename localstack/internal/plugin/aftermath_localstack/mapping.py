"""An event source mapping, whose pollers are LocalStack's and poll when a run has work for them."""

import copy
import json
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from localstack.services.lambda_.event_source_mapping.pollers.poller import EmptyPollResultsException
from localstack.services.lambda_.invocation.models import lambda_stores
from localstack.services.sqs.models import SqsMessage

from . import queues
from .run import REGION, Job, Json, Run, Ticket


class Duplicate(SqsMessage):
    """A second copy of a message (SQS-8). LocalStack would take two messages with one id for the same."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__


@dataclass
class Mapping:
    """LocalStack gives a mapping one poller. Here each batch that the harness holds has a copy of it."""

    run: Run
    worker: Any
    queue: queues.Queue
    jobs: list[Job] = field(default_factory=list)
    repeats: list[tuple[int, Duplicate]] = field(default_factory=list)

    def due(self, max_batch: int) -> int | None:
        """Returns when a poll would get a batch."""
        ready = [message for group in queues.receivable(self.queue) for message in group]
        if self._full() or not ready:
            return None
        times = sorted(map(queues.visible_at, ready))
        window = self.worker.esm_config["MaximumBatchingWindowInSeconds"] or 0
        size = self._size(max_batch)
        duplicates = [queues.visible_at(message) for message in ready if isinstance(message, Duplicate)]
        # A batch closes when it is full or its window ends (ESM-6). A duplicate waits for neither.
        return min([times[0] + int(window) * 1000, *times[size - 1 : size], *duplicates])

    def timers(self) -> list[int]:
        if self._full():
            return []
        return queues.timers(self.queue) + queues.expiries(self.queue) + [at for at, _ in self.repeats]

    def tick(self) -> None:
        waiting, self.repeats = self.repeats, []
        for at, message in waiting:
            if at > self.run.now:
                self.repeats.append((at, message))
                continue
            message.visibility_deadline = at / 1000
            receives, message.receive_count = message.receive_count, 0
            # As a new message, so that it leaves a FIFO group that is in flight blocked.
            self.queue._put_message(message)
            message.receive_count = receives

    def poll(self, max_batch: int) -> None:
        poller = copy.copy(self.worker.poller)
        # The window has already passed, on the run's clock.
        poller.maximum_batching_window = 0
        poller.batch_size = min(self._size(max_batch), self._deliverable_together())

        def work() -> None:
            # A receive that only moves messages to the DLQ is empty.
            with suppress(EmptyPollResultsException):
                poller.poll_events()

        job = Job(self.run, self, work)
        self.jobs = [*(other for other in self.jobs if not other.ended), job]
        job.start()

    def delivered(self, ticket: Ticket) -> list[Json]:
        return [queues.describe(message) for message in self._batch(ticket)]

    def finish(self, ticket: Ticket) -> list[bool]:
        batch = self._batch(ticket)
        ticket.job.answer(ticket)
        return [not message.deleted for message in batch]

    def repeat(self, ticket: Ticket, index: int, at: int) -> None:
        message = copy.copy(self._batch(ticket)[index])
        message.__class__ = Duplicate
        message.message = copy.deepcopy(message.message)
        message.receipt_handles = set()
        # The copy is one more delivery, even of a message on its last receive.
        if limit := self.queue.max_receive_count:
            message.receive_count = min(message.receive_count, limit - 1)
        self.repeats.append((at, message))

    def held(self) -> list[Json]:
        return [{"place": self.queue.arn, **queues.describe(message)} for _, message in self.repeats]

    def _batch(self, ticket: Ticket) -> list[queues.Message]:
        if "batch" not in ticket.request:
            records = json.loads(ticket.request["payload"])["Records"]
            ticket.request["batch"] = [self.queue.receipts[record["receiptHandle"]] for record in records]
        batch: list[queues.Message] = ticket.request["batch"]
        return batch

    def _full(self) -> bool:
        """Says whether one more batch would pass MaximumConcurrency (ESM-23) or the reservation."""
        config = self.worker.esm_config
        function = lambda_stores[self.run.account][REGION].functions[config["FunctionArn"].split(":")[6]]
        limits = (
            (config.get("ScalingConfig") or {}).get("MaximumConcurrency"),
            function.reserved_concurrent_executions,
        )
        return sum(not job.ended for job in self.jobs) >= min(limit or sys.maxsize for limit in limits)

    def _size(self, max_batch: int) -> int:
        size: int = self.worker.esm_config["BatchSize"]
        return min(size, max_batch or size)

    def _deliverable_together(self) -> int:
        """Cuts a batch short, which ESM-7 allows, where LocalStack's poller would mishandle it.

        It invokes each FIFO group of a batch apart, and after one fails it skips the rest, whose receive
        counts would grow with no handler at fault. And it deletes by message id, so a duplicate goes alone.
        """
        limit = self.queue.max_receive_count
        for group in queues.receivable(self.queue):
            live = sorted(message for message in group if not limit or message.receive_count < limit)
            if live:
                duplicates = (at for at, message in enumerate(live) if isinstance(message, Duplicate))
                return max(1, next(duplicates, len(live)))
        return 1
