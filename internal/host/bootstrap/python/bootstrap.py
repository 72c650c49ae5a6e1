"""Runs a Python handler. With an argument, it preloads the handler and forks a process on request."""

import json
import os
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

    handler = zygote.serve(**json.loads(sys.argv.pop())) if len(sys.argv) > 1 else None
    clock.attach()
    files.attach()
    network.attach()
    if "AFTERMATH_DEBUG_PORT" in os.environ:
        debug.wait(int(os.environ["AFTERMATH_DEBUG_PORT"]))
    runtime.run(handler)


main()
