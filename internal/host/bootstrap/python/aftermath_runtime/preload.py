"""Loads the libraries that a function's processes can share without any of them noticing."""

from __future__ import annotations

import contextlib
import importlib
import importlib.machinery
import re
import sys
import sysconfig

from . import rehearsal

# Packages whose import makes nothing that ought to differ between processes.
LIBRARIES = {
    "aws_lambda_powertools", "aws_xray_sdk", "boto3", "botocore", "certifi", "charset_normalizer", "dateutil", "httpx", "idna", "jmespath",
    "jsonschema", "pydantic", "pydantic_core", "pynamodb", "requests", "s3transfer", "simplejson", "urllib3", "yaml",
}  # fmt: skip
# Modules that are otherwise imported by the first call or the first error.
LATE_IMPORTS = ["encodings.idna", "encodings.ascii", "linecache", "netrc", "uuid", "_strptime"]
TRACER = re.compile(r"aws_xray_sdk|aws_lambda_powertools.*\.Tracer$")
# What X-Ray imports when it is asked to patch. Nothing is patched until then.
TRACING_IMPORTS = ["aws_xray_sdk.core", *(f"aws_xray_sdk.ext.{name}" for name in ("botocore", "httplib", "requests", "sqlite3"))]
STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def libraries(imports: list[str], services: list[str], methods: list[str]) -> None:
    if any(TRACER.match(name) for name in imports):
        imports = imports + TRACING_IMPORTS
    for name in imports + LATE_IMPORTS:
        if is_shareable(name):
            # What fails here fails again in the handler's own import, and is reported there.
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    if "botocore.session" in sys.modules:
        with contextlib.suppress(Exception):
            rehearsal.rehearse(services, methods)


def is_shareable(module: str) -> bool:
    top = module.partition(".")[0]
    if top in LIBRARIES:
        return True
    spec = importlib.machinery.PathFinder.find_spec(top)
    return bool(spec and spec.origin and spec.origin.startswith(STANDARD_LIBRARY) and "-packages" not in spec.origin)
