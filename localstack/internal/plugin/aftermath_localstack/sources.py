"""LocalStack's pollers, made to poll when a run has work for them and not in loops of their own."""

from dataclasses import dataclass, field, replace
from typing import Any

from localstack.services.lambda_.event_source_mapping.esm_worker import EsmState, EsmWorker
from localstack.services.lambda_.invocation.event_manager import Poller, SQSInvocation
from localstack.services.lambda_.invocation.internal_sqs_queue import get_fake_sqs_client
from localstack.services.sqs.provider import QueueUpdateWorker
from localstack.utils.patch import patch

from . import clock, queues
from .mapping import Mapping
from .run import Job, Json, Run, Ticket, owner

LONGEST_VISIBILITY = 43200


@dataclass
class EventQueue:
    """The queue of a function's asynchronous events."""

    run: Run
    poller: Any
    queue: queues.Queue
    repeats: list[tuple[int, Any]] = field(default_factory=list)
    running: dict[Job, Json] = field(default_factory=dict)

    def switched_off(self) -> bool:
        return bool(self.poller.version_manager.function.reserved_concurrent_executions == 0)

    def due(self, _max_batch: int) -> int | None:
        return min(map(queues.visible_at, queues.waiting(self.queue)), default=None)

    def timers(self) -> list[int]:
        return [*map(queues.visible_at, self.queue.delayed), *(at for at, _ in self.repeats)]

    def tick(self) -> None:
        self.queue.enqueue_delayed_messages()
        waiting, self.repeats = self.repeats, []
        for at, invocation in waiting:
            if at > self.run.now:
                self.repeats.append((at, invocation))
                continue
            event = SQSInvocation(replace(invocation, invoke_time=clock.VirtualDatetime.now()))
            get_fake_sqs_client().send_message(QueueUrl=self.queue.name, MessageBody=event.encode())

    def poll(self, _max_batch: int) -> None:
        received = get_fake_sqs_client().receive_message(
            self.queue.name, VisibilityTimeout=LONGEST_VISIBILITY
        )
        message = received["Messages"][0]
        job = Job(self.run, self, lambda: self.poller.handle_message(message))
        self.running = {other: event for other, event in self.running.items() if not other.ended}
        self.running[job] = message
        job.start()

    def delivered(self, ticket: Ticket) -> list[Json]:
        event = SQSInvocation.decode(self.running[ticket.job]["Body"])
        return [self._describe(event.invocation, event.retries + 1)]

    def finish(self, ticket: Ticket) -> list[bool]:
        ticket.job.answer(ticket)
        return [ticket.failed]

    def repeat(self, ticket: Ticket, _index: int, at: int) -> None:
        self.repeats.append((at, SQSInvocation.decode(self.running[ticket.job]["Body"]).invocation))

    def held(self) -> list[Json]:
        events = [SQSInvocation.decode(message.message["Body"]) for message in queues.held(self.queue)]
        copies = [self._describe(event.invocation, event.retries) for event in events]
        return copies + [self._describe(invocation, 0) for _, invocation in self.repeats]

    def _describe(self, invocation: Any, count: int) -> Json:
        return {
            "place": self.poller.version_manager.function_version.id.unqualified_arn(),
            "id": invocation.request_id,
            "body": invocation.payload.decode(),
            "receiveCount": count,
            "since": clock.millis(invocation.invoke_time.timestamp()),
        }


def tick(run: Run) -> None:
    for queue in list(queues.of(run).values()):
        queues.tick(run, queue)
    for source in run.sources:
        source.tick()


def poll(run: Run, max_batch: int) -> None:
    """Gives one turn to the poller that has waited longest, if any has work."""
    times = [(source.due(max_batch), index) for index, source in enumerate(run.sources)]
    if ready := [(at, index) for at, index in times if at is not None and at <= run.now]:
        run.sources[min(ready)[1]].poll(max_batch)


def shed(run: Run) -> None:
    """Lets functions at zero concurrency turn events away before the setting can change (CONC-3)."""
    for source in run.sources:
        while isinstance(source, EventQueue) and source.switched_off() and source.due(0) is not None:
            source.poll(0)


def due(run: Run, max_batch: int) -> int | None:
    """Returns when a poller may next have work."""
    if run.unclaimed:
        return run.now
    times = [at for source in run.sources for at in (source.due(max_batch), *source.timers())]
    return min((at for at in times if at is not None), default=None)


def install() -> None:
    @patch(QueueUpdateWorker.do_update_all_queues, pass_target=False)
    def leave_timers_to_runs(_self: Any) -> None:
        pass

    @patch(EsmWorker.start, pass_target=False)
    def adopt_mapping(self: Any) -> None:
        arn = self.esm_config["EventSourceArn"]
        if run := owner(arn):
            run.sources.append(Mapping(run, self, queues.of(run)[arn.split(":")[-1]]))
            self.update_esm_state_in_store(EsmState.ENABLED)

    @patch(Poller.__init__)
    def adopt_event_queue(create: Any, self: Any, *args: Any, **kwargs: Any) -> None:
        create(self, *args, **kwargs)
        if run := owner(self.version_manager.function_arn):
            queue = get_fake_sqs_client().queue_manager.get_queue(self.event_queue_url)
            run.sources.append(EventQueue(run, self, queue))

    @patch(Poller.run, pass_target=False)
    def leave_events_to_runs(*_args: Any, **_kwargs: Any) -> None:
        pass
