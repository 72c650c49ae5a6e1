"""Reads a handler's source, without running it, to find what it imports and lacks.

It takes a question as JSON and prints pythonSurvey of python.go.
"""

from __future__ import annotations

import ast
import importlib.machinery
import json
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

# Services that a library makes clients for, out of sight of the handler's source.
IMPLIED_SERVICES = {"idempotency": "dynamodb", "pynamodb": "dynamodb", "parameters": "ssm"}


class Source:
    """The function's own modules that its handler can reach."""

    def __init__(self, path: list[str]) -> None:
        self.path = [Path(folder) for folder in path]
        self.imports: set[str] = set()
        self.services: set[str] = set()
        self.methods: set[str] = set()
        self.hashes = False
        self.imports_by_name = False
        self._seen: set[Path] = set()
        # Packages that pip has put beside the code are not the function's own.
        self.vendored = {
            re.split(r"[/,.]", line)[0]
            for folder in self.path
            for record in folder.glob("*.dist-info/RECORD")
            for line in record.read_text(errors="replace").splitlines()
        }

    def follow(self, module: str, roots: list[Path] | None = None) -> None:
        parts = [part for part in module.split(".") if part]
        found = False
        for root in roots or ([] if not parts or parts[0] in self.vendored else self.path):
            for depth in range(1, len(parts) + 1):
                base = root.joinpath(*parts[:depth])
                for file in (base / "__init__.py", base.with_name(base.name + ".py")):
                    if file.is_file():
                        found = True
                        self._read(file)
        if not found and not roots and parts:
            self.imports.add(module)

    def missing(self) -> set[str]:
        tops = {module.partition(".")[0] for module in self.imports} - self.vendored
        return {top for top in tops if not is_standard(top) and not any(any((root / top).glob("**/*.py")) for root in self.path)}

    def _read(self, file: Path) -> None:
        if file in self._seen:
            return
        self._seen.add(file)
        try:
            tree = ast.parse(file.read_bytes())
        except (SyntaxError, ValueError):
            return  # the import reports it, as Lambda would
        for node in executed(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self.follow(alias.name)
            elif isinstance(node, ast.ImportFrom):
                roots = [file.parents[node.level - 1]] if 0 < node.level <= len(file.parents) else None
                for name in ["", *(alias.name for alias in node.names)]:
                    self.follow(f"{node.module or ''}.{name}".strip("."), roots)
            elif isinstance(node, ast.Call):
                self._note_call(node)

    def _note_call(self, call: ast.Call) -> None:
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
        if isinstance(call.func, ast.Attribute):
            self.methods.add(call.func.attr)
        self.hashes |= name == "hash"
        self.imports_by_name |= name in ("import_module", "__import__")
        if name and name.endswith(("client", "resource")):
            for argument in call.args[:1] + [keyword.value for keyword in call.keywords if keyword.arg == "service_name"]:
                if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
                    self.services.add(argument.value)


def executed(node: ast.AST) -> Iterator[ast.AST]:
    """Walks a tree, but for the blocks that only a type checker or a script's user would enter."""
    yield node
    skipped = isinstance(node, ast.If) and re.fullmatch(r"(\w+\.)?TYPE_CHECKING|__name__ == '__main__'", ast.unparse(node.test))
    for child in node.orelse if skipped and isinstance(node, ast.If) else ast.iter_child_nodes(node):
        yield from executed(child)


def is_standard(name: str) -> bool:
    library = sysconfig.get_path("stdlib")
    return (
        name in sys.builtin_module_names
        or name in getattr(sys, "stdlib_module_names", ())
        or importlib.machinery.PathFinder.find_spec(name, [library, os.path.join(library, "lib-dynload")]) is not None
    )


def survey(handler: str, path: list[str]) -> dict[str, object]:
    source = Source(path)
    source.follow(handler.replace("/", ".").rpartition(".")[0], source.path)
    implied = {service for word, service in IMPLIED_SERVICES.items() if any(word in module for module in source.imports)}
    return {
        "imports": sorted(source.imports),
        "missing": sorted(source.missing()),
        "vendored": sorted(source.vendored),
        "importsByName": source.imports_by_name,
        "services": sorted(source.services | implied),
        "methods": sorted(source.methods),
        "hashes": source.hashes,
    }


if __name__ == "__main__":
    try:
        print(json.dumps(survey(**json.loads(sys.argv[1]))))
    except OSError as failure:
        sys.exit(str(failure))
