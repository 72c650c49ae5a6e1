"""Sees every AWS call that concerns a run, from a handler or from LocalStack to itself."""

import io
from datetime import UTC
from typing import Any

from localstack.aws import handlers
from localstack.aws.api import CommonServiceException

from . import sources
from .clock import VirtualDatetime
from .run import REGION, RUNS, SHOWN_ACCOUNT, Json, Run, current, enter, owner

NOW_HEADER = "X-Aftermath-Now"
ADDRESSES = ("QueueUrl", "QueueOwnerAWSAccountId", "TopicArn", "TargetArn", "EventBusName", "FunctionName")
CONTENTS = ("MessageBody", "Message", "Detail")
DELIVERIES = ("SendMessage", "SendMessageBatch", "Publish", "PublishBatch", "PutEvents", "Invoke")
LONGEST_POLL = 20


def _entries(request: Json) -> list[Json]:
    entries: list[Json] = request.get("Entries") or request.get("PublishBatchRequestEntries") or [request]
    return entries


def _target(run: Run, operation: str, request: Json, entry: Json) -> str:
    def arn(service: str, kind: str, name: str) -> str:
        return name if name.startswith("arn:") else f"arn:aws:{service}:{REGION}:{run.account}:{kind}{name}"

    if operation == "PutEvents":
        return arn("events", "event-bus/", entry.get("EventBusName") or "default")
    if operation == "Invoke":
        return arn("lambda", "function:", request["FunctionName"]).removesuffix(":$LATEST")
    if operation.startswith("Publish"):
        return str(request.get("TopicArn") or request.get("TargetArn"))
    return arn("sqs", "", str(request.get("QueueUrl")).split("/")[-1])


def _sender(context: Any) -> str:
    return str((context.internal_request_params or {}).get("source_arn") or "").removesuffix(":$LATEST")


def _admit(run: Run, context: Any) -> None:
    """Readies a call that comes from outside, under the names that handlers see."""
    request = context.service_request
    run.now = max(run.now, int(context.request.headers[NOW_HEADER]))
    sources.tick(run)
    for fields in (request, *_entries(request)):
        for key in ADDRESSES:
            if isinstance(fields.get(key), str):
                fields[key] = fields[key].replace(SHOWN_ACCOUNT, run.account, 1)
    # A long poll would wait for a clock that stands still.
    if (
        context.operation.name == "ReceiveMessage"
        and 0 <= (request.get("WaitTimeSeconds") or 0) <= LONGEST_POLL
    ):
        request["WaitTimeSeconds"] = 0


def _hide_account(run: Run, entry: Json) -> None:
    for key in CONTENTS:
        if key in entry:
            entry[key] = entry[key].replace(run.account, SHOWN_ACCOUNT)
    if "Resources" in entry:
        entry["Resources"] = [arn.replace(run.account, SHOWN_ACCOUNT) for arn in entry["Resources"]]
    if entry.get("Payload"):
        entry["Payload"] = io.BytesIO(
            entry["Payload"].read().replace(run.account.encode(), SHOWN_ACCOUNT.encode())
        )


def before(_chain: Any, context: Any, _response: Any) -> None:
    run = RUNS.get(context.account_id) or owner(_sender(context))
    enter(run)
    if run is None or context.operation is None:
        return
    operation, request = context.operation.name, context.service_request
    if NOW_HEADER in context.request.headers:
        _admit(run, context)
    if operation not in DELIVERIES:
        return
    for entry in _entries(request):
        _hide_account(run, entry)
        if operation == "PutEvents":
            entry.setdefault("Time", VirtualDatetime.now(UTC))
    for entry in _entries(request):
        target = _target(run, operation, request, entry)
        if run.causes and (_sender(context), run.causes[-1][1], target) in run.denied:
            raise CommonServiceException("AccessDenied", f"Not authorized to deliver to {target}", 403, True)


def _outcomes(context: Any, entries: list[Json]) -> list[tuple[str | None, str | None]]:
    """Returns the id that each entry was given, or its error."""
    answer = context.service_response or {}
    if error := context.service_exception:
        return [(None, getattr(error, "code", None) or repr(error))] * len(entries)
    match context.operation.name:
        case "Invoke":
            return [(context.request_id, None)]
        case "SendMessage" | "Publish":
            return [(answer["MessageId"], None)]
        case "PutEvents":
            return [(result.get("EventId"), result.get("ErrorCode")) for result in answer["Entries"]]
    results = {
        result["Id"]: result for result in (answer.get("Successful") or []) + (answer.get("Failed") or [])
    }
    return [(results[entry["Id"]].get("MessageId"), results[entry["Id"]].get("Code")) for entry in entries]


def after(_chain: Any, context: Any, _response: Any) -> None:
    run = current()
    enter(None)
    if run is None or context.operation is None or context.operation.name not in DELIVERIES:
        return
    try:
        _note_deliveries(run, context)
    except Exception as error:
        # LocalStack would only log it, and the run would be judged with a delivery missing.
        run.note("broken", error=f"the plugin could not read its {context.operation.name}: {error!r}")


def _note_deliveries(run: Run, context: Any) -> None:
    operation, request = context.operation.name, context.service_request
    entries = _entries(request)
    cause, route = run.causes[-1] if run.causes else (None, None)
    for entry, (message_id, error) in zip(entries, _outcomes(context, entries), strict=True):
        if operation == "Invoke" and request.get("InvocationType") != "Event":
            if error == "TooManyRequestsException":
                run.note("throttled", place=_target(run, operation, request, entry))
            elif error:
                run.note("broken", error=f"its poller could not invoke the function: {error}")
            continue
        payload = entry["Payload"].getvalue().decode(errors="replace") if entry.get("Payload") else None
        run.note(
            "sent",
            sender=_sender(context),
            place=_target(run, operation, request, entry),
            id=message_id,
            body=next((entry[key] for key in CONTENTS if key in entry), payload),
            cause=cause,
            route=route,
            error=error,
        )


def install() -> None:
    handlers.serve_custom_service_request_handlers.append(before)
    handlers.run_custom_finalizers.append(after)
