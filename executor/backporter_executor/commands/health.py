"""Exit 0 if the executor of a configuration file is serving, and 3 if it is not.

Run it as the executor's user. It needs no certificate: it asks through the state folder.

example: backporter-executor health --config executor.toml
"""

import argparse
from pathlib import Path
from typing import Any

from backporter_api.errors import Code, ExecutorError

_TIMEOUT_SECONDS = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, required=True, metavar="FILE", help="as for serve")


def run(args: argparse.Namespace) -> int:
    import grpc
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    from backporter_executor.config import load_config
    from backporter_executor.server.listening import inner_socket

    state_dir = load_config(args.config).state_dir
    try:
        with inner_socket(state_dir) as path, grpc.insecure_channel(f"unix:{path}") as channel:
            stub: Any = health_pb2_grpc.HealthStub(channel)
            stub.Check(health_pb2.HealthCheckRequest(), timeout=_TIMEOUT_SECONDS)
    except (grpc.RpcError, FileNotFoundError):
        raise ExecutorError(Code.UNAVAILABLE, f"no executor is serving {state_dir}") from None
    print("serving")
    return 0
