"""Calls to an executor, with gRPC's failures translated at this one boundary."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc

from backporter_api.errors import CODE_METADATA_KEY, Code, ExecutorError
from backporter_api.limits import MAX_MESSAGE_BYTES
from backporter_api.methods import Method
from backporter_api.text import one_line
from backporter_api.v1.executor_pb2_grpc import ExecutorServiceStub

OnProgress = Callable[[str], None]

_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
]
_RETRY_PAUSE_SECONDS = 0.1
_WITHOUT_OUR_CODE = {
    grpc.StatusCode.CANCELLED: Code.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED: Code.UNAVAILABLE,
    grpc.StatusCode.RESOURCE_EXHAUSTED: Code.TOO_LARGE,
    grpc.StatusCode.UNAVAILABLE: Code.UNAVAILABLE,
    grpc.StatusCode.UNIMPLEMENTED: Code.UNSUPPORTED,
}


@dataclass(frozen=True)
class TlsFiles:
    """PEM files: the authority that signed the executor, and this client's certificate and key."""

    ca: Path
    cert: Path
    key: Path

    def credentials(self) -> grpc.ChannelCredentials:
        try:
            ca, key, cert = (Path(path).read_bytes() for path in (self.ca, self.key, self.cert))
        except OSError as error:
            problem = f"cannot read {error.filename}: {error.strerror}"
            raise ExecutorError(Code.INVALID_ARGUMENT, problem) from error
        return grpc.ssl_channel_credentials(ca, key, cert)


class Channel:
    def __init__(
        self, address: str, tls: TlsFiles | None, token: str | None, reconnect_seconds: float
    ) -> None:
        if address.startswith("unix:"):
            self._channel = grpc.insecure_channel(address, _OPTIONS)
        elif tls:
            self._channel = grpc.secure_channel(address, tls.credentials(), _OPTIONS)
        else:
            problem = f"{address} is not unix:PATH, so it needs a CA, a certificate and a key"
            raise ExecutorError(Code.INVALID_ARGUMENT, problem)
        self._address = address
        self._stub = ExecutorServiceStub(self._channel)
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._reconnect_seconds = reconnect_seconds
        self._was_answered = False

    def close(self) -> None:
        self._channel.close()

    def call(self, method: Method, request: Any, on_progress: OnProgress | None = None) -> Any:
        """The reply, or the last of a stream. A list of requests is sent as a stream.

        Every call is safe to repeat, so one that loses its connection is sent again. An executor
        that has never answered is not waited for: that is a wrong address or certificate.
        """
        give_up_at = None
        while True:
            try:
                reply = self._attempt(method, request, on_progress)
            except grpc.RpcError as failure:
                error = self._translate(failure)
                give_up_at = give_up_at or time.monotonic() + self._reconnect_seconds
                may_return = error.code == Code.UNAVAILABLE and self._was_answered
                if not may_return or time.monotonic() >= give_up_at:
                    raise error from None
                time.sleep(_RETRY_PAUSE_SECONDS)
            else:
                self._was_answered = True
                return reply

    def _attempt(self, method: Method, request: Any, on_progress: OnProgress | None) -> Any:
        send = getattr(self._stub, method.name)
        answer = send(iter(request) if isinstance(request, list) else request, None, self._metadata)
        if not method.streams_reply:
            return answer
        try:
            for message in answer:
                if message.HasField("receipt"):
                    return message
                if on_progress:
                    on_progress(one_line(message.progress, 400))
        finally:
            answer.cancel()  # on Ctrl-C, this is what stops the check
        raise ExecutorError(Code.BAD_REPLY, f"{method.name} ended without a result")

    def _translate(self, failure: Any) -> ExecutorError:
        named = dict(failure.trailing_metadata() or ()).get(CODE_METADATA_KEY, "")
        message = one_line(failure.details() or failure.code().name)
        if named in Code.__members__:
            return ExecutorError(Code(named), message)
        code = _WITHOUT_OUR_CODE.get(failure.code(), Code.INTERNAL)
        if code == Code.UNAVAILABLE:
            message = f"cannot reach the executor at {self._address}: {message}"
        return ExecutorError(code, message)
