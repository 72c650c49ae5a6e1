"""Reads a handler's source, without running it, to find what it imports and what must be installed.

It takes a question as JSON and prints pythonSurvey of python.go.
"""

from __future__ import annotations

import ast
import importlib
import importlib.machinery
import json
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SDK = {"boto3", "botocore", "s3transfer", "jmespath", "dateutil", "urllib3", "six"}
POWERTOOLS = {"aws_lambda_powertools", "aws_xray_sdk", "pydantic", "pydantic_settings", "fastjsonschema", "typing_extensions"}
# Modules that are not named after their distribution.
DISTRIBUTIONS = {
    "yaml": "pyyaml", "dateutil": "python_dateutil", "jwt": "pyjwt", "PIL": "pillow", "bs4": "beautifulsoup4",
    "dotenv": "python_dotenv", "ulid": "python_ulid", "jose": "python_jose", "attr": "attrs", "opensearchpy": "opensearch_py",
}  # fmt: skip
# Services that a library makes clients for, out of sight of the handler's source.
IMPLIED_SERVICES = {"idempotency": "dynamodb", "pynamodb": "dynamodb", "parameters": "ssm"}


class Source:
    """The function's own modules that its handler can reach."""

    def __init__(self, path: list[str]) -> None:
        self.path = [Path(folder) for folder in path]
        self.imports: set[str] = set()
        self.services: set[str] = set()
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


def canonical(requirement: str) -> str:
    return re.sub(r"[-_.]+", "_", re.split(r"[^\w.-]", requirement)[0]).lower()


class Declared:
    """The requirements that a project declares. The first to name a distribution wins."""

    def __init__(self) -> None:
        self.requirements: dict[str, str] = {}
        self.options: list[str] = []
        self.local: list[str] = []
        self.notes: list[str] = []
        self._seen: set[Path] = set()

    def read(self, folder: Path) -> None:
        if (folder / "requirements.txt").is_file():
            self._read_requirements(folder / "requirements.txt")
        for name in ("pyproject.toml", "Pipfile"):
            if (folder / name).is_file():
                self._read_toml(folder / name)

    def _add(self, requirement: str) -> None:
        self.requirements.setdefault(canonical(requirement), requirement)

    def _read_requirements(self, file: Path) -> None:
        if file.resolve() in self._seen:
            return
        self._seen.add(file.resolve())
        content = file.read_bytes()
        # PowerShell's redirection writes UTF-16, which pip reads too.
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")
        for raw in re.sub(r"\\\r?\n", " ", text).splitlines():
            line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+|^\s*(-e|--editable)\s", "", raw).strip()
            if included := re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", line):
                self._read_requirements(file.parent / included[1])
            elif line.startswith((".", "/")) and (file.parent / line).is_dir():
                # Installing a folder would leave build files in it.
                folder = (file.parent / line).resolve()
                self.local += [str(folder / "src"), str(folder)]
                self.read(folder)
            elif line.startswith((".", "/")):
                self.requirements.setdefault(canonical(Path(line).name.partition("-")[0]), str((file.parent / line).resolve()))
            elif line.startswith(("-i", "--index-url", "--extra-index-url", "--trusted-host", "--pre")):
                self.options.append(line)
            elif line and not line.startswith("-"):
                self._add(line)

    def _read_toml(self, file: Path) -> None:
        try:
            toml = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli")
            document = toml.loads(file.read_text(encoding="utf-8-sig"))
        except (ImportError, ValueError) as error:
            self.notes.append(f"{file} was not read: {error}")
            return
        for requirement in document.get("project", {}).get("dependencies", []):
            self._add(requirement)
        tables = {**document.get("packages", {}), **document.get("tool", {}).get("poetry", {}).get("dependencies", {})}
        for name, spec in tables.items():
            if name != "python":
                self._add(from_table(name, spec))


def from_table(name: str, spec: Any) -> str:
    """Writes a dependency of Poetry or Pipenv as a requirement."""
    table = spec if isinstance(spec, dict) else {"version": spec if isinstance(spec, str) else "*"}
    version = table.get("version", "*").strip()
    if caret := re.fullmatch(r"\^((?:0\.)*\d+)(.*)", version):
        version = f">={caret[1]}{caret[2]},=={caret[1]}.*"
    elif tilde := re.fullmatch(r"~(\d+(?:\.\d+)?)(.*)", version):
        version = f">={tilde[1]}{tilde[2]},=={tilde[1]}.*"
    elif version[:1].isdigit():
        version = "==" + version
    extras = f"[{','.join(table['extras'])}]" if table.get("extras") else ""
    return name + extras + ("" if version == "*" else version)


def choose(source: Source, declared: dict[str, str], own: set[str], powertools: bool) -> set[str]:
    """Picks the requirements that provide the modules which the function lacks."""
    chosen: set[str] = set()
    unexplained = source.imports_by_name
    missing = source.missing()
    for module in missing:
        name = DISTRIBUTIONS.get(module, module.lower())
        matching = [declared[n] for n in (name, f"{name}_binary", f"python_{name}", f"py{name}") if n in declared]
        if matching:
            chosen.add(matching[0])
        elif powertools and module in POWERTOOLS:
            chosen.add("aws-lambda-powertools[all]")
        elif module not in SDK:
            unexplained = True
    if unexplained:
        chosen |= {declared[name] for name in own} - {declared.get(name.lower()) for name in source.vendored}
    # Lambda bundles the SDK, so libraries use it without declaring it.
    uses_libraries = bool(missing) or any(module.partition(".")[0] in source.vendored for module in source.imports)
    needs_sdk = missing & SDK or (uses_libraries and (chosen or source.vendored))
    if needs_sdk and "boto3" not in source.vendored:
        chosen.add(declared.get("boto3", "boto3"))
    # Lambda's SDK came with six, which generated event bindings import. A newer SDK does not bring it.
    if "six" in missing:
        chosen.add(declared.get("six", "six"))
    return chosen


def survey(handler: str, path: list[str], manifests: list[str], powertools: bool) -> dict[str, object]:
    declared = Declared()
    own: set[str] = set()
    for folder in manifests:
        is_above = Path(folder) in Path(manifests[0]).parents
        before = set(declared.requirements)
        declared.read(Path(folder))
        if not is_above or not own:
            own |= set(declared.requirements) - before
    source = Source(path + declared.local)
    source.follow(handler.replace("/", ".").rpartition(".")[0], source.path)
    chosen = choose(source, declared.requirements, own, powertools)
    pins = [r for name, r in declared.requirements.items() if name in own and r not in chosen and re.fullmatch(r"[\w.-]+ *[=<>~!][^@\[]*", r)]
    implied = {service for word, service in IMPLIED_SERVICES.items() if any(word in module for module in source.imports)}
    return {
        "imports": sorted(source.imports),
        "services": sorted(source.services | implied),
        "hashes": source.hashes,
        "install": sorted(chosen),
        "options": declared.options,
        "constraints": sorted(pins),
        "local": declared.local,
        "notes": declared.notes,
    }


if __name__ == "__main__":
    try:
        print(json.dumps(survey(**json.loads(sys.argv[1]))))
    except OSError as failure:
        sys.exit(str(failure))
