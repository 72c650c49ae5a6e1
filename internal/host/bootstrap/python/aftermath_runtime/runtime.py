"""Loads the handler and serves it the Runtime API (RT-1 to RT-3)."""

from __future__ import annotations

import decimal
import importlib
import json
import logging
import os
import sys
import time
import traceback
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

from . import network

Handler = Callable[[Any, "LambdaContext"], Any]

API = "/2018-06-01/runtime"
IMPORT_REMEDY = "If it is a package, declare it in the function's requirements.txt or in a layer of the template."

_request_id = ""


class LambdaContext:
    def __init__(self, headers: dict[str, str]) -> None:
        self.aws_request_id = headers["Lambda-Runtime-Aws-Request-Id"]
        self.invoked_function_arn = headers["Lambda-Runtime-Invoked-Function-Arn"]
        self.function_name = os.environ.get("AWS_LAMBDA_FUNCTION_NAME")
        self.function_version = os.environ.get("AWS_LAMBDA_FUNCTION_VERSION")
        self.memory_limit_in_mb = os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE")
        self.log_group_name = os.environ.get("AWS_LAMBDA_LOG_GROUP_NAME")
        self.log_stream_name = os.environ.get("AWS_LAMBDA_LOG_STREAM_NAME")
        self.identity = SimpleNamespace(cognito_identity_id=None, cognito_identity_pool_id=None)
        self.client_context = None
        self.tenant_id = None
        self._deadline_ms = int(headers["Lambda-Runtime-Deadline-Ms"])

    def get_remaining_time_in_millis(self) -> int:
        return max(0, self._deadline_ms - time.time_ns() // 1_000_000)

    def log(self, message: object) -> None:
        sys.stdout.write(str(message))


class RuntimeFault(Exception):
    """A failure that Lambda reports under a name of its own."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def configure_logging() -> None:
    """Gives the root logger a handler, as Lambda does; code relies on it to have its lines printed."""

    def add_request_id(record: logging.LogRecord) -> bool:
        record.aws_request_id = _request_id
        return True

    handler = logging.StreamHandler(sys.stdout)
    handler.addFilter(add_request_id)
    handler.setFormatter(logging.Formatter("[%(levelname)s]\t%(asctime)s.%(msecs)03dZ\t%(aws_request_id)s\t%(message)s", "%Y-%m-%dT%H:%M:%S"))
    logging.getLogger().addHandler(handler)


def load_handler() -> Handler:
    name = os.environ["_HANDLER"]
    module_name, _, function_name = name.replace("/", ".").lstrip(".").rpartition(".")
    if not module_name:
        raise RuntimeFault("Runtime.MalformedHandlerName", f"Bad handler '{name}': write it as module.function")
    try:
        module = importlib.import_module(module_name)
    except ImportError as error:
        remedy = "Check the function's Handler and CodeUri." if f"{module_name}.".startswith(f"{error.name}.") else IMPORT_REMEDY
        raise RuntimeFault("Runtime.ImportModuleError", f"Unable to import module '{module_name}': {error}. {remedy}") from error
    except SyntaxError as error:
        raise RuntimeFault("Runtime.UserCodeSyntaxError", f"Syntax error in module '{module_name}': {error}") from error
    handler: Handler | None = getattr(module, function_name, None)
    if handler is None:
        raise RuntimeFault("Runtime.HandlerNotFound", f"Handler '{function_name}' missing on module '{module_name}'")
    return handler


def run(load: Callable[[], Handler]) -> NoReturn:
    try:
        handler = load()
    except Exception as error:
        network.Connection().request("POST", f"{API}/init/error", _report(error))
        os._exit(1)
    host = network.Connection()
    while True:
        _invoke(host, handler)


def _invoke(host: network.Connection, handler: Handler) -> None:
    global _request_id
    headers, payload = host.request("GET", f"{API}/invocation/next")
    context = LambdaContext(headers)
    _request_id = context.aws_request_id
    os.environ["_X_AMZN_TRACE_ID"] = headers["Lambda-Runtime-Trace-Id"]
    try:
        outcome, body = "response", _marshal(handler(_unmarshal(payload), context))
    except Exception as error:
        outcome, body = "error", _report(error)
    except SystemExit as stop:
        # The interpreter would first wait for the handler's other threads.
        if stop.code is not None and not isinstance(stop.code, int):
            print(stop.code)
        os._exit(stop.code if isinstance(stop.code, int) else int(stop.code is not None))
    host.request("POST", f"{API}/invocation/{_request_id}/{outcome}", body)


def _unmarshal(payload: bytes) -> Any:
    try:
        return json.loads(payload or b"{}")
    except ValueError as error:
        raise RuntimeFault("Runtime.UnmarshalError", f"Unable to unmarshal input: {error}") from None


def _marshal(result: object) -> bytes:
    def number(value: object) -> float:
        if isinstance(value, decimal.Decimal):
            return float(value)
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")

    if isinstance(result, bytes):
        return result
    try:
        return json.dumps(result, default=number).encode()
    except (TypeError, ValueError) as error:
        raise RuntimeFault("Runtime.MarshalError", f"Unable to marshal response: {error}") from None


def _report(error: Exception) -> bytes:
    """Logs an error and returns it as Lambda's JSON."""
    kind = error.kind if isinstance(error, RuntimeFault) else type(error).__name__
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(("<frozen", os.path.dirname(__file__)))]
    stack = traceback.format_list(frames)
    print(f"[ERROR] {kind}: {error}\n{''.join(stack)}", end="")
    return json.dumps({"errorMessage": str(error), "errorType": kind, "requestId": _request_id, "stackTrace": stack}).encode()
