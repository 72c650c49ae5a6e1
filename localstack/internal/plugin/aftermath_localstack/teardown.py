"""Removes a run's account."""

from localstack.aws.connect import connect_to
from localstack.services.lambda_.invocation.models import lambda_stores
from localstack.services.plugins import SERVICE_PLUGINS
from localstack.services.sqs.models import sqs_stores

from .run import REGION, RUNS, Run


def close(run: Run) -> None:
    run.closed = True
    try:
        for ticket in (*run.claimed.values(), *run.unclaimed):
            ticket.job.answer(ticket)
        _remove_functions(run)
        _remove_buses(run)
        if _started("sns"):
            from localstack.services.sns.models import sns_stores

            sns_stores.pop(run.account, None)
        sqs_stores.pop(run.account, None)
    finally:
        del RUNS[run.account]


def _started(service: str) -> bool:
    return bool(SERVICE_PLUGINS.is_running(service))


def _remove_functions(run: Run) -> None:
    store = lambda_stores[run.account][REGION]
    if store.functions:
        client = connect_to(aws_access_key_id=run.account, region_name=REGION).lambda_
        for uuid in list(store.event_source_mappings):
            client.delete_event_source_mapping(UUID=uuid)
        for name in list(store.functions):
            client.delete_function(FunctionName=name)
    lambda_stores.pop(run.account, None)


def _remove_buses(run: Run) -> None:
    if not _started("events"):
        return
    from localstack.services.events.models import events_stores

    events_stores.pop(run.account, None)
    # The provider keeps its senders and their clients outside the store, by ARN.
    for kept in vars(SERVICE_PLUGINS.get_service("events")._provider).values():
        if isinstance(kept, dict):
            for arn in [arn for arn in list(kept) if f":{run.account}:" in arn]:
                del kept[arn]
