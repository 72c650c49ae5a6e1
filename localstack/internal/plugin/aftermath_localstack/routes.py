"""The harness's way in: POST /_aftermath/OPERATION, on LocalStack's own port."""

import base64
import json
import threading
import traceback
import uuid
from collections.abc import Callable
from typing import Any

from localstack.services.edge import ROUTER
from rolo import Response

from . import leases, queues, sources, teardown, watch
from .mapping import Mapping
from .run import RUNS, Json, Run, enter


def _next(run: Run, request: Json) -> Json:
    if not run.unclaimed:
        sources.poll(run, request["maxBatch"])
    if not run.unclaimed:
        return {}
    ticket, name = run.unclaimed.pop(0), uuid.uuid4().hex
    run.claimed[name] = ticket
    source = ticket.job.source
    return {
        "invocation": {
            "ticket": name,
            "function": ticket.request["function"],
            "requestId": ticket.request["invoke-id"],
            "payload": ticket.request["payload"],
            "queue": source.queue.arn if isinstance(source, Mapping) else None,
            "messages": source.delivered(ticket),
        }
    }


def _finish(run: Run, request: Json) -> Json:
    ticket = run.claimed.pop(request["ticket"])
    ticket.payload, ticket.failed = base64.b64decode(request["payload"]), request.get("failed", False)
    return {"returned": ticket.job.source.finish(ticket)}


def _repeat(run: Run, request: Json) -> Json:
    ticket = run.claimed[request["ticket"]]
    ticket.job.source.repeat(ticket, request.get("index", 0), request["at"])
    return {}


def _list(run: Run, _request: Json) -> Json:
    copies = [
        {"place": queue.arn, **queues.describe(message)}
        for queue in queues.of(run).values()
        for message in queues.held(queue)
    ]
    return {"copies": copies + [held for source in run.sources for held in source.held()]}


def _take(run: Run, request: Json) -> Json:
    message = queues.take(queues.of(run)[request["queue"]], request["id"])
    if message is None:
        return {}
    return {"taken": {"attributes": message.message.get("MessageAttributes")}}


def _deny(run: Run, request: Json) -> Json:
    run.denied = {(d["sender"], d["route"], d["target"]) for d in request.get("denied", ())}
    return {}


def _look(_run: Run, _request: Json) -> Json:
    return {}


OPERATIONS: dict[str, Callable[[Run, Json], Json]] = {
    "next": _next,
    "finish": _finish,
    "repeat": _repeat,
    "list": _list,
    "take": _take,
    "deny": _deny,
    "look": _look,
}
_opening = threading.Lock()


def _open(request: Json) -> Json:
    with _opening:
        if request.get("topics"):
            watch.install_topics()
        if request.get("buses"):
            watch.install_buses()
        RUNS[request["account"]] = Run(request["account"], request["lease"], request["now"])
    return {}


def _operate(operation: str, request: Json) -> Json:
    run = RUNS[request["account"]]
    with run.lock:
        enter(run)
        if operation == "close":
            teardown.close(run)
            return {}
        run.now = max(run.now, request["now"])
        sources.tick(run)
        sources.shed(run)
        answer = OPERATIONS[operation](run, request)
        notes, run.notes = run.notes, []
        expiries = [at for queue in queues.of(run).values() for at in queues.expiries(queue)]
        return {
            **answer,
            "notes": notes,
            "due": sources.due(run, request["maxBatch"]),
            "expiry": min(expiries, default=None),
        }


def _bytes(value: bytes) -> str:
    return base64.b64encode(value).decode()


def serve(http: Any, operation: str) -> Any:
    if operation == "hold":
        return Response(leases.hold())
    try:
        request = json.loads(http.get_data())
        match operation:
            case "release":
                answer: Json = {"last": leases.release(request["lease"])}
            case "exit":
                leases.leave()
            case "runs":
                answer = {"accounts": [run.account for run in RUNS.values() if run.lease == request["lease"]]}
            case "open":
                answer = _open(request)
            case _:
                answer = _operate(operation, request)
        return Response(json.dumps(answer, default=_bytes), mimetype="application/json")
    except Exception:
        return Response(traceback.format_exc(), status=500)
    finally:
        enter(None)


def install() -> None:
    ROUTER.add("/_aftermath/<operation>", serve, methods=["POST"])
