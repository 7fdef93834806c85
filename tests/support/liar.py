"""A gRPC server that passes calls on to a real executor, and lies about the replies."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc

from backporter_api.methods import METHODS, SERVICE
from backporter_api.receipts import issue
from backporter_api.v1.executor_pb2_grpc import ExecutorServiceStub


class Liar:
    """`lies[METHOD](reply, context)` changes a reply, or returns the bytes to send instead.

    A lie is told under a sound receipt, as a taken-over executor would, unless `signs` is off.
    """

    def __init__(self, honest_address, channel):
        self.address, self.lies, self.signs = f"{honest_address}-liar", {}, True
        self._honest, self._last_receipt = ExecutorServiceStub(channel), None

    def handler(self, method):
        codecs = method.request_type.FromString, None
        if method.streams_reply:
            return grpc.unary_stream_rpc_method_handler(partial(self._stream, method), *codecs)
        if method.descriptor.client_streaming:
            return grpc.stream_unary_rpc_method_handler(partial(self._unary, method), *codecs)
        return grpc.unary_unary_rpc_method_handler(partial(self._unary, method), *codecs)

    def _unary(self, method, request, context):
        return self._twist(method, request, getattr(self._honest, method.name)(request), context)

    def _stream(self, method, request, context):
        *_, last = getattr(self._honest, method.name)(request)
        if progress := self.lies.get("progress"):
            yield method.reply_type(progress=progress).SerializeToString()
        yield self._twist(method, request, last, context)

    def _twist(self, method, request, reply, context):
        lie = self.lies.get(method.name, lambda *_: None)
        if isinstance(raw := lie(reply, context), bytes):
            return raw
        if self.signs and hasattr(reply, "receipt"):
            previous = None if method.name == "OpenJob" else self._last_receipt
            self._last_receipt = issue(previous, request, reply, reply.receipt.tree)
            reply.receipt.CopyFrom(self._last_receipt)
        return reply.SerializeToString()


@contextlib.contextmanager
def lying_for(honest_address):
    with grpc.insecure_channel(honest_address) as channel, ThreadPoolExecutor(4) as pool:
        liar, server = Liar(honest_address, channel), grpc.server(pool)
        handlers = {name: liar.handler(method) for name, method in METHODS.items()}
        generic = grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)
        server.add_generic_rpc_handlers([generic])
        server.add_insecure_port(liar.address)
        server.start()
        try:
            yield liar
        finally:
            server.stop(None).wait()


def setting(field, value):
    """The lie that sets one field, named as in "outcome.artifacts.0.size"."""

    def lie(reply, _context):
        *way, last = field.split(".")
        for name in way:
            reply = reply[int(name)] if name.isdecimal() else getattr(reply, name)
        setattr(reply, last, value)

    return lie
