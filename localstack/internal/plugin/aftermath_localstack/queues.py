"""Reads LocalStack's queues without receiving from them, and runs their timers on a run's clock."""

import heapq
from typing import Any

from localstack.services.sqs.models import FifoQueue, sqs_stores

from .clock import millis
from .run import REGION, Run

# LocalStack's SqsQueue and SqsMessage.
Queue = Any
Message = Any


def of(run: Run) -> dict[str, Queue]:
    queues: dict[str, Queue] = sqs_stores[run.account][REGION].queues
    return queues


def _heaps(queue: Queue) -> list[list[Message]]:
    if isinstance(queue, FifoQueue):
        return [group.messages for group in queue.message_groups.values()]
    return [queue.visible.queue]


def waiting(queue: Queue) -> list[Message]:
    return [message for heap in _heaps(queue) for message in heap if not message.deleted]


def held(queue: Queue) -> list[Message]:
    return sorted([*waiting(queue), *queue.inflight, *queue.delayed])


def receivable(queue: Queue) -> list[list[Message]]:
    """Returns what a receive could get, group by group. A standard queue is one group."""
    if isinstance(queue, FifoQueue):
        heaps = [group.messages for group in queue.message_group_queue.queue]
    else:
        heaps = _heaps(queue)
    groups = ([message for message in heap if not message.deleted] for heap in heaps)
    return [group for group in groups if group]


def visible_at(message: Message) -> int:
    return millis(message.visibility_deadline or message.created + (message.delay_seconds or 0))


def timers(queue: Queue) -> list[int]:
    """Returns when hidden messages will appear."""
    inflight = list(queue.inflight)
    if isinstance(queue, FifoQueue):
        # LocalStack returns none of them before the first.
        inflight = inflight[:1]
    return [visible_at(message) for message in (*inflight, *queue.delayed)]


def expiries(queue: Queue) -> list[int]:
    return [millis(heap[0].created + queue.message_retention_period) + 1 for heap in _heaps(queue) if heap]


def tick(run: Run, queue: Queue) -> None:
    """Does what LocalStack's own worker does each second."""
    queue.requeue_inflight_messages()
    queue.enqueue_delayed_messages()
    if any(expiry <= run.now for expiry in expiries(queue)):
        before = waiting(queue)
        queue.remove_expired_messages()
        kept = {id(message) for message in waiting(queue)}
        for message in sorted(before):
            if id(message) not in kept:
                run.note("expired", place=queue.arn, **describe(message))


def describe(message: Message) -> dict[str, object]:
    return {
        "id": message.message_id,
        "body": message.message["Body"],
        "receiveCount": int(message.message["Attributes"]["ApproximateReceiveCount"]),
        "group": message.message_group_id,
        "since": millis(message.created),
    }


def take(queue: Queue, message_id: str) -> Message | None:
    """Removes one waiting message, which SQS's own API cannot do without receiving the others."""
    for heap in _heaps(queue):
        for index, message in enumerate(heap):
            if message.message_id == message_id:
                del heap[index]
                heapq.heapify(heap)
                return message
    return None
