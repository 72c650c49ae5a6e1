"""Makes the handler's calls once before the fork, on a client that is then thrown away.

botocore works out a service's shapes, errors and endpoint at first use, which would otherwise be most of each process's cost.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import socket
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import Any

from . import network

# Python adapts a function's code to its first few calls, and each fork would have to copy the pages that it changes.
ROUNDS = 3


def rehearse(services: list[str], methods: list[str]) -> None:
    _share_models()
    _share_hook_checks()
    config = importlib.import_module("botocore.config").Config(retries={"total_max_attempts": 1}, parameter_validation=False, read_timeout=1)
    examples = importlib.import_module("botocore.utils").ArgumentGenerator(use_member_names=True)
    session = importlib.import_module("boto3").Session()
    with _refusing_server():
        for service in services:
            with contextlib.suppress(Exception), contextlib.closing(session.client(service, config=config)) as client:
                for method in sorted(client.meta.method_to_api_mapping.keys() & methods) * ROUNDS:
                    shape = client.meta.service_model.operation_model(client.meta.method_to_api_mapping[method]).input_shape
                    try:
                        getattr(client, method)(**_filled(examples.generate_skeleton(shape)) if shape else {})
                    except Exception:
                        traceback.format_exc()
                if "get_paginator" in methods:
                    client.can_paginate(next(iter(client.meta.method_to_api_mapping)))
                if "resource" in methods:
                    session.resource(service)


def _filled(example: Any) -> Any:
    """botocore's examples have None for bytes, which it cannot send."""
    if isinstance(example, dict):
        return {name: _filled(value) for name, value in example.items()}
    if isinstance(example, list):
        return [_filled(value) for value in example]
    return b"" if example is None else example


def _share_models() -> None:
    """Has all clients share what they read of a service's description, which none of them changes."""
    sessions: Any = sys.modules["botocore.session"]
    sessions.create_loader = functools.cache(sessions.create_loader)
    creator = sys.modules["botocore.client"].ClientCreator
    load = creator._load_service_model
    models: dict[object, object] = {}

    def load_once(self: Any, *args: Any, **named: Any) -> object:
        key = (self._loader, *args, *named.items())
        if key not in models:
            models[key] = load(self, *args, **named)
        return models[key]

    creator._load_service_model = load_once


def _share_hook_checks() -> None:
    """Each session and client works out the same things about the same hundred hooks, which is most of what a new one costs."""
    hooks: Any = sys.modules["botocore.hooks"]
    init, accepts_kwargs = hooks.EventAliaser.__init__, hooks.accepts_kwargs
    aliased: dict[str, str] = {}

    def init_with_shared_names(self: Any, *args: Any, **named: Any) -> None:
        init(self, *args, **named)
        if self._event_aliases == hooks.EVENT_ALIASES:
            self._alias_name_cache = aliased

    def accepts_kwargs_at_a_glance(hook: Any) -> object:
        flags = hook.__code__.co_flags if hasattr(hook, "__code__") else 0
        return flags & inspect.CO_VARKEYWORDS or accepts_kwargs(hook)

    hooks.EventAliaser.__init__, hooks.accepts_kwargs = init_with_shared_names, accepts_kwargs_at_a_glance


@contextlib.contextmanager
def _refusing_server() -> Iterator[None]:
    """Stands in for the host, and answers every request with an error."""
    over = threading.Event()

    def serve() -> None:
        while True:
            with server.accept()[0] as connection, contextlib.suppress(OSError):
                if over.is_set():
                    return
                connection.recv(1 << 16)
                connection.sendall(b'HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: 15\r\n\r\n{"__type": "X"}')
                while connection.recv(1 << 16):
                    pass

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve)
        thread.start()
        network.lead_to(server.getsockname()[1])
        try:
            yield
        finally:
            over.set()
            socket.create_connection(server.getsockname()).close()
            thread.join()
            network.lead_to(0)
