"""Starting and stopping the server."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from backporter_api.errors import Code, ExecutorError
from backporter_api.limits import MAX_MESSAGE_BYTES
from backporter_api.methods import SERVICE
from backporter_executor.config import Config
from backporter_executor.git.process import git_version
from backporter_executor.server.handlers import Handlers
from backporter_executor.server.service import Service

_THREADS = 64


@contextlib.contextmanager
def serving(config: Config) -> Iterator[None]:
    """Serve until the block ends. Open jobs stay on disk for the next executor."""
    git_version()
    if config.socket is None:
        raise ExecutorError(Code.INVALID_ARGUMENT, "listen must be unix:PATH")
    with _sole_use_of(config.state_dir):
        service = Service(config)
        service.jobs.restore()
        options = [("grpc.max_receive_message_length", MAX_MESSAGE_BYTES)]
        server = grpc.server(ThreadPoolExecutor(_THREADS), options=options)
        Handlers(service, config.token).add_to(server)
        _add_health_and_reflection(server)
        _listen(server, config.socket)
        server.start()
        try:
            yield
        finally:
            server.stop(grace=None).wait()
            service.jobs.suspend()


@contextlib.contextmanager
def _sole_use_of(state_dir: Path) -> Iterator[None]:
    state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (state_dir / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ExecutorError(Code.BUSY, f"another executor is using {state_dir}") from None
        yield


def _add_health_and_reflection(server: grpc.Server) -> None:
    status = health.HealthServicer()
    status.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    names = SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME
    reflection.enable_server_reflection(names, server)


def _listen(server: grpc.Server, socket: Path) -> None:
    socket.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    mask = os.umask(0o177)
    try:
        server.add_insecure_port(f"unix:{socket}")
    except RuntimeError as error:
        raise ExecutorError(Code.ENVIRONMENT, f"cannot listen on {socket}") from error
    finally:
        os.umask(mask)
