"""Serve one parent process, as `backporter run` does for itself.

The configuration comes as one line of JSON on stdin, and one line on stdout says whether the
executor is ready. It stops when stdin closes, which also happens when the parent is killed.

example: backporter-executor private < pipe
"""

import argparse
import json
import sys

from backporter_api.errors import ExecutorError

# The parent decides how much runs at once, and its jobs may wait on a person for any time.
_LIMITS = {"jobs": 4096, "checks": 4096, "min_free_disk_mb": 0, "idle_seconds": 2**32}


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no flags: a token must not be on a command line."""


def run(args: argparse.Namespace) -> int:
    from backporter_executor.config import parse_config
    from backporter_executor.server.serving import serving

    try:
        values = {"limits": _LIMITS, **json.loads(sys.stdin.readline() or "{}")}
        with serving(parse_config(values)):
            print(json.dumps({"ready": True}), flush=True)
            sys.stdin.read()
    except (ExecutorError, OSError) as error:
        code = error.code if isinstance(error, ExecutorError) else "ENVIRONMENT"
        print(json.dumps({"error": {"code": code, "message": str(error)}}), flush=True)
        return 3
    return 0
