"""Helps to replace the functions of other modules."""

from __future__ import annotations

import contextlib
import functools
import importlib.machinery
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


def unbound(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like a built-in function, and unlike a plain one, the result does not bind when a class holds it."""
    return functools.partial(function) if sys.version_info < (3, 10) else staticmethod(function)


class _Patcher:
    """An import hook that finds modules as usual, and patches each once it has run."""

    def __init__(self) -> None:
        self.patches: dict[str, Callable[[ModuleType], None]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path, target) if name in self.patches else None
        if spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            run = spec.loader.exec_module

            def run_and_patch(module: ModuleType) -> None:
                run(module)
                # A module of the handler's own may have the same name.
                with contextlib.suppress(AttributeError):
                    self.patches[name](module)

            vars(spec.loader)["exec_module"] = run_and_patch
        return spec


_patcher = _Patcher()
sys.meta_path.insert(0, _patcher)


def when_imported(name: str, patch: Callable[[ModuleType], None]) -> None:
    """Patches a module without importing it for a handler that never would."""
    if name in sys.modules:
        patch(sys.modules[name])
    else:
        _patcher.patches[name] = patch
