"""gRPC handlers for every RPC: who is calling, progress, cancellation, and errors as statuses."""

import errno
import hmac
import logging
import queue
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, NoReturn

import grpc

from backporter_api.errors import CODE_METADATA_KEY, Code, ExecutorError
from backporter_api.methods import METHODS, SERVICE, Method
from backporter_api.text import one_line
from backporter_executor.checks.model import Watch
from backporter_executor.server.service import Caller, Service

log = logging.getLogger(__name__)

_MAX_QUEUED_LINES = 64
_STATUSES = {
    Code.INVALID_ARGUMENT: grpc.StatusCode.INVALID_ARGUMENT,
    Code.BAD_PATCH: grpc.StatusCode.INVALID_ARGUMENT,
    Code.UNKNOWN_WORKSPACE: grpc.StatusCode.NOT_FOUND,
    Code.UNKNOWN_REVISION: grpc.StatusCode.NOT_FOUND,
    Code.UNKNOWN_JOB: grpc.StatusCode.NOT_FOUND,
    Code.NOT_FOUND: grpc.StatusCode.NOT_FOUND,
    Code.OUT_OF_SCOPE: grpc.StatusCode.PERMISSION_DENIED,
    Code.FORBIDDEN: grpc.StatusCode.PERMISSION_DENIED,
    Code.UNAUTHENTICATED: grpc.StatusCode.UNAUTHENTICATED,
    Code.TOO_LARGE: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Code.BUSY: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Code.DISK_FULL: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Code.CANCELLED: grpc.StatusCode.CANCELLED,
    Code.UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
    Code.ENVIRONMENT: grpc.StatusCode.INTERNAL,
    Code.INTERNAL: grpc.StatusCode.INTERNAL,
}


class Handlers:
    def __init__(self, service: Service, token: str | None) -> None:
        self._service, self._token = service, token

    def add_to(self, server: grpc.Server) -> None:
        handlers = {name: self._handler(method) for name, method in METHODS.items()}
        generic = grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)
        server.add_generic_rpc_handlers([generic])

    def _handler(self, method: Method) -> Any:
        codecs = method.request_type.FromString, method.reply_type.SerializeToString
        if method.streams_reply:
            return grpc.unary_stream_rpc_method_handler(partial(self._stream, method), *codecs)
        if method.descriptor.client_streaming:
            return grpc.stream_unary_rpc_method_handler(partial(self._unary, method), *codecs)
        return grpc.unary_unary_rpc_method_handler(partial(self._unary, method), *codecs)

    def _unary(self, method: Method, request: Any, context: grpc.ServicerContext) -> Any:
        try:
            return self._service.answer(method, self._caller(context, Watch()), request)
        except Exception as error:
            _abort(context, method, error)

    def _stream(self, method: Method, request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        reply: Future[Any] = Future()

        def on_output(line: str) -> None:
            if (
                lines.qsize() < _MAX_QUEUED_LINES
            ):  # a slow client misses lines; the log has them all
                lines.put(line)

        def work() -> None:
            try:
                caller = self._caller(context, Watch(on_output))
                reply.set_result(self._service.answer(method, caller, request))
            except Exception as error:
                reply.set_exception(error)
            finally:
                lines.put(None)

        threading.Thread(target=work).start()
        for line in iter(lines.get, None):
            yield method.reply_type(progress=one_line(line, 400))
        if failure := reply.exception():
            _abort(context, method, failure)
        yield reply.result()

    def _caller(self, context: grpc.ServicerContext, watch: Watch) -> Caller:
        if self._token is not None:
            given = str(dict(context.invocation_metadata()).get("authorization", ""))
            if not hmac.compare_digest(given.encode(), f"Bearer {self._token}".encode()):
                raise ExecutorError(Code.UNAUTHENTICATED, "the call lacks the executor's token")
        if not context.add_callback(watch.cancelled.set):
            watch.cancelled.set()
        return Caller("local", watch)


def _abort(context: grpc.ServicerContext, method: Method, failure: BaseException) -> NoReturn:
    error = _as_executor_error(failure)
    if error.code == Code.INTERNAL:
        log.error("%s failed", method.name, exc_info=failure)
    context.set_trailing_metadata(((CODE_METADATA_KEY, error.code.value),))
    status = _STATUSES.get(error.code, grpc.StatusCode.FAILED_PRECONDITION)
    context.abort(status, one_line(str(error), 1024))


def _as_executor_error(failure: BaseException) -> ExecutorError:
    if isinstance(failure, ExecutorError):
        return failure
    if isinstance(failure, OSError):
        is_full = failure.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        return ExecutorError(Code.DISK_FULL if is_full else Code.ENVIRONMENT, str(failure))
    return ExecutorError(Code.INTERNAL, f"the executor failed: {type(failure).__name__}: {failure}")
