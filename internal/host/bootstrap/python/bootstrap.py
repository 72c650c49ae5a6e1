"""Runs a Python handler. With an argument, it preloads the handler and forks a process on request."""

import functools
import json
import os
import random
import site
import sys

from aftermath_runtime import children, clock, debug, files, network, runtime, sites, watch


def main() -> None:
    site.setquit()
    # Lambda's order: the function, its layers, then the standard library and the bundled SDK.
    own = os.environ["AFTERMATH_PATH"].split(os.pathsep)
    if len(sys.argv) > 1:
        from aftermath_runtime import zygote
    watch.install()
    clock.install()
    files.install()
    network.install()
    sites.install()
    children.install()
    runtime.configure_logging()
    if os.environ["AFTERMATH_COVER"]:
        from aftermath_runtime import cover

        cover.install()
    sys.path[:1] = own

    if len(sys.argv) > 1:
        runtime.run(functools.partial(zygote.load_handler, begin, **json.loads(sys.argv.pop())))
    begin()
    runtime.run(runtime.load_handler)


def begin() -> None:
    """Takes on all that is this process's own."""
    clock.attach()
    files.attach()
    network.attach()
    if "AFTERMATH_DEBUG_PORT" in os.environ:
        debug.wait(int(os.environ["AFTERMATH_DEBUG_PORT"]))
    random.seed(int(os.environ["AFTERMATH_SEED"]))


main()
