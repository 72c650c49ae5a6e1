"""Aftermath's plugin for LocalStack.

It hands invocations to the harness, lends LocalStack each run's clock, says when its pollers poll,
watches what it delivers, and denies deliveries. What is delivered, deleted, retried or dead-lettered
stays LocalStack's decision: mending it here would leave Aftermath with no second opinion.
"""

from localstack.runtime import hooks


@hooks.on_infra_start(name="aftermath")
def start() -> None:
    # LocalStack's services can be imported only once its runtime exists.
    from . import calls, clock, leases, routes, sources, watch

    clock.install()
    sources.install()
    watch.install()
    calls.install()
    routes.install()
    leases.install()
