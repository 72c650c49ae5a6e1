"""Tells the host which lines run, as each first does, so that a process that is killed loses none. cover.go reads it."""

from __future__ import annotations

import dis
import json
import os
import sys
import threading
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from .sites import NOT_THE_HANDLER

_reached: dict[str, set[int]] = {}
_libraries: set[str] = set()
_list = -1


def _lines_of(code: CodeType) -> Iterator[int]:
    yield from (line for _, line in dis.findlinestarts(code) if line)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _lines_of(constant)


def _tell(**record: object) -> None:
    os.write(_list, json.dumps(record).encode() + b"\n")


def _on_call(frame: FrameType, event: str, argument: object) -> Any:
    file = frame.f_code.co_filename
    if file in _libraries:
        return None
    if file not in _reached:
        if file.startswith((*NOT_THE_HANDLER, os.environ["AFTERMATH_INSTALLED"])):
            _libraries.add(file)
            return None
        # The first code of a file to run is the module's, which holds all the rest.
        _reached[file] = set()
        _tell(file=file, code=sorted(set(_lines_of(frame.f_code))))
    return _on_line


def _on_line(frame: FrameType, event: str, argument: object) -> Any:
    reached = _reached[frame.f_code.co_filename]
    if event == "line" and frame.f_lineno not in reached:
        reached.add(frame.f_lineno)
        _tell(file=frame.f_code.co_filename, reached=[frame.f_lineno])
    return _on_line


def install() -> None:
    global _list
    _list = os.open(os.environ["AFTERMATH_COVER"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    threading.settrace(_on_call)
    sys.settrace(_on_call)
