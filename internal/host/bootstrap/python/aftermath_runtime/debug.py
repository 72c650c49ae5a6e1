"""Waits for a debugger."""

from __future__ import annotations

import importlib
import os


def wait(port: int) -> None:
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"
    debugpy = importlib.import_module("debugpy")
    # A separate adapter would be reached by a connection, and every connection leads to the tap.
    debugpy.configure(subProcess=False)
    debugpy.listen(("127.0.0.1", port), in_process_debug_adapter=True)
    debugpy.wait_for_client()
