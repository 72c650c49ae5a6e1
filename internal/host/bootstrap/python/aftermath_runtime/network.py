"""Leads every connection to the process's port, and talks to the host there."""

from __future__ import annotations

import _socket
import os
import socket
import ssl
import struct
from typing import Any

# Keeps a busy machine, or a breakpoint, from passing a timeout that the run's clock has not reached.
GRACE_SECONDS = 86_400 if "AFTERMATH_DEBUG_PORT" in os.environ else 2
INTERNET = (socket.AF_INET, socket.AF_INET6)

_address = ""
_port = 0
# Clients that were made before the fork know the port by this address.
_first_address = os.environ["AWS_LAMBDA_RUNTIME_API"]


def attach() -> None:
    global _address
    _address = os.environ["AWS_LAMBDA_RUNTIME_API"]
    lead_to(int(_address.rpartition(":")[2]))


def lead_to(port: int) -> None:
    global _port
    _port = port


class Connection:
    """A small HTTP client for the host, out of reach of whatever a handler patches in http.client."""

    def __init__(self) -> None:
        self._socket = _socket.socket()
        self._socket.settimeout(None)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A reset leaves nothing in TIME_WAIT.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._socket.connect(("127.0.0.1", _port))

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def request(self, method: str, path: str, body: bytes = b"") -> tuple[dict[str, str], bytes]:
        self._socket.sendall(f"{method} {path} HTTP/1.1\r\nHost: {_address}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
        received = bytearray()
        while (end := received.find(b"\r\n\r\n")) < 0:
            received += self._receive()
        headers = dict(line.split(": ", 1) for line in received[:end].decode().split("\r\n")[1:])
        while len(received) < end + 4 + int(headers["Content-Length"]):
            received += self._receive()
        return headers, bytes(received[end + 4 :])

    def _receive(self) -> bytes:
        data = self._socket.recv(65536)
        if not data:
            os._exit(1)  # the host is gone
        return data


def _local(sock: socket.socket) -> tuple[str, int]:
    return ("127.0.0.1" if sock.family == socket.AF_INET else "::ffff:127.0.0.1", _port)


def _connect(self: socket.socket, address: Any) -> None:
    if self.family not in INTERNET:
        _socket.socket.connect(self, address)
        return
    timeout = self.gettimeout()
    _socket.socket.settimeout(self, None)
    try:
        _socket.socket.connect(self, _local(self))
        host = _text(address[0])
        target = f"[{host}]:{address[1]}" if ":" in host else f"{host}:{address[1]}"
        if self.type == socket.SOCK_STREAM and target not in (_address, _first_address):
            _socket.socket.sendall(self, f"\0{target}\n".encode())
    finally:
        _socket.socket.settimeout(self, timeout)


def _connect_ex(self: socket.socket, address: Any) -> int:
    try:
        _connect(self, address)
    except OSError as error:
        return error.errno or 1
    return 0


def _sendto(self: socket.socket, data: bytes, *rest: Any) -> int:
    if self.family in INTERNET:
        rest = (*rest[:-1], _local(self))
    return _socket.socket.sendto(self, data, *rest)


def _settimeout(self: socket.socket, seconds: float | None) -> None:
    if seconds and seconds != self.gettimeout() and os.environ.get("AFTERMATH_CLOCK"):
        seconds += GRACE_SECONDS
    _socket.socket.settimeout(self, seconds)


def _getaddrinfo(host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> list[Any]:
    """Resolves nothing: the name itself is the address, so that connect learns where it was meant to go."""
    service = _text(port or 0)
    number = int(service) if service.isdigit() else socket.getservbyname(service)
    return [(socket.AF_INET, type or socket.SOCK_STREAM, proto, "", (_text(host or "127.0.0.1"), number))]


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def install() -> None:
    authority = os.environ["SSL_CERT_FILE"]
    load = ssl.SSLContext.load_verify_locations

    def trust_authority(self: ssl.SSLContext, cafile: Any = None, capath: Any = None, cadata: Any = None) -> None:
        """Whatever bundle a client brings, the only server that it will meet is the tap."""
        if os.path.getsize(authority):
            load(self, authority)

    replacements: list[tuple[object, str, object]] = [
        (socket.socket, "connect", _connect),
        (socket.socket, "connect_ex", _connect_ex),
        (socket.socket, "sendto", _sendto),
        (socket.socket, "settimeout", _settimeout),
        (socket, "getaddrinfo", _getaddrinfo),
        (socket, "gethostbyname", lambda _: "127.0.0.1"),
        (socket, "gethostbyname_ex", lambda name: (name, [], ["127.0.0.1"])),
        (socket, "gethostbyaddr", lambda address: ("localhost", [], [address])),
        (ssl.SSLContext, "load_verify_locations", trust_authority),
        (ssl.SSLContext, "set_default_verify_paths", trust_authority),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement)
