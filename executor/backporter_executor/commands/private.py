"""Serve one parent process, as `backporter run` does for itself.

The configuration comes as one line of JSON on stdin, and one line on stdout says whether the
executor is ready. It stops when stdin closes, which also happens when the parent is killed.

example: backporter-executor private < pipe
"""

import argparse
import json
import sys

from backporter_api.errors import ExecutorError


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no flags: a token must not be on a command line."""


def run(args: argparse.Namespace) -> int:
    from backporter_executor.config import parse_config
    from backporter_executor.server.serving import serving

    try:
        with serving(parse_config(json.loads(sys.stdin.readline() or "null"))):
            print(json.dumps({"ready": True}), flush=True)
            sys.stdin.read()
    except (ExecutorError, OSError) as error:
        code = error.code if isinstance(error, ExecutorError) else "ENVIRONMENT"
        print(json.dumps({"error": {"code": code, "message": str(error)}}), flush=True)
        return 3
    return 0
