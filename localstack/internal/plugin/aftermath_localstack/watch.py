"""Notes what LocalStack does with a message between its calls to itself.

Topics and buses are made to deliver before they answer, so that no work is left in the background.
"""

import copy
from functools import cache
from typing import Any

from localstack.services.lambda_.event_source_mapping.pollers.poller import Poller as MappingPoller
from localstack.services.lambda_.invocation.event_manager import Poller as EventPoller
from localstack.services.sqs.models import FifoQueue, StandardQueue
from localstack.utils.patch import patch

from . import queues
from .run import Run, current

MAX_HOPS = 8


def _run() -> Run:
    run = current()
    if run is None:
        raise RuntimeError("this LocalStack serves Aftermath's runs only")
    return run


def install() -> None:
    def receive(original: Any, queue: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(queue, *args, **kwargs)
        for message in result.dead_letter_messages:
            _run().note("dead-lettered", place=queue.arn, **queues.describe(message))
        return result

    patch(StandardQueue.receive)(receive)
    patch(FifoQueue.receive)(receive)

    @patch(FifoQueue.put)
    def put(original: Any, queue: Any, message: Any, *args: Any, **kwargs: Any) -> Any:
        given = message["MessageId"]
        result = original(queue, message, *args, **kwargs)
        if message["MessageId"] != given and "DeadLetterQueueSourceArn" in message["Attributes"]:
            error = f"{queue.name} dropped a dead letter as a duplicate, where SQS keeps it (FIFO-13)"
            _run().note("broken", error=error)
        return result

    @patch(MappingPoller.filter_events)
    def filter_events(original: Any, poller: Any, records: list[Any]) -> Any:
        kept = original(poller, records)
        run = _run()
        queue = queues.of(run)[poller.source_arn.split(":")[-1]]
        discarded = {record["receiptHandle"] for record in records} - {r["receiptHandle"] for r in kept}
        for message in sorted(queue.receipts[handle] for handle in discarded):
            run.note("filtered", place=queue.arn, **queues.describe(message))
        return kept

    @patch(EventPoller.process_failure_destination)
    def on_failure(original: Any, poller: Any, event: Any, result: Any, config: Any, condition: str) -> None:
        # LocalStack calls this for every event that it gives up on, with a destination or without.
        run, invocation = _run(), event.invocation
        run.note(
            "abandoned",
            place=poller.version_manager.function_version.id.unqualified_arn(),
            id=invocation.request_id,
            body=invocation.payload.decode(),
            receiveCount=event.retries + (condition != "ZeroReservedConcurrency"),
            condition=condition,
        )
        with run.passing_on(invocation.request_id, "onFailure"):
            original(poller, event, result, config, condition)

    @patch(EventPoller.process_dead_letter_queue)
    def dead_letter(original: Any, poller: Any, event: Any, *args: Any) -> None:
        with _run().passing_on(event.invocation.request_id, "deadLetter"):
            original(poller, event, *args)

    @patch(EventPoller.process_success_destination)
    def on_success(original: Any, poller: Any, event: Any, *args: Any) -> None:
        with _run().passing_on(event.invocation.request_id, "onSuccess"):
            original(poller, event, *args)


@cache
def install_topics() -> None:
    # Imported on first use: most stacks have no topic, and the import is slow.
    from localstack.services.sns.publisher import PublishDispatcher, SnsBatchPublishContext

    @patch(PublishDispatcher._submit_notification, pass_target=False)
    def notify(_dispatcher: Any, notifier: Any, context: Any, subscriber: Any) -> None:
        batch = isinstance(context, SnsBatchPublishContext)
        for message in context.messages if batch else [context.message]:
            single = copy.copy(context)
            if batch:
                single.messages = [message]
            with _run().passing_on(message.message_id, "subscription"):
                notifier.publish(context=single, subscriber=subscriber)


@cache
def install_buses() -> None:
    from localstack.services.events import provider

    def route(process: Any, params: Any, **_kwargs: Any) -> None:
        run = _run()
        if len(run.causes) > MAX_HOPS:
            run.note("broken", error="it passes an event from bus to bus without end, where AWS stops it")
            return
        with run.passing_on(params["event_formatted"]["id"], "target"):
            process(params)

    provider.start_worker_thread = route

    @patch(provider.EventsProvider._put_to_archive)
    def archive(original: Any, *args: Any, archive_target_id: str, event: Any) -> None:
        original(*args, archive_target_id=archive_target_id, event=event)
        name = provider.ARCHIVE_TARGET_ID_NAME_PATTERN.match(archive_target_id).group("name")
        run = _run()
        run.note("archived", place=f"arn:aws:events:{args[1]}:{run.account}:archive/{name}", id=event["id"])
