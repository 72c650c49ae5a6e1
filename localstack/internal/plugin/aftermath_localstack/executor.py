"""Runs a function by handing its invocation to the harness, in place of a second container."""

from typing import Any

from localstack.services.lambda_.invocation.lambda_models import InvocationResult
from localstack.services.lambda_.invocation.plugins import RuntimeExecutorPlugin
from localstack.services.lambda_.invocation.runtime_executor import RuntimeExecutor

from .run import RUNS


class Executor(RuntimeExecutor):
    def invoke(self, payload: dict[str, str]) -> Any:
        job = RUNS[self.function_version.id.account].job
        if job is None:
            raise RuntimeError("only a run's pollers can invoke its functions")
        ticket = job.park({**payload, "function": self.function_version.id.unqualified_arn()})
        return InvocationResult(payload["invoke-id"], ticket.payload, ticket.failed, logs="")

    def start(self, env_vars: dict[str, str]) -> None:
        pass

    def stop(self) -> None:
        pass

    def get_address(self) -> str:
        return ""

    def get_endpoint_from_executor(self) -> str:
        return ""

    def get_runtime_endpoint(self) -> str:
        return ""

    def get_logs(self) -> str:
        return ""

    @classmethod
    def prepare_version(cls, function_version: Any) -> None:
        pass

    @classmethod
    def cleanup_version(cls, function_version: Any) -> None:
        pass


class ExecutorPlugin(RuntimeExecutorPlugin):
    name = "aftermath"

    def load(self, *args: Any, **kwargs: Any) -> type[Executor]:
        return Executor
