"""Helps functions of ours to pass for the built-in ones that they replace."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any


def unbound(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like a built-in function, and unlike a plain one, the result does not bind when a class holds it."""
    return functools.partial(function) if sys.version_info < (3, 10) else staticmethod(function)
